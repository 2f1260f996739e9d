"""A stack: the software that is wanted or installed."""

from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from nbkit.model.finding import Finding

Manager = Literal["conda", "pip", "system"]


class Origin(Struct, frozen=True):
    """Where something was read."""

    file: str
    line: int | None
    text: str

    @property
    def place(self) -> str:
        name = PurePath(self.file).name
        return f"{name}:{self.line}" if self.line else name

    def __str__(self) -> str:
        return f"{self.place}  {self.text}"


class Package(Struct, frozen=True, omit_defaults=True):
    name: str
    manager: Manager
    origin: Origin
    spec: str = ""  # see `versions`
    version: str | None = None  # the release or series pinned, as written
    build: str = ""  # a conda build string, or what follows the release: `cu118`, `1+cuda11.2`
    channel: str = ""
    url: str = ""
    extras: tuple[str, ...] = ()
    conditional: bool = False  # installed only under a condition that the file does not settle


class Channel(Struct, frozen=True):
    """A conda channel, or a pip index or page of links."""

    address: str
    manager: Manager
    origin: Origin


class Recipe(Struct, frozen=True, omit_defaults=True):
    """What it takes to install a stack."""

    channels: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()  # the lines of a requirements file, with includes written out


class Stack(Struct, frozen=True, omit_defaults=True):
    name: str
    path: str
    format: str
    packages: tuple[Package, ...]
    title: str = ""
    channels: tuple[Channel, ...] = ()
    platforms: tuple[str, ...] = ()  # those it says it is for, in conda's spelling: `linux-64`
    variables: dict[str, str] = {}
    recipe: Recipe | None = None
    remarks: tuple[Finding, ...] = ()  # what the reader could not follow, or read against the rules


class Component(Struct, frozen=True):
    """A part of a stack that the rules know: python, tensorflow, cuda, ..."""

    name: str
    version: str | None
    spec: str
    package: Package
