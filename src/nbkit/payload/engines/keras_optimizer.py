"""Horovod's wrapper around a Keras optimizer, which breaks with versions that GradientTape survives."""

import traceback
from typing import Any

import numpy as np
import tensorflow as tf

from ..journal import Facts, Journal
from .on_tensorflow import eagerly

RATE = 0.25


def try_keras_optimizers(rank: int, size: int, journal: Journal) -> None:
    with eagerly():  # compiling Keras's step would take three seconds
        default = _outcome("default", rank, size)
        journal.append("keras", **default)
        if "error" in default and hasattr(getattr(tf.keras, "optimizers", None), "legacy"):
            journal.append("keras", **_outcome("legacy", rank, size))


def _outcome(optimizer: str, rank: int, size: int) -> Facts:
    """One weight, from 0, with the loss (weight - rank - 1) squared: a step of the mean gradient is known."""
    try:
        family = tf.keras.optimizers if optimizer == "default" else tf.keras.optimizers.legacy
        weight = _after_one_step(family.SGD(RATE), target=rank + 1)
    except Exception:
        return {"optimizer": optimizer, "error": traceback.format_exc()}
    return {"optimizer": optimizer, "weight": weight, "expected": RATE * (size + 1)}


def _after_one_step(optimizer: Any, target: float) -> float:
    import horovod.tensorflow.keras as hvd

    model = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile(hvd.DistributedOptimizer(optimizer), "mse")
    model.train_on_batch(np.ones((1, 1), np.float32), np.full((1, 1), target, np.float32))
    return float(model.get_weights()[0].item())
