"""Requirements files, `pip freeze`, and the `pip:` section of a conda file."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.markers import Marker

from nbkit.model.finding import Check, Finding
from nbkit.model.stack import Channel, Origin, Package
from nbkit.model.versions import overlap
from nbkit.readers.packages import constrained
from nbkit.readers.pip_line import PipLine, Wanted, parse_line
from nbkit.readers.source import Source

FORMAT = "https://pip.pypa.io/en/stable/reference/requirements-file-format/"
MISSING_INCLUDE = Check("missing-include", source=FORMAT)
NOT_PIP_SYNTAX = Check("not-pip-syntax", source=FORMAT)
MOST_INCLUDES = 100
_PYTHONS = ("2.7", *(f"3.{minor}" for minor in range(5, 20)))


class Requirements:
    """Gathers requirements for a Linux machine, following includes."""

    def __init__(self, arch: str, python: str = "") -> None:
        self.channels: list[Channel] = []
        self.lines: list[str] = []  # the same requirements, as pip would accept them
        self._packages: list[Package] = []
        self._constraints: list[Package] = []
        self._missing: list[Finding] = []
        self._mended: list[Origin] = []
        self._followed: set[Path] = set()
        linux = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
        self._machines = [
            {**linux, "platform_machine": arch, "python_version": minor, "python_full_version": f"{minor}.99"}
            for minor in _PYTHONS
            if overlap(python, f"=={minor}.*")
        ]

    @property
    def packages(self) -> list[Package]:
        wanted = {package.name for package in self._packages}
        return [*self._packages, *(package for package in self._constraints if package.name in wanted)]

    @property
    def remarks(self) -> list[Finding]:
        if not self._mended:
            return self._missing
        mended = NOT_PIP_SYNTAX.warned(
            "pip would refuse or misread part of this file; it was read as it seems to be meant.",
            evidence="\n".join(map(str, self._mended[:5])),
            fix="Give each requirement (name==version) and each index option a line of its own.",
        )
        return [*self._missing, mended]

    def add(self, source: Source, lines: Iterable[tuple[int, str]], as_constraints: bool = False) -> None:
        self._followed.add(source.path.resolve())
        for number, text in lines:
            try:
                line = parse_line(text)
                self._take(line, source.origin(number, text.split(" --hash")[0]), as_constraints)
            except (ValueError, KeyError) as error:
                raise source.error(number, str(error)) from None
            for name in line.includes:
                self._follow(name, source, number, as_constraints)
            for name in line.constraints:
                self._follow(name, source, number, as_constraints=True)

    def _take(self, line: PipLine, origin: Origin, as_constraints: bool) -> None:
        packages = filter(None, (self._package(wanted, origin) for wanted in line.wanted))
        (self._constraints if as_constraints else self._packages).extend(packages)
        self.channels += [Channel(address, "pip", origin) for address in line.indexes]
        if not as_constraints:
            self.lines += [*line.options, *(wanted.text for wanted in line.wanted)]
        if line.pip_would_refuse:
            self._mended.append(origin)

    def _package(self, wanted: Wanted, origin: Origin) -> Package | None:
        requirement = wanted.requirement
        outcomes = self._outcomes(requirement.marker)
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

    def _outcomes(self, marker: Marker | None) -> set[bool]:
        return {marker.evaluate(machine) for machine in self._machines} if marker else {True}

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
                    f"{name} is included but is not here, so what it asks for was not judged.",
                    evidence=str(source.origin(number)),
                    fix=f"Put that file beside {source.path.name}.",
                )
            )
        elif path.resolve() not in self._followed:
            if len(self._followed) > MOST_INCLUDES:
                raise source.error(number, f"more includes than the limit of {MOST_INCLUDES}")
            included = Source.read(path)
            self.add(included, logical_lines(included), as_constraints)


def logical_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Lines without their comments, joined where one ends in a backslash."""
    parts: list[str] = []
    for number, line in enumerate((*source.lines, ""), 1):
        text = re.sub(r"(^|\s)#.*", "", line).strip()
        parts.append(text.removesuffix("\\").strip())
        if not text.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield number - len(parts) + 1, whole
            parts = []
