"""What the Horovod engines share."""

from typing import Any

from ..place import Place, describe_world_to_gloo
from .interface import Engine


def join_horovod(engine: Engine, hvd: Any, place: Place) -> None:
    if not hvd.mpi_built():
        describe_world_to_gloo(place)
    hvd.init()
    engine.rank, engine.size, engine.local_size = hvd.rank(), hvd.size(), hvd.local_size()


def horovod_backend(hvd: Any, on_gpu: bool) -> str:
    return "nccl" if on_gpu and hvd.nccl_built() else "mpi" if hvd.mpi_enabled() else "gloo"
