"""Facts are written as they become known, so a crash loses none that came before it."""

import faulthandler
import json
from pathlib import Path


class Journal:
    def __init__(self, path: Path, timeout: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("w")
        self._crash = path.with_suffix(".crash").open("w")
        faulthandler.enable(self._crash)
        # If nbkit is killed, nobody else will end this process. This timer needs no GIL.
        faulthandler.dump_traceback_later(timeout, file=self._crash, exit=True)

    def record(self, **facts: object) -> None:
        self._file.write(json.dumps(facts) + "\n")
        self._file.flush()
