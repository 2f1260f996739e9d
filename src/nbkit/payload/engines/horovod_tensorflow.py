"""Horovod over TensorFlow 2."""

from typing import List

import horovod.tensorflow as hvd
import tensorflow as tf

from ..journal import Journal
from ..place import Place
from ..workload import Array, Network, Tensor
from .interface import Model
from .keras_optimizer import try_keras_optimizers
from .on_tensorflow import TensorFlowEngine, TensorFlowModel, eagerly, take_device
from .with_horovod import horovod_backend, join_horovod


class HorovodTensorFlow(TensorFlowEngine):
    def __init__(self, place: Place, on_gpu: bool) -> None:
        join_horovod(self, hvd, place)
        self.gpu = take_device(hvd.local_rank(), on_gpu)
        self.backend = horovod_backend(hvd, self.gpu is not None)

    def allreduce(self, tensor: Tensor) -> Tensor:
        return hvd.allreduce(tensor, op=hvd.Sum)

    def broadcast(self, tensor: Tensor) -> Tensor:
        return hvd.broadcast(tensor, self.broadcaster)

    def allgather(self, tensor: Tensor) -> Tensor:
        return hvd.allgather(tensor)

    def model(self, network: Network, weights: List[Array], distributed: bool) -> Model:
        return (HorovodModel if distributed else TensorFlowModel)(network, weights)

    def check_extras(self, journal: Journal) -> None:
        journal.record(phase="keras")
        journal.arrive()
        try_keras_optimizers(self.rank, self.size, journal)


class HorovodModel(TensorFlowModel):
    def __init__(self, network: Network, weights: List[Array]) -> None:
        super().__init__(network, weights)
        with eagerly():
            hvd.broadcast_variables(self._variables, root_rank=0)

    def _update(self, own_gradients: List[Tensor]) -> List[Tensor]:
        # The gradient of a copy is whatever flows into it, so Horovod's tape averages just what we measured.
        with tf.GradientTape() as tape:
            copies = [tf.identity(variable) for variable in self._variables]
        means = hvd.DistributedGradientTape(tape).gradient(copies, self._variables, own_gradients)
        return self._descend(means, self._variables)


ENGINE = HorovodTensorFlow
