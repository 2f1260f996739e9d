"""Runs a launcher outside of the container that the payload is in, where Slurm's commands are.

The job script carries out whatever is written to a file descriptor that it leaves open.
"""

import os
import shlex
from pathlib import Path
from typing import List

DESCRIPTOR = 9
LISTENER = f"""{DESCRIPTOR}> >(while IFS= read -r -d '' order; do bash -c "$order" </dev/null & done)"""


def start_outside(command: List[str], run: Path) -> List[str]:
    """Gives a command to run inside, which ends when and as that one does."""
    status, log = run / "launcher.exit", run / "logs/training.log"
    order = f"{quoted(*command)} >>{quoted(log)} 2>&1; echo $? >{quoted(status)}"
    os.write(DESCRIPTOR, os.fsencode(order) + b"\0")
    return ["sh", "-c", 'until [ -s "$0" ]; do sleep 0.2; done; exit "$(cat "$0")"', str(status)]


def quoted(*words: object) -> str:
    return " ".join(shlex.quote(str(word)) for word in words)
