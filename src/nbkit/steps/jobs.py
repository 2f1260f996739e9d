"""Picks up or ends a run that was left to itself."""

import os
import shutil
from pathlib import Path

from nbkit.launch import queue
from nbkit.model.errors import InputError
from nbkit.model.job import UNREACHABLE
from nbkit.payload.lease import Lease
from nbkit.store.run_folder import RunFolder


def open_run(path: Path) -> RunFolder:
    folder = RunFolder(path.resolve())
    if not folder.holds_run:
        raise InputError(f"{path} is not a run folder: it has no run.json")
    catch_up(folder)
    return folder


def catch_up(folder: RunFolder) -> None:
    """With what has become of its job. Without Slurm at hand, only a job that has ended tells."""
    job = folder.load_notes().job
    can_tell = shutil.which("squeue") or (folder.path / "job.exit").exists()
    if job and not job.is_over and can_tell and os.access(folder.path, os.W_OK):
        queue.look_up(job, folder)


def cancel_run(path: Path) -> str:
    """Says what was done."""
    folder = open_run(path)
    job, lease = folder.load_notes().job, Lease(folder.path)
    if job and not job.is_over:
        if queue.cancel(job, folder).state != "CANCELLED":
            why = "Slurm does not answer" if job.state == UNREACHABLE else "Slurm refused"
            raise InputError(f"job {job.id} could not be cancelled: {why}")
        return f"Cancelled job {job.id}."
    if not job and lease.is_being_renewed():
        lease.withdraw()
        return "The ranks are being ended."
    return "No job or rank of this run is at work."
