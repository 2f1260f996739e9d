"""Keeps the secrets of the user's project out of a run folder, once the work has ended."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from nbkit.model.work import WorkFile
from nbkit.payload.journal import Facts
from nbkit.payload.record.copies import GUESSABLE_BYTES, searchable, text_of
from nbkit.payload.record.project import ORDERS, RECORD
from nbkit.payload.record.secret_search import secrets_in
from nbkit.payload.secrets import SHORTEST_SECRET
from nbkit.store.files import write_atomically
from nbkit.store.inside import RunFiles
from nbkit.store.secrets import Redactor

_MAX_SEARCHED_BYTES = 10**7
_MAX_SECRETS_IN_A_FILE = 100  # a file with more is a data set, and each one costs a search of the logs


def secrets_of_project(run: Path) -> set[str]:
    """Return the secrets in the files that were not copied. The work may have printed or saved them."""
    secrets: set[str] = set()
    with suppress(ValueError, LookupError, TypeError):
        cwd = json.loads(RunFiles(run).read(run / ORDERS))["cwd"]
        for file in msgspec.convert(_record(run)["files"], list[WorkFile]):
            if file.withheld in ("private", "secret") and file.size <= _MAX_SEARCHED_BYTES:
                secrets.update(islice(_secrets_in_file(Path(cwd, file.path)), _MAX_SECRETS_IN_A_FILE))
    return {each for each in secrets if len(each) >= SHORTEST_SECRET}


def remove_copies_with_secrets(run: Path, redactor: Redactor) -> None:
    """The payload knows secrets only by their form, and `redactor` also knows their values."""
    if not (run / RECORD).exists():  # the work was killed, so nothing says what these are
        for name in ("files", "results", "processes"):
            shutil.rmtree(run / "work" / name, ignore_errors=True)
    with suppress(ValueError, LookupError, TypeError):
        record = _record(run)
        for file in record["files"]:
            if file.get("copy") and _holds_known_secret(run, file["copy"], redactor):
                (run / file["copy"]).unlink()
                digest = file["sha256"] if file["size"] >= GUESSABLE_BYTES else ""
                file.update(copy=None, withheld="secret", sha256=digest)
        _remove_programs_with_secrets(run, record)
        write_atomically(run / RECORD, json.dumps(redactor.data(record)))


def _remove_programs_with_secrets(run: Path, record: Facts) -> None:
    """The script and the notebook have earlier copies too. Remove those if the record withholds them."""
    orders = json.loads(RunFiles(run).read(run / ORDERS))
    withheld = {
        Path(orders["cwd"], each["path"]) for each in record["files"] if each.get("withheld") == "secret"
    }
    for kind in ("script", "notebook"):
        if orders[kind] and (path := Path(orders[kind]["path"])) in withheld:
            (run / kind / path.name).unlink(missing_ok=True)


def _record(run: Path) -> Facts:
    return dict(json.loads(RunFiles(run).read(run / RECORD)))


def _secrets_in_file(path: Path) -> Iterator[str]:
    with suppress(OSError):
        if os.path.isfile(path):
            with path.open("rb") as file:
                yield from secrets_in(*searchable(path.name, file.read(_MAX_SEARCHED_BYTES)))


def _holds_known_secret(run: Path, copy: str, redactor: Redactor) -> bool:
    with suppress(FileNotFoundError):
        return redactor.has_known_value(text_of(RunFiles(run).read_bytes(run / copy)))
    return False
