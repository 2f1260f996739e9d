"""Probes a stack, and trains on it, on this machine."""

import shutil

import msgspec

from nbkit.launch.payload import run_payload
from nbkit.model.environment import Environment
from nbkit.model.run import RunRecord
from nbkit.model.training import Plan
from nbkit.payload.journal import Journal
from nbkit.payload.lease import Lease
from nbkit.store.run_folder import RunFolder
from nbkit.system.child import Outcome


class Stuck(Exception):
    """The payload did not even end itself at the deadline. The message says what was under way."""


def probe_stack(environment: Environment, run: RunRecord, folder: RunFolder) -> None:
    shutil.rmtree(folder.path / "probes", ignore_errors=True)  # a notebook's cell can be run again
    engine = [f"--engine={run.request.engine}"] * bool(run.request.engine)
    outcome = run_payload(environment, folder, "stack", *engine, log="probe", timeout=run.request.timeout)
    if outcome.timed_out:
        raise Stuck("starting Python")
    if outcome.exit_code:
        Journal(folder.path / "probes/python.jsonl").record(error=_last_words(outcome))


def train(environment: Environment, run: RunRecord, folder: RunFolder, plan: Plan) -> None:
    option = f"--plan={msgspec.json.encode(plan).decode()}"
    try:
        outcome = run_payload(
            environment,
            folder,
            "train",
            option,
            log="training",
            timeout=run.request.timeout,
            spent=run.seconds_used,
        )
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
