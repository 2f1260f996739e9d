"""Runs commands as child processes, reads their output, and ends them with their descendants.

The payload starts its own processes. jupyter_client starts kernels, which use `family` for clean-up.
"""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from msgspec import Struct

from nbkit import payload

Child = subprocess.Popen[bytes]
_TAIL_LINES = 40
_MAX_LINE_BYTES = 1 << 16
_POLL_SECONDS = 0.1


class Outcome(Struct, frozen=True):
    exit_code: int | None  # negative for a signal; None when the time ran out
    tail: str

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


def run_child(
    argv: Sequence[str],
    *,
    timeout: float | None = None,
    env: Mapping[str, str] = os.environ,
    cwd: Path | None = None,
    on_line: Callable[[str], None] = lambda line: None,
) -> Outcome:
    """Run a command and pass each output line to `on_line`. Always kill what it leaves running."""
    with started(argv, env=env, cwd=cwd) as child:
        return outcome_of(child, timeout=timeout, on_line=on_line)


def guarded(argv: Sequence[str]) -> list[str]:
    """Wrap a command so that it ends if nbkit is killed. Commands such as pip would not notice."""
    guard = Path(payload.__file__).parent / "supervise/descendants.py"
    return [sys.executable, "-I", "-S", str(guard), str(os.getpid()), *argv]


@contextmanager
def started(
    argv: Sequence[str], *, env: Mapping[str, str] = os.environ, cwd: Path | None = None
) -> Iterator[Child]:
    with family() as mark, _running(argv, {**env, **mark}, cwd) as child:
        yield child


@contextmanager
def started_as_group(argv: Sequence[str], *, cwd: Path | None = None) -> Iterator[Child]:
    """Like `started`, for a command whose descendants stay in its process group.

    It saves the search through all processes, of which a login node has thousands.
    """
    with _running(argv, os.environ, cwd) as child:
        try:
            yield child
        finally:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def _running(argv: Sequence[str], env: Mapping[str, str], cwd: Path | None) -> Iterator[Child]:
    child = subprocess.Popen(
        argv,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C reaches only nbkit, which then ends the child
    )
    try:
        yield child
    finally:
        _kill(_descendants(child))


def outcome_of(
    child: Child, *, timeout: float | None, on_line: Callable[[str], None] = lambda line: None
) -> Outcome:
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    for line in _lines(child, None if timeout is None else time.monotonic() + timeout):
        tail.append(line)
        on_line(line)
    return Outcome(child.poll(), "\n".join(tail))


@contextmanager
def detached(argv: Sequence[str], log: Path) -> Iterator[int]:
    """Start a command that outlives nbkit, and yield its pid. Its stdin is closed when the block ends."""
    with log.open("ab") as output:
        child = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield child.pid
    finally:
        threading.Thread(target=child.communicate, daemon=True).start()  # closes stdin and reaps the child


@contextmanager
def family() -> Iterator[dict[str, str]]:
    """Yield a unique environment variable. When the block ends, kill every process that inherited it.

    MPI launchers give each rank its own process group, and ranks can outlive their launcher. So neither
    process groups nor the process tree can find them all.
    """
    mark = f"NBKIT_FAMILY_{os.urandom(16).hex()}"
    try:
        yield {mark: "1"}
    finally:
        while members := _processes_with(mark):  # repeat, in case one of them was forking
            if not _kill(members):
                break


def _lines(child: Child, deadline: float | None) -> Iterator[str]:
    """Yield output lines until the child exits. Do not wait for EOF: an orphan can keep the pipe open."""
    assert child.stdout
    pending = b""
    with child.stdout as pipe, selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while deadline is None or time.monotonic() < deadline:
            exited = child.poll() is not None
            ready = selector.select(0 if exited else _POLL_SECONDS)
            chunk = os.read(pipe.fileno(), _MAX_LINE_BYTES) if ready else b""
            *lines, pending = (pending + chunk).split(b"\n")
            if len(pending) > _MAX_LINE_BYTES:
                lines, pending = [*lines, pending], b""
            yield from (line.decode(errors="replace") for line in lines)
            if exited and not chunk:
                break
            if ready and not chunk:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
    if pending:
        yield pending.decode(errors="replace")


def _descendants(child: Child) -> list[psutil.Process]:
    """Return the child and its descendants, even those that cleared their environment."""
    if child.poll() is not None:
        return []
    root = psutil.Process(child.pid)
    return [root, *root.children(recursive=True)]


def _processes_with(mark: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if mark in process.environ():
                found.append(process)
    return found


def _kill(processes: list[psutil.Process]) -> bool:
    """Kill the processes, and return whether all exited within 5 s. One stuck in a driver never does."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 5
    while any(map(_is_alive, processes)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
