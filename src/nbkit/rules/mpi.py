"""MPI implementations whose launchers and libraries understand each other."""

import re

from nbkit.model.environment import Mpi

_FAMILIES = {
    "Open MPI": r"Open MPI|OpenRTE|PRRTE|Spectrum MPI",
    "MPICH": r"MPICH|HYDRA|MVAPICH|Intel\(R\) MPI",
}


def mpi_family(mpi: Mpi) -> str | None:
    return next((family for family, pattern in _FAMILIES.items() if re.search(pattern, mpi.banner)), None)
