"""`nbkit summary` and `nbkit report` of generated runs, beside only parsing their JSON."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.generated import gpu_run, runs
from benchmarks.measuring import NBKIT, Figure, measured, seconds

PARSE_ALL = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json*"):
    text = path.read_text()
    list(map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text]))
"""
SUMMARY = ["summary", "--format=html"]
WORKS = {
    "summary of 1,000 runs": (SUMMARY, partial(runs, number=1000)),
    "the same, if none has a report.json": (SUMMARY, partial(runs, number=1000, reported=False)),
    "summary of one such run of 1,024 ranks": (SUMMARY, partial(gpu_run, ranks=1024)),
    "its report, through papermill": (["report"], partial(gpu_run, ranks=1024)),
}


def figures() -> Iterator[Figure]:
    for work, (words, generate) in WORKS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = generate(Path(folder))
            parsing = seconds([sys.executable, "-c", PARSE_ALL, path])
            took, memory, said = measured([NBKIT, *words, path])
        assert said, f"{work}: nbkit gave no result"
        yield Figure(work, took, parsing, note=f"{memory:.0f} MB")
