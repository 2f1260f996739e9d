"""Gathers any set of runs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from tqdm import tqdm

from nbkit.launch.queue import as_last_heard
from nbkit.model.assessment import Judgement
from nbkit.model.errors import InputError
from nbkit.model.finding import Check
from nbkit.model.outline import Outline
from nbkit.report.as_json import judgement_object, report_object
from nbkit.report.summary import Summary
from nbkit.rules.runs import assess_run
from nbkit.store.run_folder import RunFolder

UNREADABLE = Check("run-unreadable", "A run folder is damaged.")


def summary(*runs: str | os.PathLike[str]) -> Summary:
    """Run folders, or folders that hold them at any depth, side by side. Nothing is run or changed."""
    folders = list(dict.fromkeys(folder for path in runs for folder in _run_folders(Path(path))))
    if not folders:
        raise InputError("a summary needs at least one run")
    reports = tqdm(folders, desc="Reading runs", delay=2, leave=False)
    return Summary([replace(outline_of(folder), path=str(folder)) for folder in reports], _report_of)


def _run_folders(path: Path) -> Sequence[Path]:
    found = list(_below(path))
    if not found:
        raise InputError(f"{path} {'holds no run' if os.path.exists(path) else 'does not exist'}")
    return found


def _below(path: Path) -> Iterator[Path]:
    """With the folders that cannot be read, so that no run is left out unnoticed."""
    errors: list[OSError] = []
    for parent, folders, files in os.walk(path, onerror=errors.append):
        folders.sort()
        if "run.json" in files:
            folders.clear()
            yield Path(parent)
    yield from (Path(error.filename) for error in errors if isinstance(error, PermissionError))


def outline_of(folder: Path) -> Outline:
    with suppress(UnicodeError, msgspec.DecodeError):
        return msgspec.json.decode(_written(folder), type=Outline)
    return msgspec.convert(_judged(folder), Outline)


def _report_of(folder: Path) -> dict[str, Any]:
    with suppress(UnicodeError, msgspec.DecodeError):
        return msgspec.json.decode(_written(folder), type=dict[str, Any])
    return _judged(folder)


def _written(folder: Path) -> bytes:
    """Its report.json, which is far quicker than judging it again; nothing if the run has gone on since."""
    with suppress(OSError):
        dates = {entry.name: entry.stat().st_mtime for entry in os.scandir(folder)}
        if all(
            dates.get("report.json", 0) >= dates.get(name, 0) - 2
            for name in ("run.json", "launch.jsonl", "job.exit")
        ):
            return (folder / "report.json").read_bytes()
    return b""


def _judged(folder: Path) -> dict[str, Any]:
    stored = RunFolder(folder)
    try:
        run = stored.load()
        job = run.job and as_last_heard(run.job, stored)
        return report_object(assess_run(replace(run, job=job)))
    except InputError as error:  # one damaged run should not hide the rest
        finding = UNREADABLE.left_open(
            str(error), fix="If it is somebody else's, ask them to make it readable."
        )
        return judgement_object(Judgement(str(error), (finding,), strict=False)) | {"user": _owner(folder)}


def _owner(folder: Path) -> str:
    with suppress(OSError, KeyError, NotImplementedError):
        return folder.owner()
    return ""
