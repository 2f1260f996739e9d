"""A command on ten times the input, beside the same command on a tenth of it."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.generated import conda_file, environment, failed_run, gpu_run, log, requirements, runs
from benchmarks.measuring import NBKIT, Figure, medians

ROUNDS = 3
# The sizes are large, so that starting up does not hide how the work grows.
WORKS: list[tuple[str, int, list[object]]] = [
    ("check, {:,} conda packages", 30_000, ["check", conda_file, "--target=bede-v100"]),
    ("check, {:,} requirements", 30_000, ["check", requirements, "--target=a100"]),
    ("diff, two files of {:,}", 30_000, ["diff", conda_file, requirements, "--target=a100"]),
    ("diff, a file and an environment of {:,}", 10_000, ["diff", conda_file, environment, "--target=a100"]),
    ("explain, {:,} lines", 10_000_000, ["explain", log]),
    ("report, {:,} ranks", 5_120, ["report", gpu_run]),
    ("report, {:,} ranks of which half failed", 5_120, ["report", failed_run]),
    ("summary, {:,} runs", 5_000, ["summary", runs, "--format=html"]),
]


def command(words: list[object], folder: Path, size: int) -> list[object]:
    folder.mkdir()
    return [NBKIT, *(word(folder, size) if isinstance(word, Callable) else word for word in words)]


def figures() -> Iterator[Figure]:
    for work, size, words in WORKS:
        with tempfile.TemporaryDirectory() as folder:
            large, small = (command(words, Path(folder, str(each)), each) for each in (size, size // 10))
            yield Figure(work.format(size), *medians(large, small, rounds=ROUNDS), most=12)
