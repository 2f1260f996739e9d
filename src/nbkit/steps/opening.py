"""Starts a run, or joins the one that a folder already holds."""

import os
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from nbkit import __version__
from nbkit.environments.catalogue import default_stack, find_stack, runnable_stack
from nbkit.environments.provide import foreseen
from nbkit.launch.cluster import script_for
from nbkit.launch.node_probe import probe_node
from nbkit.launch.placement import allocated_nodes, place
from nbkit.model.errors import InputError
from nbkit.model.node import Node, Target
from nbkit.model.request import Request
from nbkit.model.run import RunRecord
from nbkit.steps.target import described_node
from nbkit.store.run_folder import RunFolder, folder_name
from nbkit.store.settings import settings

_FOR_THE_QUEUE = ("partition", "account", "walltime", "sbatch")


def prepare_run(stack: str | None, options: Mapping[str, Any], target: Target) -> RunRecord:
    """Bad input is refused here, before anything is written."""
    given, defaults = _given(options), _given(msgspec.to_builtins(settings().defaults))
    defaults.pop("stack", None)
    usual_target = defaults.pop("target", None)
    target = replace(target, target=target.target or usual_target)
    request = Request(**defaults | _share_of_allocation(given) | given)
    described, here = described_node(target), cache(probe_node)
    placement = place(request, any(name in given for name in _FOR_THE_QUEUE), lambda: len(here().gpus or ()))
    if request.detach and placement != "queue":
        raise InputError("detach submits a job, and there is no sbatch here")

    def node_to_suit() -> Node:
        """It is installed here, whatever the target's CPU."""
        is_unseen = request.gpus == 0 or (placement == "queue" and not described)
        return Node() if is_unseen else replace(described or here(), arch=None)

    wants_gpus = bool(request.gpus) and placement == "queue"
    chosen = runnable_stack(default_stack(node_to_suit, wants_gpus) if stack is None else stack)
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    return RunRecord(__version__, started, request, chosen, target, described, placement=placement)


def _share_of_allocation(given: Mapping[str, Any]) -> dict[str, Any]:
    """In a batch job, as many of its nodes as the ranks asked for spread over evenly."""
    nodes, ranks, gpus = allocated_nodes(), given.get("ranks"), given.get("gpus")
    if not nodes or given.get("detach"):
        return {}
    if type(ranks) is not int:
        return {"nodes": nodes}
    fitting = (each for each in range(nodes, 0, -1) if ranks % each == 0 and gpus in (None, 0, ranks // each))
    return {"nodes": next(fitting, nodes)}


def start_run(run: RunRecord, out: Path | None) -> RunFolder:
    if run.placement != "here" and not str((out or Path()).resolve()).isprintable():
        raise InputError("a job cannot use a folder with a line break or control character in its path")
    folder = RunFolder.create(out, run.stack.name)
    folder.save(run)
    return folder


def preview_script(run: RunRecord, out: Path | None) -> str:
    """What would be submitted, even where this request could do without a job."""
    folder = out or Path("nbkit-runs", f"DATE-{folder_name(run.stack.name)}")
    queued = replace(run, placement="queue") if run.placement == "here" else run
    return script_for(queued, foreseen(run.stack, Node(), run.target_node), folder.resolve())


def join_run(folder: RunFolder, stack: str | None, options: Mapping[str, Any], target: str | None) -> None:
    """Whatever is asked for now must be what that run was started with."""
    run = folder.load_notes()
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
    """papermill and TOML make numbers of `30` and of an account called `1234`."""
    given = {name: value for name, value in options.items() if value is not None}
    return given | {
        name: str(given[name]) for name in _FOR_THE_QUEUE if type(given.get(name)) in (int, float)
    }
