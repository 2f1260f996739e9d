"""`nbkit run` on 2 ranks, and its parts, beside `horovodrun --check-build` in the same stack."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.measuring import NBKIT, Figure, measured, seconds

ROUNDS = 7
RUN = [NBKIT, "run", "horovod-cpu", "--gpus=0"]
PARTS = {  # each ends with the line of progress that starts so
    "starting, the node, the files and the tables": "Training on",
    "the ranks' import, collectives, first step": "  training",
    "training, and the reference": "  timing allreduces",
    "the sweep, and Keras": "  timing steps",
    "timing steps": "  shutting down",
    "the ranks' exit, plots and reports": "Report:",
}


def timeline() -> tuple[list[float], float]:
    """When each part ended, and the CPU time of the whole run."""
    cpu_before = children_cpu_seconds()
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with subprocess.Popen(RUN, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            said = [(line.decode(), time.perf_counter() - started) for line in run.stdout or ()]
        total = time.perf_counter() - started
    assert run.returncode == 0, said
    ends = [next(when for line, when in said if line.startswith(sign)) for sign in PARTS.values()]
    return [0, *ends[:-1], total], children_cpu_seconds() - cpu_before


def children_cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def figures() -> Iterator[Figure]:
    prefix = Path(subprocess.check_output([NBKIT, "create", "horovod-cpu"], text=True).strip())
    check_build = ["env", f"PATH={prefix}/bin:{os.environ['PATH']}", "horovodrun", "--check-build"]
    _, memory, _ = measured(RUN, without=prefix)  # also warms the file cache
    rounds = [(*timeline(), seconds(check_build)) for _ in range(ROUNDS)]
    timelines, cpu_seconds, baselines = zip(*rounds, strict=True)
    ratios = sorted(times[-1] / baseline for times, baseline in zip(timelines, baselines, strict=True))
    note = f"rounds from {ratios[0]:.2f} to {ratios[-1]:.2f}; nbkit's own processes {memory:.0f} MB"
    yield Figure(
        "nbkit run", median(times[-1] for times in timelines), median(baselines), most=0.6, note=note
    )
    for part, spans in zip(PARTS, zip(*map(pairwise, timelines), strict=True), strict=True):
        yield Figure(f"  {part}", median(end - start for start, end in spans), median(baselines))
    cores = len(os.sched_getaffinity(0))
    yield Figure(f"its CPU time, divided among {cores} cores", median(cpu_seconds) / cores, median(baselines))
