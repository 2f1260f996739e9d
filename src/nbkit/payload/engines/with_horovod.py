"""What the Horovod engines share."""

import os
from typing import Any

from ..place import Place, local_rank
from .interface import Engine


def join_horovod(engine: Engine, hvd: Any, place: Place) -> None:
    if not hvd.mpi_built():
        _describe_world_to_gloo(place)
    hvd.init()
    engine.rank, engine.size, engine.local_size = hvd.rank(), hvd.size(), hvd.local_size()


def horovod_backend(hvd: Any, on_gpu: bool) -> str:
    return "nccl" if on_gpu and hvd.nccl_built() else "mpi" if hvd.mpi_enabled() else "gloo"


def _describe_world_to_gloo(place: Place) -> None:
    """As `horovodrun --gloo` does. The cross ranks are those with the same local rank, one on each host."""
    peers = place.meet()
    local_ranks = [local_rank(peers, rank) for rank in range(place.size)]
    host, mine = peers[place.rank].host, local_ranks[place.rank]
    world = {
        "HOSTNAME": host,
        "RANK": place.rank,
        "SIZE": place.size,
        "LOCAL_RANK": mine,
        "LOCAL_SIZE": sum(peer.host == host for peer in peers),
        "CROSS_RANK": local_ranks[: place.rank].count(mine),
        "CROSS_SIZE": local_ranks.count(mine),
        "CONTROLLER": "gloo",
        "CPU_OPERATIONS": "gloo",
    }
    os.environ.update({f"HOROVOD_{name}": str(value) for name, value in world.items()})
    if host == "localhost":
        os.environ.setdefault("HOROVOD_GLOO_IFACE", "lo")
