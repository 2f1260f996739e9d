"""Small helpers for the sentences of findings."""

import re
from collections.abc import Iterable
from itertools import pairwise

NAMES = {
    "python": "Python", "tensorflow": "TensorFlow", "pytorch": "PyTorch", "jax": "JAX", "mxnet": "MXNet",
    "cntk": "CNTK", "horovod": "Horovod", "keras": "Keras", "numpy": "NumPy", "protobuf": "protobuf",
    "cuda": "CUDA", "cudnn": "cuDNN", "nccl": "NCCL", "mpi": "MPI", "gloo": "Gloo", "gcc": "GCC",
    "driver": "driver", "rocm": "ROCm", "ddl": "DDL", "ccl": "oneCCL",
}  # fmt: skip


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def listing(items: Iterable[object], last_word: str = "and", most: int = 8) -> str:
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {last_word} {words[-1]}" if len(words) > 1 else "".join(words)


def last_lines(text: str, most: int = 1) -> str:
    return "\n".join([line for line in text.splitlines() if line.strip()][-most:])


def exception_of(traceback: str) -> str:
    """The line that names the exception. Its message can go on for paragraphs after it."""
    lines = traceback.strip().splitlines() or [""]
    after_frames = [line for before, line in pairwise(lines) if before[:1] == " " and line[:1].strip()]
    named = [line for line in after_frames if re.match(r"[\w.]+(: |$)", line)]
    return (named or lines)[-1].strip()[:300]
