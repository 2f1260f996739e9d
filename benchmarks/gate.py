"""The bump gate's speed rule: false alarms among repeats of one stack, and runs slowed twofold."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tqdm import tqdm

ROOT = Path(__file__).resolve().parent.parent
REPEATS, SLOWED = 11, 3
# Every step is done twice, as if the stack had become half as fast.
TWICE = """
import os, sys
if "PMI_RANK" in os.environ:
    sys.path.insert(0, os.getcwd())
    from nbkit_payload import speed
    timed = speed.times_of
    speed.times_of = lambda step, *rest: timed(lambda: (step(), step()), *rest)
"""


def nbkit(*arguments):
    command = [sys.executable, "-m", "nbkit", *map(str, arguments), "--format=json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def describe(label, pairs):
    reports = [nbkit("diff", *pair) for pair in pairs]
    steps = [report["comparison"]["speed"][0] for report in reports]
    ratios, limits = (sorted(step[key] for step in steps) for key in ("ratio", "limit"))
    outcomes = {report["comparison"]["numbers"]["outcome"] for report in reports}
    print(
        f"{label}: {sum(report['verdict'] == 'fail' for report in reports)} of {len(reports)} pairs fail; "
        f"a step's ratio is {ratios[0]:.2f} to {ratios[-1]:.2f}, "
        f"its limit {limits[0]:.2f} to {limits[-1]:.2f}; {', '.join(outcomes)}"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("sitecustomize.py").write_text(TWICE)
        usual = ROOT / "envs/horovod-cpu.yml"
        Path("slowed.yml").write_text(f"{usual.read_text()}variables:\n  PYTHONPATH: {folder}\n")
        same, slowed = (
            [f"{name}-{each}" for each in range(n)] for name, n in (("same", REPEATS), ("slowed", SLOWED))
        )
        for out in tqdm([*same, *slowed], "Running"):
            nbkit("run", usual if out in same else "slowed.yml", "--gpus=0", "--out", out)
        describe("Repeats of one stack", itertools.permutations(same, 2))
        describe("Slowed twofold", itertools.product(same, slowed))


if __name__ == "__main__":
    main()
