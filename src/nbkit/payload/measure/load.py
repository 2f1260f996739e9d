"""Records how busy a rank's cores were while it was timed, and how much of that was its own work."""

import hashlib
import os
import time
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Iterator, Set

from ..journal import Journal, read
from ..probe.node import field

# The columns of /proc/stat for user, nice, system and steal. Interrupts are left out, since the ranks' own
# network traffic causes them.
_BUSY_COLUMNS = (0, 1, 2, 7)


@contextmanager
def record_load(phase: str, journal: Journal) -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    started, busy, own = time.monotonic(), _busy_seconds(cores), time.process_time()
    yield
    seconds = time.monotonic() - started
    # Containers on one machine have different host names but share its cores. They also share its boot id.
    machine = read(Path("/proc/sys/kernel/random/boot_id")) or os.uname().nodename
    journal.append(
        "loads",
        phase=phase,
        core_set=hashlib.sha256(f"{machine}{sorted(cores)}".encode()).hexdigest()[:12],
        cores=len(cores),
        busy=round((_busy_seconds(cores) - busy) / seconds, 3),
        own=round((time.process_time() - own) / seconds, 3),
        is_virtual=_is_virtual_machine(),
    )


@lru_cache(maxsize=None)
def _is_virtual_machine() -> bool:
    """Only x86 processors have this flag."""
    return "hypervisor" in (field("/proc/cpuinfo", "flags") or "").split()


def _busy_seconds(cores: Set[int]) -> float:
    names = {f"cpu{core}" for core in cores}
    rows = (line.split() for line in read(Path("/proc/stat")).splitlines())
    ticks = (int(row[1 + column]) for row in rows if row and row[0] in names for column in _BUSY_COLUMNS)
    return sum(ticks) / os.sysconf("SC_CLK_TCK")
