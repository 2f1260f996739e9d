"""The commands that start an engine's ranks."""

import os
import re
import socket
import threading
from typing import Dict, List, NamedTuple, Optional

from .journal import Facts
from .plan import ENGINES, framework_of

_MPI_FAMILIES = {
    "Open MPI": r"Open MPI|OpenRTE|PRRTE|Spectrum MPI",
    "MPICH": r"MPICH|HYDRA|MVAPICH|Intel\(R\) MPI",
}
# Left to itself, either launcher would spread the ranks over a Slurm job's nodes, or wait for a free step.
_LOCAL_FLAGS = {
    "MPICH": ["-launcher", "fork", "-hosts", "localhost"],
    "Open MPI": ["--oversubscribe", "--bind-to", "none", "--host", "localhost"],
}


class Start(NamedTuple):
    command: List[str]
    variables: Dict[str, str]


def mpi_family(banner: str) -> Optional[str]:
    return next((family for family, pattern in _MPI_FAMILIES.items() if re.search(pattern, banner)), None)


def uses_mpi(engine: str, frameworks: List[Facts]) -> bool:
    horovod = framework_of(engine, frameworks).get("horovod") if ENGINES[engine].horovod else None
    return bool(horovod and "mpi" in horovod["built_with"])


def starts(plan: Facts, probe: Facts, rank: List[str]) -> List[Start]:
    """One process for an MPI launcher; otherwise one for each rank."""
    size = plan["ranks"]
    variables = {"CUDA_VISIBLE_DEVICES": ""} if plan["device"] == "cpu" else {}
    if uses_mpi(plan["engine"], probe["frameworks"]):
        return [_mpiexec(probe["launcher"], size, rank, variables)]
    if ENGINES[plan["engine"]].horovod:
        variables.update(_gloo_rendezvous("127.0.0.1"))
    variables["NBKIT_SIZE"] = str(size)
    return [Start(rank, {**variables, "NBKIT_RANK": str(number)}) for number in range(size)]


def _mpiexec(launcher: Facts, size: int, rank: List[str], variables: Dict[str, str]) -> Start:
    variables = dict(variables, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")  # containers
    if size > len(os.sched_getaffinity(0)):
        variables["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = "1"  # or waiting ranks spin on the cores of working ones
    flags = _LOCAL_FLAGS.get(mpi_family(launcher["banner"]) or "", [])
    return Start([launcher["path"], *flags, "-n", str(size), *rank], variables)


def _gloo_rendezvous(host: str) -> Dict[str, str]:
    """The server that `horovodrun --gloo` would start, without its need for SSH and its many imports."""
    from horovod.runner.http.http_server import RendezvousHandler, RendezvousHTTPServer

    server = RendezvousHTTPServer((host, 0), RendezvousHandler, False)
    server.socket.listen(socket.SOMAXCONN)  # all ranks call at once
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return {"HOROVOD_GLOO_RENDEZVOUS_ADDR": host, "HOROVOD_GLOO_RENDEZVOUS_PORT": str(server.server_port)}
