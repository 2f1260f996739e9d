"""Starts nbkit's own Python processes, and sets up their garbage collection and signal handling."""

import atexit
import gc
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

CLEAN_UP_SECONDS = 30
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def own_python(module: str) -> list[str]:
    """Return a command that runs the module's `main`.

    It avoids `python -m`, which would import files such as `zmq.py` from the current folder.
    """
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path[:] = filter(None, sys.path); import {__name__} as own; own.start({module!r})",
    ]


def start(module: str) -> None:
    """Import the module and run its `main`."""
    # Most objects come from imports and live until the process ends, so collecting them wastes time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    import_module(module).main()


def stop_once_on_signals() -> None:
    """Raise KeyboardInterrupt on Ctrl-C, SIGTERM or a closed terminal. Ignore repeats during clean-up."""
    stopped_at = -math.inf

    def interrupt(number: int, frame: object) -> None:
        nonlocal stopped_at
        if time.monotonic() - stopped_at > CLEAN_UP_SECONDS:
            stopped_at = time.monotonic()
            raise KeyboardInterrupt

    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:  # keep ignoring it, as under nohup
            signal.signal(number, interrupt)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Let the block finish before Ctrl-C or a similar signal takes effect."""
    is_main = threading.current_thread() is threading.main_thread()  # no other thread is interrupted
    handled = [number for number in _STOPPING if is_main and callable(signal.getsignal(number))]
    received: list[int] = []
    handlers = {number: signal.signal(number, lambda each, _: received.append(each)) for number in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
