"""Finds how far a run has got, and which processes still work on it. Nothing here changes a run or job."""

import os
import socket
from contextlib import suppress
from functools import cached_property

import psutil
from msgspec import Struct
from msgspec.structs import replace

from nbkit.launch.schedulers import queue
from nbkit.launch.schedulers.choice import scheduler_of
from nbkit.model.job import Job
from nbkit.model.run import Driver, RunRecord
from nbkit.store.privacy import logs_are_private
from nbkit.store.report_stamp import is_report_current
from nbkit.store.run_folder import RunFolder

_FILES_OF_A_STARTED_RUN = (
    "launch.jsonl",
    "script/launch.jsonl",
    "notebook/launch.jsonl",
    "job.sh",
    "report.json",
)


class RunState(Struct, frozen=True, dict=True):
    """A run's state at one moment. Most facts are cached on first use; create a new one to refresh."""

    folder: RunFolder
    asks_scheduler: bool = False  # asking can take a minute, so by default only the folder is read

    @cached_property
    def notes(self) -> RunRecord:
        return self.folder.load_notes()

    @cached_property
    def job(self) -> Job | None:
        """The job's current state, which may be newer than the state in the notes."""
        if not (noted := self.notes.open_job):
            return self.notes.job
        if self.asks_scheduler and self.can_look_up_job:
            return queue.look_up(noted, self.folder)
        return queue.look_up_in_folder(noted, self.folder)

    @property
    def can_look_up_job(self) -> bool:
        """Whether an open job's state can be found. Without its scheduler, its script must have ended."""
        job = self.notes.open_job
        is_known = job and (scheduler_of(job).is_present() or (self.folder.path / "job.exit").exists())
        return bool(is_known) and not logs_are_private(self.folder.path)

    @cached_property
    def driver(self) -> psutil.Process | None:
        """The nbkit command that is in charge of the run, if it is still running on this machine."""
        noted = self.notes.driver
        if noted and noted.host == socket.gethostname():
            with suppress(psutil.Error, ValueError, OverflowError):
                process = psutil.Process(noted.pid)
                is_same = abs(process.create_time() - noted.born) < 1  # setting the clock shifts this time
                if is_same and any("nbkit" in word for word in process.cmdline()):
                    return process
        return None

    @property
    def busy_driver(self) -> psutil.Process | None:
        """The driver, until this run has a report. The driver of a matrix then continues with other runs."""
        return None if self.has_report else self.driver

    @cached_property
    def has_local_ranks(self) -> bool:
        return not self.notes.job and any(lease.is_being_renewed() for lease in self.folder.leases)

    @cached_property
    def is_active(self) -> bool:
        """Whether its job is queued or running, or nbkit or its ranks are still working on it."""
        return bool(self.job and not self.job.is_over) or bool(self.busy_driver) or self.has_local_ranks

    @property
    def awaits_job_id(self) -> bool:
        """Whether its job script is ready for the queue, and the scheduler has not answered yet."""
        is_ready = self.notes.placement == "queue" and (self.folder.path / "job.sh").exists()
        return is_ready and not self.notes.job

    @property
    def has_begun(self) -> bool:
        """Whether its ranks or job have started, or it has a report. No more steps can be run after that."""
        return any((self.folder.path / name).exists() for name in _FILES_OF_A_STARTED_RUN)

    @cached_property
    def has_report(self) -> bool:
        return (self.folder.path / "report.json").exists()

    @property
    def is_writable(self) -> bool:
        return os.access(self.folder.path, os.W_OK)

    @cached_property
    def needs_report(self) -> bool:
        """Whether the run is over, has no up-to-date report, and is writable by this user."""
        if self.is_active or self.driver or not self.is_writable:
            return False
        return self.job != self.notes.job or not is_report_current(self.folder.path)

    @property
    def may_be_scrubbed(self) -> bool:
        """Whether secrets can be masked in its logs now, because no job will write to them any more."""
        return not self.notes.open_job and self.is_writable

    def record(self) -> RunRecord:
        """Load all of the run's facts, with the job's current state."""
        run = self.folder.load()
        return replace(run, job=self.job) if run.open_job and self.notes.open_job else run


def driver_of(pid: int) -> Driver:
    return Driver(socket.gethostname(), pid, psutil.Process(pid).create_time())
