"""Starts a run, or joins the one that a folder already holds."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from nbkit import __version__
from nbkit.environments.catalogue import find_stack, runnable_stack
from nbkit.model.errors import InputError
from nbkit.model.node import Target
from nbkit.model.run import Request, RunRecord
from nbkit.steps.target import described_node
from nbkit.store.run_folder import RunFolder


def start_run(stack: str | None, options: Mapping[str, Any], target: Target, out: Path | None) -> RunFolder:
    """Bad input is refused before anything is written."""
    request = Request(**_given(options))
    chosen, described = runnable_stack(stack), described_node(target)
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
