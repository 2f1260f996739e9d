"""Picks up a run folder that something else has filled."""

import os
from pathlib import Path

from nbkit.batch.notebooks import NOTEBOOKS, execute_notebooks
from nbkit.payload.lease import Lease
from nbkit.steps.jobs import open_run
from nbkit.store.run_folder import RunFolder
from nbkit.system.progress import say


def report_on(path: Path) -> RunFolder:
    """Executes nbkit's own report notebook, and nothing that the folder holds."""
    folder = open_run(path)
    job = folder.load_notes().job
    if (job and not job.is_over) or (not job and Lease(folder.path).is_being_renewed()):
        say("The run is still at work or in the queue, so no report is written yet.")
    elif not os.access(folder.path, os.W_OK):
        say("The folder is read-only, so its reports are left as they are.")
    else:
        execute_notebooks(folder, NOTEBOOKS[-1:])
    return folder
