"""The data and starting weights of the training pass: seeded, and the same for every framework."""

import hashlib
from typing import Any, List, Tuple

import numpy as np

Array = Any  # the NumPy of a stack may be too old for numpy.typing

SEED = 2718
STEPS = 40
BATCH = 32  # for each rank
LEARNING_RATE = 0.05
SIDE = 16
CLASSES = 4
# Two 3x3 convolutions of stride 2, then a dense layer; each with its bias.
SHAPES = [(3, 3, 1, 8), (8,), (3, 3, 8, 16), (16,), (16 * (SIDE // 4) ** 2, CLASSES), (CLASSES,)]


def starting_weights(rank: int) -> List[Array]:
    """Different on every rank, so that only a working broadcast can level them."""
    random = np.random.RandomState([SEED, 0, rank])
    scales = [np.prod(shape[:-1]) ** -0.5 if len(shape) > 1 else 0.01 for shape in SHAPES]
    return [random.normal(0, scale, shape).astype(np.float32) for shape, scale in zip(SHAPES, scales)]


def shard(step: int, rank: int) -> Tuple[Array, Array]:
    """One rank's part of a batch: noisy pictures of one pattern a class, and their one-hot labels."""
    patterns = np.random.RandomState([SEED, 1]).normal(size=(CLASSES, SIDE, SIDE, 1))
    random = np.random.RandomState([SEED, 2, step, rank])
    labels = random.randint(CLASSES, size=BATCH)
    images = 0.5 * patterns[labels] + random.normal(size=(BATCH, SIDE, SIDE, 1))
    return images.astype(np.float32), np.eye(CLASSES, dtype=np.float32)[labels]


def whole_batch(step: int, size: int) -> Tuple[Array, Array]:
    images, labels = zip(*(shard(step, rank) for rank in range(size)))
    return np.concatenate(images), np.concatenate(labels)


def digest(weights: List[Array]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in weights)).hexdigest()[:16]
