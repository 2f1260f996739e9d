"""Works out how a run would be repeated. Nothing of it is started until `start_repeat`."""

import platform
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from nbkit.environments.catalogue import runnable_stack
from nbkit.model.errors import InputError
from nbkit.model.node import Target
from nbkit.model.platforms import conda_platform
from nbkit.model.run import RunRecord
from nbkit.payload.determinism import FIXED, affects_results
from nbkit.steps.lock import Lock, lock_of_run
from nbkit.steps.opening import prepare_run, start_run
from nbkit.store.checksums import file_sha256
from nbkit.store.files import write_atomically
from nbkit.store.run_folder import RunFolder

STACK_FILE = "stack-lock.yml"
_REPEATED = ("ranks", "gpus", "nodes", "engine", "size", "inject", "seed", "timeout")


class Repeat(Struct, frozen=True):
    original: RunFolder
    run: RunRecord
    stack_text: str


def prepare_repeat(original: RunFolder, scratch: Path, options: Mapping[str, Any]) -> Repeat:
    """Queues, accounts and paths belong to the other site, so those come from `options` and the settings."""
    earlier = original.load()
    lock = lock_of_run(earlier)
    if lock.platform != conda_platform(platform.machine()):
        raise InputError(f"that run's packages are for {lock.platform}; repeat it on such a machine")
    for kind, file in earlier.own_files.items():
        if file_sha256(original.path / kind / file.name) != file.sha256:
            raise InputError(f"{original.path / kind / file.name} is no longer the file that was run")
    inherited = {
        name: value
        for name, value in (earlier.ranks[0].settings if earlier.ranks else {}).items()
        if affects_results(name) and FIXED.get(name) != value
    }
    text = _stack_text(replace(lock, stack=replace(lock.stack, variables=lock.stack.variables | inherited)))
    write_atomically(scratch / STACK_FILE, text)
    asked = {name: getattr(earlier.request, name) for name in _REPEATED} | earlier.shape
    own = {name: getattr(earlier.request, name) for name in ("script", "notebook", "parameters")}
    run = prepare_run(
        str(scratch / STACK_FILE), {**asked, "force": True, **options}, Target(), is_usual=False
    )
    run = replace(
        run,
        request=replace(run.request, **own),
        script=earlier.script and replace(earlier.script, cwd=str(Path.cwd())),
        notebook=earlier.notebook and replace(earlier.notebook, cwd=str(Path.cwd())),
        skips_proofs=earlier.skips_proofs,
        baseline=replace(earlier, baseline=None),
        is_repeat=True,
    )
    return Repeat(original, run, text)


def start_repeat(repeat: Repeat, out: Path | None) -> RunFolder:
    copies = {kind: repeat.original.path / kind / file.name for kind, file in repeat.run.own_files.items()}
    folder = start_run(repeat.run, out, **{kind: copy.read_bytes() for kind, copy in copies.items()})
    write_atomically(folder.path / STACK_FILE, repeat.stack_text)
    folder.note(stack=runnable_stack(folder.path / STACK_FILE))
    return folder


def _stack_text(lock: Lock) -> str:
    stack = lock.stack
    if stack.format != "provided":
        return replace(lock, recipe=replace(lock.recipe, place=uuid.uuid4().hex)).text
    parts = {"modules": list(stack.modules), "container": stack.container, "venv": stack.venv}
    file = {"name": stack.name, "x-nbkit": {key: part for key, part in parts.items() if part}}
    return yaml.safe_dump(msgspec.to_builtins({**file, "variables": stack.variables}), sort_keys=False)
