"""Horovod over TensorFlow 2. Plain variables keep it clear of the differences between Keras 2 and 3."""

from typing import Any, List

import horovod.tensorflow as hvd
import tensorflow as tf

from .engine import Engine, Model
from .workload import LEARNING_RATE, SHAPES, Array


class HorovodTensorFlow(Engine):
    def __init__(self, device: str) -> None:
        hvd.init()
        self.rank, self.size = hvd.rank(), hvd.size()
        settings = tf.config.experimental
        # A rank without a GPU of its own carries on, and the device that it reports gives it away.
        mine = settings.list_physical_devices("GPU")[hvd.local_rank() :][:1] if device == "gpu" else []
        settings.set_visible_devices(mine, "GPU")
        for gpu in mine:
            settings.set_memory_growth(gpu, True)
        if hasattr(settings, "enable_tensor_float_32_execution"):
            # TF32 keeps 10 bits of mantissa: too few to match the reference.
            settings.enable_tensor_float_32_execution(False)
        # The model is tiny, and ranks share the node's cores.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        controller = "mpi" if hvd.mpi_enabled() else "gloo"
        self.backend = "nccl" if mine and hvd.nccl_built() else controller

    def allreduce(self, values: Array) -> Array:
        return hvd.allreduce(tf.identity(values), op=hvd.Sum).numpy()

    def broadcast(self, values: Array, root: int) -> Array:
        return hvd.broadcast(tf.identity(values), root).numpy()

    def allgather(self, values: Array) -> Array:
        return hvd.allgather(tf.identity(values)).numpy()

    def model(self, weights: List[Array], distributed: bool) -> Model:
        return ConvNet(weights, distributed)


class ConvNet(Model):
    def __init__(self, weights: List[Array], distributed: bool) -> None:
        self._variables = [tf.Variable(array) for array in weights]
        self._distributed = distributed
        self._compiled_step = tf.function(self._step, autograph=False)  # AutoGraph costs seconds

    def step(self, images: Array, labels: Array) -> float:
        loss = self._compiled_step(tf.constant(images), tf.constant(labels))
        self.device = "{0.device_type}:{0.device_index}".format(tf.DeviceSpec.from_string(loss.device))
        return float(loss)

    def level(self) -> None:
        hvd.broadcast_variables(self._variables, root_rank=0)

    def weights(self) -> List[Array]:
        return [variable.numpy() for variable in self._variables]

    def _step(self, images: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels, self._logits(images)))
        if self._distributed:
            tape = hvd.DistributedGradientTape(tape)
        for variable, gradient in zip(self._variables, tape.gradient(loss, self._variables)):
            variable.assign_sub(LEARNING_RATE * gradient)
        return loss

    def _logits(self, images: Any) -> Any:
        # tanh, since at the kink of a ReLU a rounding error can switch a whole gradient on or off.
        first, first_bias, second, second_bias, dense, dense_bias = self._variables
        hidden = tf.tanh(tf.nn.conv2d(images, first, 2, "SAME") + first_bias)
        hidden = tf.tanh(tf.nn.conv2d(hidden, second, 2, "SAME") + second_bias)
        return tf.reshape(hidden, (-1, SHAPES[4][0])) @ dense + dense_bias
