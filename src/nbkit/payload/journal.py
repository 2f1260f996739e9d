"""A process's facts: one JSON object a line, each adding to those before it.

They are written as they become known, so a crash loses none that came before it.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict

Facts = Dict[str, Any]


class Journal:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._file = path.open("ab", buffering=0)  # one write a line: threads and the minder share it
        self._arrivals = 0
        self._ticked_at = 0.0

    def record(self, **facts: object) -> None:
        self._file.write(json.dumps(facts).encode() + b"\n")

    def append(self, series: str, **item: object) -> None:
        self.record(**{f"{series}+": item})

    def arrive(self) -> None:
        """Call before waiting for the other ranks. In a hang, the lowest count is who they wait for."""
        self._arrivals += 1
        self.record(arrivals=self._arrivals)

    def tick(self) -> None:
        """A sign of progress from a loop that must not be slowed by writing."""
        if time.monotonic() - self._ticked_at > 1:
            self._ticked_at = time.monotonic()
            self.record(tick=True)


def read_journal(path: Path) -> Facts:
    facts: Facts = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        add_line(facts, line)
    return facts


def add_line(facts: Facts, line: bytes) -> Facts:
    """Gives what the line said."""
    entry: Facts = {}
    with suppress(ValueError, TypeError):  # a killed process, or a full disk, leaves a line cut off
        entry = dict(json.loads(line))
    for key, value in entry.items():
        if key.endswith("+"):
            facts.setdefault(key[:-1], []).append(value)
        else:
            facts[key] = value
    return entry
