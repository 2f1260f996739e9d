"""Works out how a run would be repeated. Nothing of it is started until `start_repeat`."""

import platform
import shlex
import uuid
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from nbkit.environments.catalogue import runnable_stack
from nbkit.environments.mirrors import at_mirror
from nbkit.model.errors import InputError
from nbkit.model.inventory import Artifact
from nbkit.model.node import Target
from nbkit.model.platforms import conda_platform
from nbkit.model.run import RunRecord
from nbkit.payload.determinism import FIXED, affects_results
from nbkit.rules.components import components_of
from nbkit.rules.wording import count, listing
from nbkit.steps.lock import Lock, lock_of_run
from nbkit.steps.opening import prepare_run, start_run
from nbkit.store.checksums import file_sha256
from nbkit.store.files import write_atomically
from nbkit.store.run_folder import RunFolder
from nbkit.store.settings import settings
from nbkit.system.progress import size_text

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
    for file, kind in ((earlier.script, "script"), (earlier.notebook, "notebook")):
        if file and file_sha256(original.path / kind / file.name) != file.sha256:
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
    folder = start_run(repeat.run, out, own_files_in=repeat.original)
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


def disclosure(repeat: Repeat) -> Iterator[str]:
    """All that the other run's record would have this machine fetch or execute, read back from its lock."""
    run, stack = repeat.run, repeat.run.stack
    if recipe := stack.recipe:
        recorded = run.baseline.inventory.artifacts if run.baseline and run.baseline.inventory else ()
        sizes = {each.url: each.size for each in recorded}
        components = {each.package.name for each in components_of(stack).values()}
        yield "It would install, in a new folder of nbkit's cache:"
        yield from (f"  {spec} and pip, solved from conda-forge" for spec in recipe.conda)
        for source, group in groupby(sorted(recipe.locked, key=_source), _source):
            artifacts = list(group)
            size = sum(sizes.get(each.url, 0) for each in artifacts)
            yield f"  {count(len(artifacts), 'package')}{f' ({size_text(size)})' * bool(size)} {source}"
            artifacts.sort(key=lambda each: each.name not in components)
            yield "    " + listing((f"{each.name} {each.version}" for each in artifacts), most=10)
    yield "It would run:"
    if recipe:
        yield "  those packages' install and activation scripts, and the builds of any that come as source"
        yield from (f"  on activation: {line}" for line in recipe.activate.splitlines())
    for kind, part in (
        ("modules", " ".join(stack.modules)),
        ("image", stack.container),
        ("venv", stack.venv),
    ):
        yield from [f"  this site's {kind} {part}, which cannot be rebuilt"] * bool(part)
    request, where = run.request, {"here": "here", "allocation": "in this job", "queue": "in a Slurm job"}
    ranks = count(request.ranks_per_node * request.nodes, "rank")
    yield f"  nbkit's own training pass on {ranks}, {where[run.placement]}"
    if run.placement != "here" and (launcher := settings().launcher):
        yield f"  the launcher of the settings: {launcher}"
    for file, kind in ((run.script, "script"), (run.notebook, "notebook")):
        if file:
            command = shlex.join([str(repeat.original.path / kind / file.name), *file.arguments])
            yield f"  THAT RUN'S OWN CODE: {command}, which may import from {Path(file.path).parent}"
    yield from (f"  with the parameter {name} = {value!r}" for name, value in request.parameters.items())
    yield from (f"  with the variable {name}={value!r}" for name, value in stack.variables.items())


def _source(artifact: Artifact) -> str:
    url, checked = at_mirror(artifact).url, "" if artifact.has_hash else ", with NO HASH to check"
    if artifact.manager == "conda":
        return f"from {url.rsplit('/', 2)[0]}{checked}"
    if artifact.has_hash:  # a host has many folders for its files, and a disk usually one
        url = url.rpartition("/")[0] if url.startswith("file:") else "/".join(url.split("/")[:3])
    return f"by pip from {url or 'its index'}{checked}"
