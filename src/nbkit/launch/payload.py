"""Puts the payload in a run folder, and starts it in an environment."""

import importlib.util
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nbkit import payload
from nbkit.environments.activation import activated, python_of
from nbkit.model.environment import Environment
from nbkit.payload.files import Tail
from nbkit.payload.watchdog import PROGRESS_MARK
from nbkit.store.checksums import code_sha256
from nbkit.store.files import log_to
from nbkit.store.run_folder import RunFolder
from nbkit.store.secrets import Redactor, without_secrets
from nbkit.system.child import Outcome, run_child
from nbkit.system.progress import say


class Stuck(Exception):
    """The payload did not even end itself at the deadline. The message says what was under way."""


MOST_RELAYED = 2000  # lines; a notebook keeps them all
_GRACE_SECONDS = 15  # the payload keeps the deadline itself, unless it is the one that hangs


def payload_sha256() -> str:
    return code_sha256(Path(payload.__file__).parent)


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


def payload_command(environment: Environment, run: Path, task: str, *options: str) -> list[str]:
    return activated(
        environment, [python_of(environment), "-m", "nbkit_payload", task, str(run), *options], run
    )


def run_logged(command: Sequence[str], run: RunFolder, *, log: str, timeout: float) -> Outcome:
    """In the folder of the staged payload, whose news is shown while all else goes to the log."""
    stage(run.payload)
    with log_to(run.log(log)) as write:

        def hear(line: str) -> None:
            if not relay_progress(line):
                write(line)

        env = without_secrets(os.environ)
        return run_child(command, timeout=timeout + _GRACE_SECONDS, env=env, cwd=run.payload, on_line=hear)


@contextmanager
def relaying_script(run: RunFolder) -> Iterator[None]:
    """Shows what the user's script prints, which reaches this machine only through its log."""
    log, is_over, redactor = Tail(run.path / "script/logs/training.log"), threading.Event(), Redactor()

    def lines() -> Iterator[str]:
        while not is_over.wait(0.2):
            yield from log.more().splitlines()
        yield from log.more().splitlines()

    def relay() -> None:
        for number, line in enumerate(lines()):
            if number == MOST_RELAYED:
                say("The rest of the output is in script/logs/training.log")
                break
            say(redactor.text(line[:1000]))

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def relay_progress(line: str) -> bool:
    if is_news := line.startswith(PROGRESS_MARK):
        say(f"  {line.removeprefix(PROGRESS_MARK)}")
    return is_news
