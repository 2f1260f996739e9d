"""What one rank does, from start to end."""

import os
import resource
import socket
import time
from pathlib import Path
from typing import TYPE_CHECKING, List

from ..journal import Facts, Journal
from ..plan import gpus_asked_for, is_as_expected
from ..probe.libraries import loaded_libraries
from ..probe.node import describe_node
from ..probe.stack import import_in_rank, import_without_gc
from ..supervise.lease import Lease
from ..supervise.rank_supervisor import supervise
from .determinism import fix_settings
from .faults import Fault
from .gpu_monitor import monitor_gpu
from .load import record_load
from .place import Place

if TYPE_CHECKING:
    from ..engines.interface import Engine


def run_rank(run: Path, plan: Facts) -> int:
    place, host = Place.given(run / "ranks/addresses", plan["ranks"]), socket.gethostname()
    journal = Journal(run / "ranks" / f"{place.rank}-{host}-{os.getpid()}.jsonl")
    journal.record(host=host, pid=os.getpid(), phase="node", launcher_rank=place.rank)
    label = "" if plan.get("kind") in ("command", "notebook") else f"[rank{place.rank}]: "
    return supervise(journal, lambda: _work(run, place, plan, journal), Lease(run).holds, label)


def _work(run: Path, place: Place, plan: Facts, journal: Journal) -> None:
    node = describe_node(journal.path.parent)  # before this rank takes any of a GPU's memory
    journal.record(pid=os.getpid(), node=node, phase="import")
    if plan["device"] == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # set after the probe, which would otherwise see no GPUs
    elif plan["options"].get("share_gpu"):
        _share_gpu(place.rank, node.get("gpus", [])[: gpus_asked_for(plan["options"])])
    if plan.get("kind") != "command":  # a command's ranks would all write to the one file
        _keep_nccl_log(journal.path.with_suffix(".nccl"))
    if plan.get("is_script"):
        _run_own_work(run, place, plan, journal)
        return
    fault = Fault(plan["inject"] if place.rank == plan["ranks"] - 1 else None)
    journal.record(settings=fix_settings())
    started = time.monotonic()
    if plan.get("expected") and not is_as_expected(plan, import_in_rank(run, plan, place.rank == 0)):
        journal.record(phase="done")  # nbkit plans again, with what the import showed
        return
    module = import_without_gc(f"..engines.{plan['engine'].replace('-', '_')}")
    journal.record(phase="init", import_seconds=time.monotonic() - started, libraries=loaded_libraries())
    journal.arrive()
    engine = module.ENGINE(fault.misplace(place), plan["device"] == "gpu")
    journal.record(phase="collectives", rank=engine.rank, size=engine.size, backend=engine.backend)
    with monitor_gpu(engine.gpu, journal):
        run_proofs_and_timings(engine, plan, node, fault, journal)
    journal.measure("peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "MiB")
    journal.record(phase="done")
    engine.close()


def _run_own_work(run: Path, place: Place, plan: Facts, journal: Journal) -> None:
    # Imported here, so that the training pass does not have to compile them.
    from ..record.project import Project
    from ..work.command import run_command
    from ..work.notebook import run_notebook
    from ..work.script import run_script

    runners = {"script": run_script, "command": run_command, "notebook": run_notebook}
    runners[plan["kind"]](Project(str(run.parent)), place, plan, journal)


def run_proofs_and_timings(
    engine: "Engine", plan: Facts, node: Facts, fault: Fault, journal: Journal
) -> None:
    # These need NumPy. Import them late, so that a broken NumPy leaves an error in the journal.
    from .gpu_test import run_gpu_test
    from .proofs import prove
    from .speed import measure_speed
    from .sweep import sweep

    models = prove(engine, plan["seed"], fault, journal)
    journal.record(libraries=loaded_libraries())  # cuDNN and NCCL are loaded on first use
    with record_load("sweep", journal):
        sweep(engine, plan["size"], node["memory_mib"], journal)
    if not plan.get("brief"):  # tests of node pairs are brief, because there are many
        engine.check_extras(journal)
        with record_load("speed", journal):
            measure_speed(engine, models, plan["size"], plan["seed"], fault, journal)
        if engine.gpu is not None:
            run_gpu_test(engine, node.get("gpus", []), journal)


def _share_gpu(rank: int, gpus: List[Facts]) -> None:
    """NCCL refuses two ranks on one GPU of one host, so make each rank a host of its own, with one GPU."""
    os.environ.update(NCCL_HOSTID=f"nbkit-rank-{rank}", NCCL_MNNVL_ENABLE="0")
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[rank % len(gpus)]["uuid"]


def _keep_nccl_log(path: Path) -> None:
    os.environ.update(
        NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="INIT,ENV", NCCL_DEBUG_FILE=str(path).replace("%", "%%")
    )
