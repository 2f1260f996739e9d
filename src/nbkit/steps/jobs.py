"""Picks up or ends a run that was left to itself."""

import os
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from nbkit.launch import queue
from nbkit.model.errors import InputError
from nbkit.model.job import UNREACHABLE
from nbkit.model.run import Driver, RunRecord
from nbkit.store.run_folder import RunFolder


def existing_run(path: Path) -> RunFolder:
    folder = RunFolder(path.resolve())
    if not folder.holds_run:
        raise InputError(f"{path} is not a run folder: it has no run.json")
    return folder


def open_run(path: Path) -> RunFolder:
    catch_up(folder := existing_run(path))
    return folder


def driver_of(pid: int) -> Driver:
    return Driver(socket.gethostname(), pid, psutil.Process(pid).create_time())


def living_driver(run: RunRecord) -> psutil.Process | None:
    """The command in charge of the run, if it is at work on this machine."""
    if run.driver and run.driver.host == socket.gethostname():
        with suppress(psutil.Error, ValueError, OverflowError):
            process = psutil.Process(run.driver.pid)
            is_same = abs(process.create_time() - run.driver.born) < 1  # a change of the clock moves it
            if is_same and any("nbkit" in word for word in process.cmdline()):
                return process
    return None


def is_at_work(folder: RunFolder) -> bool:
    run = folder.load_notes()
    if run.job and not run.job.is_over:
        return True
    is_driven = living_driver(run) and not (folder.path / "report.json").exists()
    return bool(is_driven) or (not run.job and any(lease.is_being_renewed() for lease in folder.leases))


def catch_up(folder: RunFolder) -> None:
    """With what has become of its job. Without Slurm at hand, only a job that has ended tells."""
    job = folder.load_notes().job
    can_tell = shutil.which("squeue") or (folder.path / "job.exit").exists()
    if job and not job.is_over and can_tell and os.access(folder.path, os.W_OK):
        queue.look_up(job, folder)


def cancel_run(path: Path) -> str:
    """Says what was done."""
    folder = open_run(path)
    run = folder.load_notes()
    job = run.job
    if job and not job.is_over:
        if queue.cancel(job, folder).state != "CANCELLED":
            why = "Slurm does not answer" if job.state == UNREACHABLE else "Slurm refused"
            raise InputError(f"job {job.id} could not be cancelled: {why}")
        return f"Cancelled job {job.id}."
    if not job and any(lease.is_being_renewed() for lease in folder.leases):
        folder.withdraw_leases()
        return "The ranks are being ended."
    if (driver := living_driver(run)) and not (folder.path / "report.json").exists():
        driver.terminate()
        return "The run is being ended."
    return "No job or rank of this run is at work."
