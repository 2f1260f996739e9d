"""Starts a run, or joins the one that a folder already holds."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from nbkit import __version__
from nbkit.environments.catalogue import default_stack, find_stack, runnable_stack
from nbkit.launch.node_probe import probe_node
from nbkit.model.errors import InputError
from nbkit.model.node import Node, Target
from nbkit.model.run import Request, RunRecord
from nbkit.steps.target import described_node
from nbkit.store.run_folder import RunFolder


def start_run(stack: str | None, options: Mapping[str, Any], target: Target, out: Path | None) -> RunFolder:
    """Bad input is refused before anything is written."""
    request = Request(**_given(options))
    described = described_node(target)

    def node_to_suit() -> Node:
        """It is installed here, whatever the target's CPU."""
        node = Node() if request.gpus == 0 else described or probe_node()
        return replace(node, arch=None)

    chosen = runnable_stack(default_stack(node_to_suit) if stack is None else stack)
    folder = RunFolder.create(out, chosen.name)
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    folder.save(RunRecord(__version__, started, request, chosen, target, described))
    return folder


def join_run(folder: RunFolder, stack: str | None, options: Mapping[str, Any], target: str | None) -> None:
    """Whatever is asked for now must be what that run was started with."""
    run = folder.load()
    differing = [name for name, value in _given(options).items() if getattr(run.request, name) != value]
    if stack not in (None, run.stack.path) and os.path.realpath(find_stack(str(stack))) != os.path.realpath(
        run.stack.path
    ):
        differing.append("stack")
    if target not in (None, run.target.target):
        differing.append("target")
    if differing:
        raise InputError(f"{folder.path} holds a run with another value of {differing[0]}; give a new `out`")


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
