"""Looks into a stack from children of its own Python."""

import signal
import time
from typing import Any

import msgspec

from nbkit.launch.payload import payload_command, run_in
from nbkit.model.environment import Environment, Probe
from nbkit.store.journal import read_journal
from nbkit.store.run_folder import RunFolder
from nbkit.system.child import Outcome


class OutOfTime(Exception):
    """The message says what was under way."""


def probe_stack(environment: Environment, run: RunFolder, timeout: float) -> Probe:
    """A child for each framework, so that the crash of one does not hide the others."""
    deadline = time.monotonic() + timeout

    def ask(task: str, name: str) -> dict[str, Any]:
        journal = run.path / "probes" / f"{name}.jsonl"
        journal.unlink(missing_ok=True)
        left = deadline - time.monotonic()
        command = payload_command(environment, [task, str(journal), f"--name={name}"], left)
        outcome = run_in(environment, command, run, log="probe", timeout=left)
        if outcome.timed_out:
            raise OutOfTime("starting Python" if task == "python" else f"importing {name}")
        facts = read_journal(journal)
        if outcome.exit_code and "error" not in facts:
            facts["error"] = _death(outcome, facts.get("crash", ""))
        return facts

    stack = ask("python", "python")
    frameworks = [{"name": name, **ask("framework", name)} for name in stack.get("present", [])]
    for framework in frameworks:
        if "version" in framework and "error" in framework:  # it had imported, so Horovod was next
            framework["horovod_error"] = framework.pop("error")
    return msgspec.convert({**stack, "frameworks": frameworks}, Probe)


def _death(outcome: Outcome, crash: str) -> str:
    code = outcome.exit_code or 0
    ending = f"Killed by signal {-code}: {signal.strsignal(-code)}" if code < 0 else ""
    return "\n".join(filter(None, (crash or outcome.tail, ending))) or f"Exit code {code}, and no message"
