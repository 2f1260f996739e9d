"""The interface that the proofs and timings need from an engine, and helpers that engines share."""

import os
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Callable, List, Optional, Tuple

import numpy as np

from ..journal import Journal
from ..measure.place import Place, describe_world_to_gloo
from ..measure.workload import Array, Network, Tensor


class Model(ABC):
    """A network, trained by plain gradient descent."""

    device: str  # where the last step's loss and the weights were: CPU:0, GPU:1

    @abstractmethod
    def step(self, pictures: Tensor, labels: Tensor, gain: float = 1.0) -> Tuple[float, float]:
        """Train one step. Return the loss and the norm of this rank's gradients before averaging.

        `gain` multiplies the first gradient, to inject a fault.
        """

    @abstractmethod
    def weights(self) -> List[Array]: ...


class Engine(ABC):
    """A way for ranks to train together. Its constructor takes a `Place` and whether to use a GPU.

    If it finds no GPU, it continues on the CPU, and `Model.device` shows that.
    """

    rank: int
    size: int
    local_size: int  # the number of ranks on this node
    backend: str
    gpu: Optional[int]  # the CUDA device index

    @property
    def broadcaster(self) -> int:
        """The rank that sends in `broadcast`: the last, since weight syncing already tests rank 0."""
        return self.size - 1

    @abstractmethod
    def tensor(self, values: Array) -> Tensor:
        """Copy the values to this rank's device."""

    def repeated(self, pattern: Array, elements: int) -> Tensor:
        """Return the pattern, repeated to a length of `elements`, on this rank's device."""
        return self.tensor(np.tile(pattern, elements // pattern.size + 1)[:elements])

    @abstractmethod
    def array(self, tensor: Tensor) -> Array: ...

    @abstractmethod
    def wait(self, tensor: Tensor) -> None:
        """Wait until the device has computed the tensor."""

    @abstractmethod
    def cast(self, tensor: Tensor, kind: str) -> Tensor:
        """Convert to float32, float16 or bfloat16."""

    def uploader(self, values: Array) -> Tuple[Callable[[], Tensor], bool]:
        """Return the fastest way to copy the values to the device, and whether it uses pinned memory."""
        return partial(self.tensor, values), False

    @abstractmethod
    def allreduce(self, tensor: Tensor) -> Tensor:
        """Return the sum over all ranks. Like `broadcast`, this may overwrite its argument."""

    @abstractmethod
    def broadcast(self, tensor: Tensor) -> Tensor:
        """Return the tensor that the rank `broadcaster` passed in."""

    @abstractmethod
    def allgather(self, tensor: Tensor) -> Tensor: ...

    @abstractmethod
    def model(self, network: Network, weights: List[Array], distributed: bool) -> Model:
        """Build a model. A distributed one starts from rank 0's weights and averages all ranks' gradients."""

    def check_extras(self, journal: Journal) -> None:  # noqa: B027
        """Test the features that only this engine has."""

    def close(self) -> None:  # noqa: B027
        """Disconnect from the other ranks, if the engine does not do that at exit."""


def cpu_if_any(devices: List[str]) -> str:
    """Return the CPU if it is among the devices, and otherwise the first GPU."""
    return min(devices)


def forget_proxies() -> None:
    """Call before starting gRPC, which would otherwise reach the other ranks through the site's proxy."""
    for name in ("http_proxy", "https_proxy", "grpc_proxy"):
        os.environ.pop(name, None)


def join_horovod(engine: Engine, hvd: Any, place: Place) -> None:
    if not hvd.mpi_built():
        describe_world_to_gloo(place)
    hvd.init()
    engine.rank, engine.size, engine.local_size = hvd.rank(), hvd.size(), hvd.local_size()


def horovod_backend(hvd: Any, on_gpu: bool) -> str:
    return "nccl" if on_gpu and hvd.nccl_built() else "mpi" if hvd.mpi_enabled() else "gloo"
