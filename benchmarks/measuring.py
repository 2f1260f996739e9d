"""The time and memory of commands, and how a figure is shown."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
NBKIT = str(Path(sys.executable).with_name("nbkit"))
Command = Sequence[object]


class Figure(NamedTuple):
    work: str
    value: float
    baseline: float
    unit: str = "s"
    most: float | None = None  # the ratio that is aimed at
    note: str = ""

    def __str__(self) -> str:
        ratio = self.value / self.baseline
        aim = f"{'within' if ratio <= self.most else 'OVER'} {self.most:g}" if self.most else ""
        value, baseline = (f"{each:8.4g} {self.unit:3}" for each in (self.value, self.baseline))
        return f"{self.work:48}{value} beside {baseline} ratio {ratio:5.2f}  {aim:12}{self.note}".rstrip()


def seconds(command: Command) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
        took = time.perf_counter() - started
    if done.returncode not in (0, 1, 3) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return took


def medians(*commands: Command, rounds: int) -> list[float]:
    """They take turns, so that a slow spell of the machine falls on all."""
    times = [list(map(seconds, commands)) for _ in range(rounds)]
    return list(map(statistics.median, zip(*times, strict=True)))


def measured(command: Command, without: Path | None = None) -> tuple[float, float, str]:
    """Seconds, peak MB and output. The MB are of it and all below it, but for programs in `without`."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                own = (each for each in family if without not in Path(each.exe()).parents)
                peak = max(peak, sum(each.memory_info().rss for each in own))
            time.sleep(0.05)
        output.seek(0)
        return time.perf_counter() - started, peak / 1e6, output.read()
