"""Puts the payload in a run folder, and starts it in an environment."""

import importlib.util
import os
import shutil
from pathlib import Path

from nbkit import payload
from nbkit.environments.activation import activated, python_of
from nbkit.model.environment import Environment
from nbkit.payload.watchdog import PROGRESS_MARK
from nbkit.store.files import log_to
from nbkit.store.run_folder import RunFolder
from nbkit.store.secrets import without_secrets
from nbkit.system.child import Outcome, run_child
from nbkit.system.progress import say

_GRACE_SECONDS = 15  # the payload keeps the deadline itself, unless it is the one that hangs


def stage(folder: Path) -> None:
    """After this, `python -m nbkit_payload` works in `folder`, with no nbkit installed."""
    source = Path(payload.__file__).parent
    # Contents only: the modes of a read-only install would make the run folder hard to delete.
    for module in source.rglob("*.py"):
        copy = folder / "nbkit_payload" / module.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(module, copy)
    pynvml = importlib.util.find_spec("pynvml")
    shutil.copyfile(str(pynvml and pynvml.origin), folder / "pynvml.py")


def run_payload(
    environment: Environment,
    run: RunFolder,
    task: str,
    *options: str,
    log: str,
    timeout: float,
    spent: float = 0,
) -> Outcome:
    stage(run.payload)
    limits = (f"--timeout={timeout}", f"--spent={spent}")
    command = [python_of(environment), "-m", "nbkit_payload", task, str(run.path), *options, *limits]
    with log_to(run.log(log)) as write:

        def hear(line: str) -> None:
            if line.startswith(PROGRESS_MARK):
                say(f"  {line.removeprefix(PROGRESS_MARK)}")
            else:
                write(line)

        return run_child(
            activated(environment, command),
            timeout=timeout - spent + _GRACE_SECONDS,
            env=without_secrets(os.environ),
            cwd=run.payload,
            on_line=hear,
        )
