"""Starts ranks with mpiexec.gforker, the only MPICH launcher that does not listen on a port.

gforker passes on fewer than 200 environment variables, drops all output after the first non-ASCII byte, and
makes ranks dump core when another rank fails. This module wraps each rank to avoid these problems: it
restores the variables, writes output directly, and ignores gforker's signals. It also lets gforker exit
promptly.
"""

import json
import os
import signal
import sys
import time
from tempfile import TemporaryFile
from typing import List

_THIS_MODULE = [sys.executable, "-m", f"{__package__}.gforker"]
# The variables that Python needs to start, and that nbkit needs to find and end the process.
_KEPT_PREFIXES = ("LD_", "PYTHON", "LANG", "LC_", "NBKIT_FAMILY_")


def gforker_command(launcher: str, size: str, rank: List[str]) -> List[str]:
    return [*_THIS_MODULE, "launch", launcher, size, *rank]


def _launch(launcher: str, size: str, *rank: str) -> None:
    with TemporaryFile("w") as file:
        json.dump(dict(os.environ), file)
        variables, output = os.dup(file.fileno()), os.dup(sys.stdout.fileno())
    for descriptor in (variables, output):
        os.set_inheritable(descriptor, True)
    kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_PREFIXES)}
    os.execve(
        launcher, [launcher, "-n", size, *_THIS_MODULE, "rank", str(variables), str(output), *rank], kept
    )


def _become_rank(variables: int, output: int, rank: List[str]) -> None:
    saved = json.loads(os.pread(variables, os.fstat(variables).st_size, 0))  # pread: ranks share the offset
    for number in (signal.SIGINT, signal.SIGQUIT):  # nbkit ends the ranks itself, and records their stacks
        signal.signal(number, signal.SIG_IGN)
    _keep_pipes_open_until_reaped()
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    for descriptor in (variables, output):
        os.close(descriptor)
    os.execve(rank[0], rank, {**saved, **os.environ})


def _keep_pipes_open_until_reaped() -> None:
    """Leave a process that holds this rank's output pipes until gforker has the rank's exit code.

    If the last pipe closes a moment before that, gforker spins for up to two seconds.
    """
    rank, child = os.getpid(), os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        if not os.fork():  # the second fork matters, since a rank kills its descendants before it exits
            while os.path.exists(f"/proc/{rank}"):
                time.sleep(0.02)
    finally:
        os._exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "launch":
        _launch(*sys.argv[2:])
    else:
        _become_rank(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
