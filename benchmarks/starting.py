"""`nbkit check` of 130 packages, and `--help`, beside importing the libraries that they need."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.generated import conda_file
from benchmarks.measuring import NBKIT, Figure, medians

ROUNDS = 31
LIBRARIES = (
    "msgspec, packaging.ranges, packaging.requirements, platformdirs, psutil, rattler, rich.console, "
    "typer, yaml"
)
CHECKS = {
    "check, probing this machine": [],
    "check --target bede-v100": ["--target=bede-v100"],
    "check --gpu-model H100, which seeks a fix": ["--gpu-model=H100"],
}


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        stack = conda_file(Path(folder), 130)
        checks = ([NBKIT, "check", stack, *options] for options in CHECKS.values())
        importing, *times = medians([sys.executable, "-c", f"import {LIBRARIES}"], *checks, rounds=ROUNDS)
    yield from (Figure(work, took, importing, most=1.25) for work, took in zip(CHECKS, times, strict=True))
    took, importing = medians([NBKIT, "--help"], [sys.executable, "-c", "import typer"], rounds=ROUNDS)
    yield Figure("--help", took, importing, note=f"{'within' if took < 0.25 else 'OVER'} 0.25 s")
