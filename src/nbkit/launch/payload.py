"""Puts the payload in a run folder, and starts it in an environment."""

import importlib.util
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from nbkit import payload
from nbkit.environments.activation import activated, python_of
from nbkit.model.environment import Environment
from nbkit.store.files import log_to
from nbkit.store.run_folder import RunFolder
from nbkit.store.secrets import without_secrets
from nbkit.system.child import Outcome, run_child

_GRACE_SECONDS = 10  # the payload's own deadline is for when nbkit is no longer there to end it


def stage(folder: Path) -> None:
    """After this, `python -m nbkit_payload` works in `folder`, with no nbkit installed."""
    package = folder / "nbkit_payload"
    package.mkdir(parents=True, exist_ok=True)
    # Contents only: the modes of a read-only install would make the run folder hard to delete.
    for module in Path(payload.__file__).parent.glob("*.py"):
        shutil.copyfile(module, package / module.name)
    pynvml = importlib.util.find_spec("pynvml")
    shutil.copyfile(str(pynvml and pynvml.origin), folder / "pynvml.py")


def payload_command(environment: Environment, arguments: Sequence[str], timeout: float) -> list[str]:
    own_deadline = f"--timeout={timeout + _GRACE_SECONDS:.0f}"
    return [python_of(environment), "-m", "nbkit_payload", *arguments, own_deadline]


def run_in(
    environment: Environment,
    command: Sequence[str],
    run: RunFolder,
    *,
    log: str,
    timeout: float,
    variables: Mapping[str, str] = {},
) -> Outcome:
    stage(run.payload)
    with log_to(run.log(log)) as write:
        env = {**without_secrets(os.environ), **variables}
        return run_child(
            activated(environment, command), timeout=timeout, env=env, cwd=run.payload, on_line=write
        )
