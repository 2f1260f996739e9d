"""Shows what the payload, and the user's script, have to say meanwhile."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from nbkit.payload.files import Tail
from nbkit.payload.watchdog import PROGRESS_MARK
from nbkit.store.run_folder import RunFolder
from nbkit.store.secrets import Redactor
from nbkit.system.progress import say

MOST_RELAYED = 2000  # lines; a notebook keeps them all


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
