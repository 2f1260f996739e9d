"""Small helpers for the sentences of findings."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from nbkit.model.stack import Component
from nbkit.model.versions import within

NAMES = {
    "python": "Python", "tensorflow": "TensorFlow", "pytorch": "PyTorch", "jax": "JAX", "mxnet": "MXNet",
    "cntk": "CNTK", "horovod": "Horovod", "keras": "Keras", "numpy": "NumPy", "protobuf": "protobuf",
    "cuda": "CUDA", "cudnn": "cuDNN", "nccl": "NCCL", "mpi": "MPI", "gloo": "Gloo", "gcc": "GCC",
    "driver": "driver", "rocm": "ROCm", "ddl": "DDL", "ccl": "oneCCL", "glibc": "glibc",
    "gpu": "compute capability", "grpc": "gRPC",
}  # fmt: skip


def label(component: Component) -> str:
    """`NumPy 2.0.0`, or `NumPy 1.20 or newer`."""
    if component.name == "gpu":
        return f"the {component.package.name} (compute capability {component.version})"
    name = component.package.name if component.name == "mpi" else NAMES[component.name]
    return f"{name} {component.version or describe(component.spec)}".strip()


def describe(spec: str) -> str:
    """A spec in words, where that is shorter to read."""
    if exact := re.fullmatch(r"==([\d.]*\d)(\.\*)?", spec):
        return exact[1]
    if minors := re.fullmatch(r">=(\d+\.\d+),<(\d+)\.([1-9]\d*)", spec):
        return f"{minors[1]} to {minors[2]}.{int(minors[3]) - 1}"
    if major := re.fullmatch(r">=((\d+)\.\d+),<\d+", spec):
        return f"{major[1]} or a later {major[2]}.x" if within(spec, f"=={major[2]}.*") else spec
    if bound := re.fullmatch(r"(>=|<)([\d.]+)", spec):
        return f"{bound[2]} or newer" if bound[1] == ">=" else f"older than {bound[2]}"
    return spec


def evidence(*components: Component) -> str:
    origins = (each.package.origin for each in components)
    return "\n".join(dict.fromkeys(str(origin) for origin in origins if origin.file))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def listing(items: Iterable[object], last_word: str = "and", most: int = 8) -> str:
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {last_word} {words[-1]}" if len(words) > 1 else "".join(words)


def rank_numbers(numbers: Iterable[int]) -> str:
    """`rank 3`, or `ranks 0-255 and 300`."""
    ordered = sorted(set(numbers))
    runs = (
        [number for _, number in run]
        for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])
    )
    parts = (part for run in runs for part in ([f"{run[0]}-{run[-1]}"] if len(run) > 2 else run))
    return f"rank{'s' * (len(ordered) > 1)} {listing(parts)}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def bytes_text(size: int) -> str:
    power = min((size.bit_length() - 1) // 10, 3)
    return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def main_stack(dump: str, most: int = 8) -> str:
    """Of the threads that faulthandler lists, the main one is last."""
    threads = [re.findall(r"^ +(File .*)", thread, re.MULTILINE) for thread in dump.split("\n\n")]
    frames = "\n".join(next(filter(None, reversed(threads)), [])[:most])
    return re.sub(r'(?<=File ").*/(site-packages|payload)/', "", frames)


def first_lines(items: Iterable[object], most: int = 8) -> str:
    """A line for each, and a count of those that are left out."""
    lines = list(map(str, items))
    return "\n".join([*lines[:most], *[f"and {len(lines) - most} more"] * (len(lines) > most)])


def last_lines(text: str, most: int = 1) -> str:
    return "\n".join([line for line in text.splitlines() if line.strip()][-most:])


def exception_of(traceback: str) -> str:
    """The line that names the exception. Its message can go on for paragraphs after it."""
    lines = traceback.strip().splitlines() or [""]
    after_frames = [line for before, line in pairwise(lines) if before[:1] == " " and line[:1].strip()]
    named = [line for line in after_frames if re.match(r"[\w.]+(: |$)", line)]
    return (named or lines)[-1].strip()[:300]
