"""A warm `nbkit run` beside `horovodrun --check-build` in the same stack, and nbkit's own memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

REPEATS = 3
NBKIT = [sys.executable, "-m", "nbkit"]


def seconds(command: list[str], env: dict[str, str] | None = None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - started


def own_peak_mb(command: list[str], prefix: Path) -> float:
    """The peak of the summed RSS of the processes that are not the stack's. Sampled, so not also timed."""
    peak = 0
    with tempfile.TemporaryDirectory() as folder:
        run = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):
                family = [run, *run.children(recursive=True)]
                own = [process for process in family if not Path(process.exe()).is_relative_to(prefix)]
                peak = max(peak, sum(process.memory_info().rss for process in own))
            time.sleep(0.02)
    return peak / 1e6


def main() -> None:
    prefix = Path(subprocess.check_output([*NBKIT, "create", "horovod-cpu"], text=True).strip())
    run = [*NBKIT, "run", "horovod-cpu", "--gpus=0"]
    check_build = [str(prefix / "bin/horovodrun"), "--check-build"]
    activated = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}

    memory = own_peak_mb(run, prefix)  # also warms the file cache
    pairs = [(seconds(run), seconds(check_build, activated)) for _ in range(REPEATS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"nbkit run                 {ours:5.1f} s")
    print(f"horovodrun --check-build  {theirs:5.1f} s")
    print(f"ratio                     {ours / theirs:5.2f}    (at most 1.5)")
    print(f"nbkit's own processes     {memory:5.0f} MB (under 400)")


if __name__ == "__main__":
    main()
