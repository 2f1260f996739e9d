"""The commands that start an engine's ranks."""

import os
import re
import socket
import threading
from functools import partial
from typing import Dict, List, NamedTuple, Optional

from .journal import Facts
from .plan import ENGINES, framework_of

_MPI_FAMILIES = {
    "Open MPI": r"Open MPI|OpenRTE|PRRTE|Spectrum MPI",
    "MPICH": r"MPICH|HYDRA|MVAPICH|Intel\(R\) MPI",
}
_UNBOUND = ("--oversubscribe", "--bind-to", "none")
# Left to itself, either launcher would spread the ranks over a Slurm job's nodes, or wait for a free step.
_LOCAL_FLAGS = {
    "MPICH": ["-launcher", "fork", "-hosts", "localhost"],
    "Open MPI": [*_UNBOUND, "--host", "localhost"],
}
_SRUN_PMI = {"MPICH": "pmi2", "Open MPI": "pmix"}  # with any other, each rank starts a world of its own


class Cluster(NamedTuple):
    """How a job reaches its other nodes."""

    launcher: List[str]  # the site's template, if it has one
    entry: List[str]  # what to put before a command to run it in the stack's container, if there is one


class Start(NamedTuple):
    command: List[str]
    variables: Dict[str, str]


def mpi_family(banner: str) -> Optional[str]:
    return next((family for family, pattern in _MPI_FAMILIES.items() if re.search(pattern, banner)), None)


def uses_mpi(engine: str, frameworks: List[Facts]) -> bool:
    return _linked_mpi(engine, frameworks) is not None


def _linked_mpi(engine: str, frameworks: List[Facts]) -> Optional[str]:
    """Its banner, which is empty if it gave none."""
    horovod = framework_of(engine, frameworks).get("horovod") if ENGINES[engine].horovod else None
    return (
        str((horovod["mpi"] or {}).get("banner", "")) if horovod and "mpi" in horovod["built_with"] else None
    )


def starts(plan: Facts, probe: Facts, rank: List[str], cluster: Optional[Cluster]) -> List[Start]:
    """One process for a launcher; otherwise one for each rank."""
    size, is_local = plan["ranks"], not cluster or (plan["nodes"] == 1 and not cluster.launcher)
    mpi = _linked_mpi(plan["engine"], probe["frameworks"])
    variables = {"CUDA_VISIBLE_DEVICES": ""} if plan["device"] == "cpu" else {}
    if mpi is not None:
        variables.update(
            OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1"
        )  # usual in containers
        if size // plan["nodes"] > len(os.sched_getaffinity(0)):
            variables["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = "1"  # or waiting ranks spin on working ones' cores
    elif ENGINES[plan["engine"]].horovod:
        variables.update(_gloo_rendezvous("127.0.0.1" if plan["nodes"] == 1 else socket.gethostname()))
    if cluster and not is_local:
        # On the command line, since launchers differ in what they pass on, and Slurm sets the GPUs itself.
        told = ["env", *(f"{name}={value}" for name, value in variables.items())]
        return [
            Start(
                _across_nodes(plan, probe["launcher"], mpi, [*cluster.entry, *told, *rank], cluster),
                variables,
            )
        ]
    if mpi is not None:
        flags = _LOCAL_FLAGS.get(mpi_family(probe["launcher"]["banner"]) or "", [])
        return [Start([probe["launcher"]["path"], *flags, "-n", str(size), *rank], variables)]
    return [
        Start(rank, dict(variables, NBKIT_SIZE=str(size), NBKIT_RANK=str(number))) for number in range(size)
    ]


def _across_nodes(
    plan: Facts, mpiexec: Optional[Facts], mpi: Optional[str], rank: List[str], cluster: Cluster
) -> List[str]:
    """The site's launcher, else the stack's own mpiexec, which needs no plug-in of Slurm's, else srun."""
    size, nodes, each = plan["ranks"], plan["nodes"], plan["ranks"] // plan["nodes"]
    if cluster.launcher:
        fill = partial(str.format, ranks=size, nodes=nodes, ranks_per_node=each)
        return [part for word in cluster.launcher for part in (rank if word == "{command}" else [fill(word)])]
    family, hosts = mpi_family(mpi or ""), plan.get("hosts")
    # An mpiexec reaches for all nodes of the job, and one inside a container cannot call srun.
    if mpiexec and family and family == mpi_family(mpiexec["banner"]) and not hosts and not cluster.entry:
        spread = ["-ppn", str(each)] if family == "MPICH" else [*_UNBOUND, "--map-by", f"ppr:{each}:node"]
        return [mpiexec["path"], *spread, "-n", str(size), *rank]
    pmi = "none" if mpi is None else None if "CRAY" in mpi else _SRUN_PMI.get(family or "")
    return [
        *(
            "srun",
            f"--nodes={nodes}",
            f"--ntasks={size}",
            f"--ntasks-per-node={each}",
            "--kill-on-bad-exit=1",
        ),
        *[f"--mpi={pmi}"] * bool(pmi),
        *[f"--nodelist={','.join(hosts or ())}"] * bool(hosts),
        *rank,
    ]


def _gloo_rendezvous(host: str) -> Dict[str, str]:
    """The server that `horovodrun --gloo` would start, without its need for SSH and its many imports."""
    from horovod.runner.http.http_server import RendezvousHandler, RendezvousHTTPServer

    server = RendezvousHTTPServer((host, 0), RendezvousHandler, False)
    server.socket.listen(socket.SOMAXCONN)  # all ranks call at once
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return {"HOROVOD_GLOO_RENDEZVOUS_ADDR": host, "HOROVOD_GLOO_RENDEZVOUS_PORT": str(server.server_port)}
