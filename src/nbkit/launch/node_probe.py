"""Looks at this machine from a child process, so that a hung driver cannot hang nbkit."""

import sys
import tempfile
from pathlib import Path

import msgspec

from nbkit.model.errors import InputError
from nbkit.model.node import Node
from nbkit.payload.journal import read_journal
from nbkit.payload.plan import NVML_PATIENCE_SECONDS
from nbkit.store.places import cache_folder
from nbkit.system.child import run_child


def probe_node(patience: float = NVML_PATIENCE_SECONDS) -> Node:
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "node.jsonl")
        options = (f"--disk={cache_folder()}", f"--timeout={patience}")
        command = [sys.executable, "-m", "nbkit.payload", "node", str(journal), *options]
        outcome = run_child(command, timeout=patience + 5, cwd=Path(folder))
        facts = read_journal(journal)
    cause = outcome.tail.rpartition("\n")[2] or f"exit code {outcome.exit_code}"
    if "arch" not in facts:
        raise InputError(f"cannot examine this machine ({cause}); off Linux, describe the node with --target")
    if "gpus" not in facts:
        facts.setdefault("driver_error", cause)  # it crashed
    return msgspec.convert(facts, Node)
