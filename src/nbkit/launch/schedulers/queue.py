"""Follows a submitted job, looks up its state later, and cancels it."""

import os
import re
import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from nbkit.knowledge.schedulers import TERMS
from nbkit.launch.relay import relay_progress
from nbkit.launch.schedulers.choice import scheduler_of
from nbkit.model.job import FORGOTTEN, REFUSED, UNREACHABLE, Job
from nbkit.payload.journal import Tail
from nbkit.store.inside import RunFiles
from nbkit.store.run_folder import RunFolder
from nbkit.system.progress import say

MAX_POLL_SECONDS = 30  # between queries to the scheduler, which all users share
MAX_UNANSWERED = 3
_COMPLETING_WAIT_SECONDS = 30  # a job stays COMPLETING for as long as one of its nodes is down


def follow(job: Job, folder: RunFolder, until_placed: bool = False) -> None:
    """Follow the job until it ends.

    With `until_placed`, return as soon as the scheduler has shown whether the job can ever start.
    """
    pause, unanswered, log_tail = 0.5, 0, Tail(folder.log("training"))
    while not job.is_over and unanswered < MAX_UNANSWERED:
        _wait(pause, folder, log_tail)
        before, job = job, update(job, folder)
        if (job.state, job.reason) != (before.state, before.reason):
            say(f"Job {job.id}: {_describe_state(job)}")
        if until_placed and (job.state != "PENDING" or job.reason or pause > 1):
            return
        unanswered = unanswered + 1 if job.state == UNREACHABLE else 0
        pause = min(pause * 1.5, MAX_POLL_SECONDS)


def look_up(job: Job, folder: RunFolder) -> Job:
    """Ask the scheduler for the state of the job. This changes neither the job nor the run."""
    deadline = time.monotonic() + _COMPLETING_WAIT_SECONDS
    scheduler = scheduler_of(job)
    now = scheduler.refreshed(job)
    while now.state == "COMPLETING" and not _has_succeeded(folder) and time.monotonic() < deadline:
        time.sleep(1)
        now = scheduler.refreshed(job)

    if now.state in (FORGOTTEN, "COMPLETING") or (not now.is_over and _has_succeeded(folder)):
        now = _ended_as_in_files(now, folder)
    # Without cgroups, Slurm calls a job that it killed for its memory failed or cancelled.
    if (
        now.state in ("FAILED", "CANCELLED")
        and (logged := _ended_as_in_files(now, folder)).state == "OUT_OF_MEMORY"
    ):
        now = logged
    if now.state == "NODE_FAIL" and (pattern := scheduler.END_MESSAGES.get(now.state)):
        nodes = filter(None, re.findall(pattern, _end_messages_in_log(job, folder)))
        now = replace(now, failed_nodes=tuple(dict.fromkeys(nodes)))
    return now


def update(job: Job, folder: RunFolder) -> Job:
    """Look the job up, cancel it if it can never start, and note its state in the run."""
    now, scheduler = look_up(job, folder), scheduler_of(job)
    if (
        now.state == "PENDING"
        and _belongs_to(now, folder)
        and (obstacle := scheduler.permanent_obstacle(now))
    ):
        scheduler.cancel(now)
        now = replace(now, state=REFUSED, reason=obstacle)
    if now != job:
        folder.note(job=now)
    return now


def look_up_in_folder(job: Job, folder: RunFolder) -> Job:
    """Return the job's state from the run folder alone, which shows whether its script has ended."""
    return _ended_as_in_files(job, folder) if not job.is_over and folder.read("job.exit").strip() else job


def cancel(job: Job, folder: RunFolder) -> Job:
    """Cancel the job, but only if the scheduler confirms that it belongs to this run."""
    job = scheduler_of(job).refreshed(job)
    if (
        not job.is_over
        and job.state != UNREACHABLE
        and _belongs_to(job, folder)
        and scheduler_of(job).cancel(job)
    ):
        folder.note(job=(job := replace(job, state="CANCELLED", reason="")))
    return job


def _belongs_to(job: Job, folder: RunFolder) -> bool:
    """Return whether the job belongs to this folder. A copied or forged run names another run's job."""
    return os.path.realpath(job.folder) == os.path.realpath(folder.path)


def _wait(seconds: float, folder: RunFolder, log_tail: Tail) -> None:
    """Wait while showing the job's progress. Return early if its script ends."""
    deadline, end = time.monotonic() + seconds, folder.path / "job.exit"
    was_running = not end.exists()
    while time.monotonic() < deadline and not (was_running and end.exists()):
        time.sleep(0.5)
        for line in log_tail.more().splitlines():
            relay_progress(line)


def _has_succeeded(folder: RunFolder) -> bool:
    with suppress(OSError):
        any(folder.path.iterdir())  # or NFS would repeat for a minute that a new file is not there
    return folder.read("job.exit").strip() == "0"


def _ended_as_in_files(job: Job, folder: RunFolder) -> Job:
    """Infer the job's final state from its files, because a scheduler soon forgets a job that has ended."""
    has_succeeded, log = _has_succeeded(folder), _end_messages_in_log(job, folder)
    for state, pattern in scheduler_of(job).END_MESSAGES.items():
        if found := re.search(pattern, log):
            return replace(job, state=state, reason=found[0] if state == REFUSED else "")
    has_failed = (folder.path / "job.exit").exists() or folder.read("unseen.txt")
    return replace(
        job, state="COMPLETED" if has_succeeded else "FAILED" if has_failed else FORGOTTEN, reason=""
    )


def _end_messages_in_log(job: Job, folder: RunFolder) -> str:
    with suppress(OSError), RunFiles(folder.path).open(folder.log("training")) as log:
        lines = iter(partial(log.readline, 1 << 16), b"")
        pattern = re.compile("|".join(scheduler_of(job).END_MESSAGES.values()).encode())
        return b"".join(filter(pattern.search, lines)).decode(errors="replace")
    return ""


def _describe_state(job: Job) -> str:
    return f"{TERMS[job.scheduler].title} does not answer" if job.state == UNREACHABLE else job.state_text
