"""Probes a stack, and trains on it, on this machine."""

import shutil

import msgspec

from nbkit.launch.payload import Stuck, payload_command, run_logged
from nbkit.model.environment import Environment
from nbkit.model.run import RunRecord
from nbkit.model.training import Plan
from nbkit.payload.journal import Journal
from nbkit.payload.lease import Lease
from nbkit.store.run_folder import RunFolder
from nbkit.system.child import Outcome


def probe_stack(environment: Environment, run: RunRecord, folder: RunFolder) -> None:
    shutil.rmtree(folder.path / "probes", ignore_errors=True)  # a notebook's cell can be run again
    timeout, engine = run.request.timeout, run.request.engine
    command = payload_command(
        environment, folder.path, "stack", f"--timeout={timeout}", *[f"--engine={engine}"] * bool(engine)
    )
    outcome = run_logged(command, folder, log="probe", timeout=timeout)
    if outcome.timed_out:
        raise Stuck("starting Python")
    if outcome.exit_code:
        Journal(folder.path / "probes/python.jsonl").record(error=_last_words(outcome))


def train(environment: Environment, run: RunRecord, folder: RunFolder, plan: Plan) -> None:
    timeout, spent = run.request.timeout, run.seconds_used
    options = (f"--plan={msgspec.json.encode(plan).decode()}", f"--timeout={timeout}", f"--spent={spent}")
    try:
        command = payload_command(environment, folder.path, "train", *options)
        outcome = run_logged(command, folder, log="training", timeout=timeout - spent)
    finally:
        Lease(folder.path).withdraw()
    if outcome.timed_out:
        raise Stuck("starting the ranks")
    if outcome.exit_code:
        Journal(folder.path / "launch.jsonl").record(
            plan=msgspec.to_builtins(plan), exit_code=outcome.exit_code
        )


def _last_words(outcome: Outcome) -> str:
    return outcome.tail or f"Exit code {outcome.exit_code}, and no message"
