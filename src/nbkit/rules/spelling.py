"""Writes a pin in the syntax of the line that it replaces."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from nbkit.model.stack import Package
from nbkit.model.versions import numbers, series
from nbkit.readers.packages import constrained
from nbkit.rules.wording import NAMES


class Choice(NamedTuple):
    version: str  # empty to leave it open
    exact: bool = False  # else the whole series
    cuda: str | None = None  # the build to ask for

    @property
    def constraint(self) -> str:
        return self.version and f"=={self.version}{'' if self.exact else '.*'}"


def repinned(old: Package, component: str, choice: Choice) -> Package:
    spell = {"pip": _for_pip, "conda": _for_conda, "system": _in_words}[old.manager]
    return spell(old, component, choice)


def _for_pip(old: Package, component: str, choice: Choice) -> Package:
    name, constraint, extras = old.name, choice.constraint, old.extras
    if name == "tensorflow-gpu" and numbers(choice.version) >= (2, 1):
        name = "tensorflow"
    if choice.cuda:
        major, tag = series(choice.cuda, 1), choice.cuda.replace(".", "")
        name = re.sub(r"(-cu|-cuda)\d+(mkl)?", rf"\g<1>{tag if component == 'mxnet' else major}", name)
        name = name.removesuffix("-cu13") if component == "cuda" else name
        extras = tuple(re.sub(r"(?<=cuda)1\d", major, extra) for extra in extras)
        if name.startswith("torch") and choice.exact:
            constraint += f"+cu{tag}"
    text = f"{name}[{','.join(extras)}]{constraint}" if extras else f"{name}{constraint}"
    return constrained(name, constraint, "pip", replace(old.origin, text=text), extras=extras)


def _for_conda(old: Package, component: str, choice: Choice) -> Package:
    name = "cuda-version" if old.name == "cudatoolkit" and numbers(choice.version) >= (12,) else old.name
    # Packagers spell the CUDA in their build strings each in their own way; the toolkit's pin selects it.
    build = "*cuda*" if choice.cuda and component in ("tensorflow", "pytorch", "jax") else ""
    parts = (name, choice.constraint.lstrip("="), build) if build else (name, choice.version)
    origin = replace(old.origin, text="=".join(filter(None, parts)))
    constraint = choice.constraint if build else choice._replace(exact=False).constraint
    return constrained(name, constraint, "conda", origin, build=build, channel=old.channel)


def _in_words(old: Package, component: str, choice: Choice) -> Package:
    build = f"cuda{series(choice.cuda)}" if choice.cuda and component != "cuda" else ""
    text = f"{NAMES[component]} {choice.version}{f'+{build}' if build else ''}"
    return constrained(component, choice.constraint, "system", replace(old.origin, text=text), build=build)
