"""The time and memory of a command."""

import subprocess
import tempfile
import time
from contextlib import suppress

import psutil


def measured(command: list[str]) -> tuple[float, float, str]:
    """Seconds, the peak MB of it and its children together, and its output."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            time.sleep(0.05)
        output.seek(0)
        return time.perf_counter() - started, peak / 1e6, output.read()
