"""Reads requirements files, `pip freeze` output, and the `pip:` section of a conda file."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from packaging.markers import Marker

from nbkit.model.finding import Check, Finding, Origin
from nbkit.model.stack import Channel, Download, Package, Recipe, Stack
from nbkit.model.versions import overlap
from nbkit.readers.source import Source, without_comment, without_surroundings
from nbkit.readers.stacks.packages import constrained
from nbkit.readers.stacks.pip_line import PipLine, Wanted, parse_line

FORMAT = "https://pip.pypa.io/en/stable/reference/requirements-file-format/"
MISSING_INCLUDE = Check(
    "missing-include", "A requirements file includes a file that is missing.", source=FORMAT
)
NOT_PIP_SYNTAX = Check(
    "not-pip-syntax", "pip would reject or misread a line, although its intent is clear.", source=FORMAT
)
MAX_INCLUDES = 100
_CHECKSUM = re.compile(r"--hash=|[#&](sha\d+|md5)=")
_TITLE = re.compile(r"(?!-|\S+ +\d[\w.+]*$)[^=<>@;]*\s[^=<>@;]*$|\S+\.(txt|in):?$")
# A constraint on one of these packages also applies when only a package that needs it is listed.
_NEEDED_BY = {
    "numpy": re.compile(r"tensorflow(-cpu|-gpu)?|jax(lib)?|mxnet.*|cntk.*|torchvision|scipy|pandas"),
    "protobuf": re.compile(r"tensorflow(-cpu|-gpu)?"),
}
_PYTHONS = ("2.7", *(f"3.{minor}" for minor in range(5, 20)))


def read(source: Source, arch: str) -> list[Stack]:
    pip = Requirements(arch)
    pip.add(source, _below_title(source))
    details = dict(channels=tuple(pip.channels), downloads=tuple(pip.downloads), remarks=tuple(pip.remarks))
    recipe = Recipe(pip=tuple(pip.lines), uses_uv=True)
    return [source.stack("requirements", pip.packages, "", recipe=recipe, **details)]


def _below_title(source: Source) -> list[tuple[int, str]]:
    """The lines to parse, without up to three lines of prose above the pins."""
    lines = list(logical_lines(source))
    title = list(takewhile(lambda line: _TITLE.match(line[1]), lines[:3]))
    has_pins = any(re.match(r"[\w.\[\],-]+\s*[=<>~]=", text) for _, text in lines[len(title) :])
    return lines[len(title) :] if has_pins else lines


@cache
def linux_machines(arch: str, python: str = "") -> list[dict[str, str]]:
    """The values for markers, for each version of Python that the spec allows."""
    linux = {
        "sys_platform": "linux",
        "platform_system": "Linux",
        "os_name": "posix",
        "platform_machine": arch,
    }
    return [
        {**linux, "python_version": minor, "python_full_version": f"{minor}.99"}
        for minor in _PYTHONS
        if overlap(python, f"=={minor}.*")
    ]


class Requirements:
    """Gathers requirements for a Linux machine, following includes."""

    def __init__(self, arch: str, python: str = "") -> None:
        self.channels: list[Channel] = []
        self.downloads: list[Download] = []
        self.lines: list[str] = []  # the same requirements, as pip would accept them
        self._packages: list[Package] = []
        self._constraints: list[Package] = []
        self._missing: list[Finding] = []
        self._corrected: list[Origin] = []
        self._followed: set[tuple[Path, bool]] = set()  # (file, whether it was read as constraints)
        self._arch, self._python = arch, python

    @property
    def packages(self) -> list[Package]:
        wanted = {package.name for package in self._packages}
        wanted |= {name for name, users in _NEEDED_BY.items() if any(map(users.fullmatch, wanted))}
        return [*self._packages, *(package for package in self._constraints if package.name in wanted)]

    @property
    def remarks(self) -> list[Finding]:
        if not self._corrected:
            return self._missing
        warning = NOT_PIP_SYNTAX.warned(
            "pip would reject or misread part of this file; nbkit used its most likely meaning.",
            evidence="\n".join(map(str, self._corrected[:5])),
            fix="Put each requirement (name==version) and each index option on its own line.",
        )
        return [*self._missing, warning]

    def add(self, source: Source, lines: Iterable[tuple[int, str]], as_constraints: bool = False) -> None:
        self._followed.add((source.path.resolve(), as_constraints))
        for number, text in lines:
            try:
                line = parse_line(text)
                self._add_line(line, source.origin(number, text.split(" --hash")[0]), as_constraints)
            except (ValueError, KeyError) as error:
                raise source.error(number, str(error)) from None
            for name in line.includes:  # pip installs these even if a constraints file includes them
                self._follow(name, source, number, as_constraints=False)
            for name in line.constraints:
                self._follow(name, source, number, as_constraints=True)

    def add_one(self, source: Source, number: int, text: str, index: str, hashes: Sequence[str]) -> None:
        """Add a line whose package may come from an index of its own, and whose files may have hashes."""
        known = len(self._packages)
        if not all(re.fullmatch(r"\w+:\w+", each) for each in hashes) or re.search(r"\s", index):
            raise source.error(number, "a hash or an index's address is damaged")
        self.add(source, [(number, text)])
        for package in self._packages[known : known + 1]:
            self.lines[-1] += "".join(f" --hash={each}" for each in hashes)
            if hashes and package.url:
                self.downloads.pop()
            if index and not package.url:
                self.lines.append(f"--uv-index {package.name} {index}")
                self.channels.append(Channel(index, "pip", package.origin, package.name))

    def _add_line(self, line: PipLine, origin: Origin, as_constraints: bool) -> None:
        packages = filter(None, (self._package(wanted, origin) for wanted in line.wanted))
        (self._constraints if as_constraints else self._packages).extend(packages)
        self.channels += [Channel(address, "pip", origin) for address in line.indexes]
        self.downloads += [
            Download(each.url, origin) for each in line.wanted if each.url and not _CHECKSUM.search(each.text)
        ]
        if not as_constraints:
            self.lines += [*line.options, *(wanted.text for wanted in line.wanted)]
        if line.pip_would_refuse:
            self._corrected.append(origin)

    def _package(self, wanted: Wanted, origin: Origin) -> Package | None:
        requirement = wanted.requirement
        outcomes = self._marker_outcomes(requirement.marker)
        if True not in outcomes:
            return None
        return constrained(
            requirement.name,
            str(requirement.specifier),
            "pip",
            origin,
            url=wanted.url,
            extras=tuple(sorted(requirement.extras)),
            conditional=False in outcomes,
        )

    def _marker_outcomes(self, marker: Marker | None) -> set[bool]:
        return set(map(marker.evaluate, linux_machines(self._arch, self._python))) if marker else {True}

    def _follow(self, name: str, source: Source, number: int, as_constraints: bool) -> None:
        path = (source.path.parent / re.sub("^file:(//)?", "", name)).absolute()
        found = os.path.isfile(path)
        if as_constraints or not found:
            self.lines.append(
                shlex.join(["-c" if as_constraints else "-r", name if "://" in name else str(path)])
            )
        if not found:
            self._missing.append(
                MISSING_INCLUDE.unknown(
                    f"{name} is included but was not found, so its requirements were not checked.",
                    evidence=str(source.origin(number)),
                    fix=f"Put that file beside {source.path.name}.",
                )
            )
        elif (path.resolve(), as_constraints) not in self._followed:
            if len(self._followed) > MAX_INCLUDES:
                raise source.error(number, f"more includes than the limit of {MAX_INCLUDES}")
            included = without_surroundings(Source.read(path))
            self.add(included, logical_lines(included), as_constraints)


def logical_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Lines without their comments, joined where one ends in a backslash."""
    parts: list[str] = []
    for number, line in enumerate((*source.lines, ""), 1):
        text = without_comment(line).strip()
        parts.append(text.removesuffix("\\").strip())
        if not text.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield number - len(parts) + 1, whole
            parts = []
