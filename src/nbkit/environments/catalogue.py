"""Finds the stack that a user names, or the one that they would want."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from nbkit.model.errors import InputError
from nbkit.model.platforms import conda_platform
from nbkit.model.stack import Stack
from nbkit.readers.installed import is_environment, read_installed
from nbkit.readers.stacks import read_stack
from nbkit.rules.components import FRAMEWORKS, components_of
from nbkit.store.places import bundled


def named_stacks() -> dict[str, Path]:
    """Those of ./envs come first, and hide bundled ones of the same name."""
    named: dict[str, Path] = {}
    for folder in (Path("envs"), bundled("envs")):
        for path in _stack_files(folder):
            named.setdefault(path.stem, path)
    return named


def find_stack(name: str) -> Path:
    named = named_stacks()
    path = Path(os.path.expanduser(name))
    # A folder that only shares a stack's name, such as an earlier `--out`, is not what was meant.
    if name and os.path.exists(path) and not (name in named and path.is_dir() and not is_environment(path)):
        return path
    if found := named.get(name.removesuffix(".yml").removesuffix(".yaml")):
        return found
    close = get_close_matches(name, named, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the named stacks are {', '.join(named)}"
    raise InputError(f"no stack, file or folder is called {name!r}; {hint}")


def choose_stack(name: str | None, arch: str) -> Stack:
    return _default_stack(arch) if name is None else read_stack(find_stack(name), arch)


def _default_stack(arch: str) -> Stack:
    """The active environment if it holds a framework, else the first bundled stack that suits."""
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if active and is_environment(Path(active)):
        stack = read_installed(Path(active))
        if components_of(stack).keys() & set(FRAMEWORKS):
            return stack
    for path in _stack_files(bundled("envs")):
        stack = read_stack(named_stacks()[path.stem], arch)
        if not stack.platforms or conda_platform(arch) in stack.platforms:
            return stack
    raise InputError(f"no bundled stack suits this {arch} node; name a conda file or an environment's folder")


def _stack_files(folder: Path) -> Iterator[Path]:
    yield from sorted([*folder.glob("*.yml"), *folder.glob("*.yaml")])
