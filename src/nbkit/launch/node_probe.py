"""Examines this machine from a child process, so that a hung driver cannot hang nbkit."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec

from nbkit.model.errors import InputError
from nbkit.model.node import Node
from nbkit.payload.journal import read_journal
from nbkit.payload.plan import NVML_TIMEOUT_SECONDS
from nbkit.store.places import cache_folder
from nbkit.system.child import Outcome, outcome_of, started_as_group


def probe_node(timeout: float = NVML_TIMEOUT_SECONDS) -> Node:
    with probing_node(timeout) as node:
        return node()


@contextmanager
def probing_node(timeout: float = NVML_TIMEOUT_SECONDS) -> Iterator[Callable[[], Node]]:
    """Start the probe, and yield a function that waits for its result."""
    if sys.platform != "linux":
        raise InputError("only a Linux machine can be examined; describe the node with --target")
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "node.jsonl")
        command = [
            sys.executable,
            "-m",
            "nbkit.payload.probe.node",
            *map(str, (journal, cache_folder(), timeout)),
        ]
        with started_as_group(command, cwd=Path(folder)) as child:
            yield cache(lambda: _node(outcome_of(child, timeout=timeout + 5), journal))


def _node(outcome: Outcome, journal: Path) -> Node:
    facts, cause = read_journal(journal), outcome.tail.rpartition("\n")[2] or f"exit code {outcome.exit_code}"
    if "arch" not in facts:
        raise InputError(f"cannot examine this machine ({cause}); describe the node with --target")
    if "gpus" not in facts:
        facts.setdefault("driver_error", cause)  # the GPU probe crashed or timed out
    return msgspec.convert(facts, Node)
