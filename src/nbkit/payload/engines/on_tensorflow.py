"""Code that the TensorFlow engines share. It uses plain variables, because Keras 2 and 3 differ."""

from contextlib import contextmanager
from typing import Iterator, List, Optional, Tuple

import numpy as np
import tensorflow as tf

from ..measure.workload import Array, Network, Operations, Tensor
from .interface import Engine, Model, cpu_if_any


class TensorFlowEngine(Engine):
    def tensor(self, values: Array) -> Tensor:
        return tf.identity(values)  # a constant would stay in host memory

    def repeated(self, pattern: Array, elements: int) -> Tensor:
        # Converting the whole array from NumPy would copy it twice.
        return tf.tile(self.tensor(pattern), [elements // pattern.size + 1])[:elements]

    def array(self, tensor: Tensor) -> Array:
        return np.asarray(tensor) if self.gpu is None else tensor.numpy()  # asarray makes no copy

    def wait(self, tensor: Tensor) -> None:
        if self.gpu is not None:
            tensor[0].numpy()

    def cast(self, tensor: Tensor, kind: str) -> Tensor:
        return tf.cast(tensor, kind)


def take_device(local_rank: int, on_gpu: bool) -> Optional[int]:
    """Select this rank's GPU and return its index, or None. Call this before any TensorFlow operation."""
    settings = tf.config.experimental
    gpus = settings.list_physical_devices("GPU") if on_gpu else []
    # The modulo handles launchers that show each rank only its own GPU.
    index = local_rank % len(gpus) if gpus else None
    settings.set_visible_devices([] if index is None else [gpus[index]], "GPU")
    if index is not None:
        settings.set_memory_growth(gpus[index], True)
    if hasattr(settings, "enable_tensor_float_32_execution"):
        # TF32 keeps 10 bits of mantissa: too few to match the reference.
        settings.enable_tensor_float_32_execution(False)
    tf.config.threading.set_intra_op_parallelism_threads(1)  # ranks share the node's cores
    return index


@contextmanager
def eagerly() -> Iterator[None]:
    """Run tf.functions eagerly, for work that is done only once and is not worth compiling."""
    switch = getattr(tf.config, "run_functions_eagerly", None) or tf.config.experimental_run_functions_eagerly
    switch(True)
    try:
        yield
    finally:
        switch(False)


class TensorFlowOperations(Operations):
    def convolve(self, pictures: Tensor, kernel: Tensor, stride: int = 1) -> Tensor:
        edge = [kernel.shape[0] // 2] * 2
        return tf.nn.conv2d(pictures, kernel, stride, [[0, 0], edge, edge, [0, 0]])

    def tanh(self, values: Tensor) -> Tensor:
        return tf.tanh(values)

    def relu(self, values: Tensor) -> Tensor:
        return tf.nn.relu(values)

    def flatten(self, pictures: Tensor) -> Tensor:
        return tf.reshape(pictures, (-1, pictures.shape[1:].num_elements()))

    def pool(self, pictures: Tensor) -> Tensor:
        return tf.reduce_mean(pictures, (1, 2))


class TensorFlowModel(Model):
    """A model that trains in one process. Each engine's subclass adds gradient averaging."""

    def __init__(self, network: Network, weights: List[Array]) -> None:
        self._network = network
        self._variables = [tf.Variable(array) for array in weights]
        self._weights_device = cpu_if_any([_device_name(variable.device) for variable in self._variables])
        signature = [
            tf.TensorSpec(shape) for shape in ((None, *network.picture), (None, network.classes), ())
        ]
        self._compiled_step = tf.function(self._step, signature, autograph=False)  # AutoGraph costs seconds

    def step(self, pictures: Tensor, labels: Tensor, gain: float = 1.0) -> Tuple[float, float]:
        loss, norm = self._compiled_step(pictures, labels, tf.constant(gain))
        self.device = cpu_if_any([_device_name(loss.backing_device), self._weights_device])
        return float(loss), float(norm)

    def weights(self) -> List[Array]:
        return [variable.numpy() for variable in self._variables]

    def _step(self, pictures: Tensor, labels: Tensor, gain: Tensor) -> Tuple[Tensor, Tensor]:
        with tf.GradientTape() as tape:
            logits = self._network.logits(TensorFlowOperations(), self._variables, pictures)
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels, logits))
        first, *others = tape.gradient(loss, self._variables)
        own = [gain * first, *others]
        with tf.control_dependencies(self._update(own)):  # so that reading the loss waits for the whole step
            return tf.identity(loss), tf.linalg.global_norm(own)

    def _update(self, own_gradients: List[Tensor]) -> List[Tensor]:
        return self._descend(own_gradients, self._variables)

    def _descend(self, gradients: List[Tensor], variables: List[Tensor]) -> List[Tensor]:
        rate = self._network.learning_rate
        return [
            each.assign_sub(rate * change, read_value=False) for each, change in zip(variables, gradients)
        ]


def _device_name(path: str) -> str:
    """Turn "/job:localhost/replica:0/task:0/device:GPU:0" into "GPU:0"."""
    return path.rpartition("device:")[2]
