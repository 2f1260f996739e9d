"""Looks at this machine from a child process, so that a hung driver cannot hang nbkit."""

import sys
import tempfile
from pathlib import Path

import msgspec

from nbkit.model.errors import InputError
from nbkit.model.node import Node
from nbkit.store.journal import read_journal
from nbkit.store.places import cache_folder
from nbkit.system.child import run_child

PATIENCE_SECONDS = 30  # without persistence mode, NVML takes seconds to wake each GPU


def probe_node(patience: float = PATIENCE_SECONDS) -> Node:
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "node.jsonl")
        command = [sys.executable, "-m", "nbkit.payload", "node", str(journal), f"--disk={cache_folder()}"]
        outcome = run_child(command, timeout=patience, cwd=Path(folder))
        facts = read_journal(journal)
    cause = outcome.tail.rpartition("\n")[2] or f"exit code {outcome.exit_code}"
    if outcome.timed_out:
        cause = f"no answer within {patience:g} s"
    if "arch" not in facts:
        raise InputError(f"cannot examine this machine ({cause}); off Linux, describe the node with --target")
    if "gpus" not in facts:
        facts.setdefault("driver_error", cause)
    return msgspec.convert(facts, Node)
