"""Picks up a run folder that something else has filled."""

import os
from pathlib import Path

from nbkit.batch.notebooks import NOTEBOOKS, execute_notebooks
from nbkit.model.errors import InputError
from nbkit.payload.lease import Lease
from nbkit.store.run_folder import RunFolder
from nbkit.system.progress import say


def report_on(path: Path) -> RunFolder:
    """Executes nbkit's own report notebook, and nothing that the folder holds."""
    folder = RunFolder(path.resolve())
    if not folder.holds_run:
        raise InputError(f"{path} is not a run folder: it has no run.json")
    folder.load()  # so that a damaged one is refused before anything is written
    if Lease(folder.path).is_fresh():
        say("The ranks are still at work, so no report is written yet.")
    elif not os.access(folder.path, os.W_OK):
        say("The folder is read-only, so its reports are left as they are.")
    else:
        execute_notebooks(folder, {}, NOTEBOOKS[-1:])
    return folder
