"""Probes and trains on other nodes: in the allocation that nbkit is in, or in a job that it submits."""

from collections.abc import Container
from pathlib import Path

from nbkit.knowledge.schedulers import TERMS
from nbkit.launch.payload import Stuck, run_logged, stage
from nbkit.launch.schedulers import queue
from nbkit.launch.schedulers.choice import current_allocation, refuse_options_of_others, scheduler_for_scripts
from nbkit.launch.schedulers.job_script import job_script
from nbkit.launch.schedulers.time_limit import longest_seconds
from nbkit.model.environment import Environment
from nbkit.model.errors import InputError
from nbkit.model.run import RunRecord
from nbkit.payload.plan import ENGINES
from nbkit.store.files import write_atomically
from nbkit.store.run_folder import RunFolder
from nbkit.store.settings import settings
from nbkit.system.own_process import interrupts_deferred
from nbkit.system.progress import say


def refuse_what_cannot_start(run: RunRecord, given: Container[str]) -> None:
    """Say what the scheduler cannot do, before anything is installed. `given` names the user's options."""
    request, scheduler = run.request, scheduler_for_scripts()
    terms = TERMS[scheduler.NAME]
    refuse_options_of_others(scheduler, given)
    if request.detach and run.placement != "queue":
        raise InputError(f"detach needs to submit a job, but {terms.submit} is not available here")
    if run.placement == "queue":
        scheduler.test_job_header(request, Path())
    may_use_mpi = not request.engine or ENGINES[request.engine].horovod
    needs_step = run.placement != "here" and request.nodes > 1 and run.stack.container and not _launcher(run)
    if needs_step and may_use_mpi and not scheduler.steps(request, Path()).start.pmi:
        raise InputError(
            f"{terms.title} cannot start a container's MPI ranks across nodes. Give an --engine that needs "
            "no MPI, such as torch-ddp, or set `launcher` in nbkit.toml"
        )


def script_for(run: RunRecord, environment: Environment, folder: Path) -> str:
    return job_script(scheduler_for_scripts(), run, environment, folder, _launcher(run))


def _launcher(run: RunRecord) -> list[str]:
    # A launcher template cannot choose its nodes, which a test of pairs must do.
    return [] if run.request.pairs else settings().launcher_words


def train(environment: Environment, run: RunRecord, folder: RunFolder) -> None:
    script = folder.path / "job.sh"
    write_atomically(script, script_for(run, environment, folder.path))
    if run.placement == "queue":
        stage(folder.payload)
        _submit_and_follow(script, run, folder)
        return
    say(f"Training on {run.request.nodes} of this job's nodes")
    allocation = current_allocation()
    command = [*(allocation.to_first_node if allocation else ()), "/bin/bash", str(script)]
    try:
        outcome = run_logged(command, folder, log="training", timeout=2 * longest_seconds(run.request))
    finally:
        folder.withdraw_leases()
    write_atomically(folder.path / "job.exit", f"{outcome.exit_code}\n")
    if outcome.timed_out:
        raise Stuck("starting the job's script")


def _submit_and_follow(script: Path, run: RunRecord, folder: RunFolder) -> None:
    """An interrupt cancels the job."""
    try:
        with interrupts_deferred():  # the scheduler may have the job before it answers with its id
            job = scheduler_for_scripts().submit(script, run.request)
            folder.note(job=job)
        if job.id:
            say(f"Submitted job {job.id}")
            queue.follow(job, folder, until_placed=run.request.detach)
    except KeyboardInterrupt:
        if open_job := folder.load_notes().open_job:
            queue.cancel(open_job, folder)
        raise
