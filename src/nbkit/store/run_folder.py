"""The folder that holds all facts, logs, notebooks and reports of one run."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from nbkit.model.errors import InputError
from nbkit.model.run import RunRecord, Setback
from nbkit.store.evidence import read_evidence
from nbkit.store.files import write_atomically
from nbkit.store.secrets import Redactor

FORMAT = 1
_OURS = (
    *("run.json", "report.json", "report.html", "junit.xml", "launch.jsonl", "lease", ".reserve"),
    *("job.sh", "rank.sh", "job.exit", "hosts.txt", "unseen.txt", "launcher.exit", "pairs.jsonl"),
    *("logs", "payload", "probes", "ranks", "pairs"),
)
_RESERVE_BYTES = 2_000_000  # held back, so that there is room for a report when the disk fills up
_EVIDENCE = ("probe", "launch", "ranks", "pairs", "unseen", "logs")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, out: Path | None, stack_name: str) -> "RunFolder":
        """Claim `out`, or else a new folder under ./nbkit-runs. Nothing is ever overwritten."""
        try:
            path = (out or new_folder(stack_name)).resolve()
            path.mkdir(parents=True, exist_ok=True)
            if taken := [name for name in _OURS if (path / name).exists()]:
                raise InputError(f"{out} already holds {taken[0]}; give each run a new folder")
            (path / "logs").mkdir()  # of two runs that race for one folder, the second fails here
            (path / ".reserve").write_bytes(os.urandom(_RESERVE_BYTES))  # zeros would be compressed away
        except OSError as error:
            raise InputError(
                f"cannot create the run folder {error.filename or out or './nbkit-runs'}: {error.strerror}"
            ) from None
        return cls(path)

    @property
    def holds_run(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def payload(self) -> Path:
        return self.path / "payload"

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    def save(self, record: RunRecord) -> None:
        facts = msgspec.to_builtins(replace(record, probe=None, launch=None, ranks=(), pairs=None, logs={}))
        ours = {key: value for key, value in facts.items() if key not in _EVIDENCE}
        write_atomically(
            self.path / "run.json", json.dumps({"format": FORMAT, **Redactor().data(ours)}, indent=1)
        )

    def note(self, **facts: object) -> None:
        self.save(replace(self.load_notes(), **facts))

    def note_setback(self, setback: Setback) -> None:
        """The first one stands."""
        self.release_reserve()
        self.note(setback=self.load_notes().setback or setback)

    def release_reserve(self) -> None:
        (self.path / ".reserve").unlink(missing_ok=True)

    def load(self) -> RunRecord:
        with self._reading():
            return replace(self.load_notes(), **read_evidence(self.path))

    def load_notes(self) -> RunRecord:
        """What nbkit itself has noted, without the payload's evidence, which can be large."""
        with self._reading():
            facts = dict(json.loads((self.path / "run.json").read_bytes()))
            if facts.get("format") != FORMAT:
                raise InputError(
                    f"{self.path} has run format {facts.get('format')}; this nbkit reads format {FORMAT}"
                )
            return msgspec.convert(facts, RunRecord)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, TypeError, ValueError, AttributeError, msgspec.ValidationError) as error:
            raise InputError(f"cannot read the run in {self.path}: {error}") from None


def folder_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)[:60]


def new_folder(stack_name: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{folder_name(stack_name)}"
    runs = Path("nbkit-runs")
    runs.mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        path = runs / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path
