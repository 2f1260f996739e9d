"""The pairs of runs that `nbkit diff` fails, beside all that it was given."""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from benchmarks.measuring import NBKIT, ROOT, Figure

REPEATS, SLOWED = 11, 3
# Every step is done twice, as if the stack had become half as fast.
TWICE = """
import os, sys
if "PMI_RANK" in os.environ:
    sys.path.insert(0, os.getcwd())
    from nbkit_payload.measure import speed
    timed = speed.times_within
    speed.times_within = lambda span, engine, step, log: timed(span, engine, lambda: (step(), step()), log)
"""


def nbkit(*arguments: object) -> dict[str, Any]:
    command = [NBKIT, *map(str, arguments), "--format=json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def failures(work: str, pairs: Iterable[tuple[Path, ...]]) -> Figure:
    reports = [nbkit("diff", *pair) for pair in pairs]
    steps = [report["comparison"]["speed"][0] for report in reports]
    ratios, limits = (sorted(step[key] for step in steps) for key in ("ratio", "limit"))
    outcomes = {report["comparison"]["numbers"]["outcome"] for report in reports}
    note = f"steps {ratios[0]:.2f} to {ratios[-1]:.2f}, limits {limits[0]:.2f} to {limits[-1]:.2f}"
    failed = sum(report["verdict"] == "fail" for report in reports)
    busy = sum("Speed could not be judged" in report["headline"] for report in reports)
    return Figure(work, failed, len(reports), "", note=f"{note}; {busy} not judged; {', '.join(outcomes)}")


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(TWICE)
        usual, slow = ROOT / "envs/horovod-cpu.yml", Path(folder, "slow.yml")
        slow.write_text(f"{usual.read_text()}variables:\n  PYTHONPATH: {folder}\n")
        same = [Path(folder, f"same-{number}") for number in range(REPEATS)]
        slowed = [Path(folder, f"slowed-{number}") for number in range(SLOWED)]
        for out in tqdm([*same, *slowed], "Running", leave=False):
            nbkit("run", usual if out in same else slow, "--gpus=0", "--out", out)
        yield failures("repeats of one stack", itertools.permutations(same, 2))
        yield failures("against runs slowed twofold", itertools.product(same, slowed))
