"""What the proofs need of a way to train together."""

from abc import ABC, abstractmethod
from typing import List

from .workload import Array


class Model(ABC):
    """The network of `workload`, trained by plain gradient descent."""

    device: str  # where the last step was computed

    @abstractmethod
    def step(self, images: Array, labels: Array) -> float:
        """Train on one batch, and give its loss."""

    @abstractmethod
    def level(self) -> None:
        """Take rank 0's weights."""

    @abstractmethod
    def weights(self) -> List[Array]: ...


class Engine(ABC):
    rank: int
    size: int
    backend: str

    @abstractmethod
    def allreduce(self, values: Array) -> Array:
        """The sum over all ranks."""

    @abstractmethod
    def broadcast(self, values: Array, root: int) -> Array: ...

    @abstractmethod
    def allgather(self, values: Array) -> Array: ...

    @abstractmethod
    def model(self, weights: List[Array], distributed: bool) -> Model:
        """A distributed model averages its gradients over all ranks."""
