"""Looks things up in the merged tables. Rules are given one `Knowledge`, and load nothing themselves."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from packaging.utils import canonicalize_name, canonicalize_version

from nbkit.knowledge.projects import packages_holding
from nbkit.knowledge.rows import (
    ComponentRow,
    GpuRating,
    Limit,
    PackagePattern,
    Release,
    Signature,
    Tables,
    Toolkit,
    Wheel,
)
from nbkit.model.errors import InputError
from nbkit.model.stack import Package
from nbkit.model.versions import numbers, overlap, series, spec_of


class PackageMatch(NamedTuple):
    """The component that a package provides."""

    component: str
    row: PackagePattern
    order: int  # the position of `row` among all package patterns
    series: str | None  # the version in the package's name, such as the 8 of `libcudnn8`


class Knowledge:
    def __init__(
        self,
        tables: Tables,
        log_tables: Callable[[], Tables],
        wheels: Sequence[Wheel],
        framework_users: Mapping[str, str],
    ) -> None:
        """`log_tables` is called only when a log is read, because loading the signatures is slow."""
        self.tables, self._log_tables = tables, cache(log_tables)
        # The search for a fix asks the same questions thousands of times.
        self.releases, self.toolkits = cache(self._releases), cache(self._toolkits)
        self.capability_of, self._matches = cache(self._capability_of), cache(self._matches_by_manager)
        self.wheels_of, self.limits_between = cache(self._wheels_of), cache(self._limits_between)
        self.wheels: dict[str, list[Wheel]] = {}  # oldest first
        for wheel in wheels:
            self.wheels.setdefault(wheel.package, []).append(wheel)
        self._framework_users = framework_users
        self.components = _components(tables)
        patterns = [
            *((row.component, row) for row in tables.names),
            *((each.name, row) for each in self.components.values() for row in each.patterns),
        ]
        self._patterns = [(component, row, re.compile(row.pattern, re.ASCII)) for component, row in patterns]

    @property
    def signatures(self) -> tuple[Signature, ...]:
        """All signatures, in order. If several match a line, the first one counts."""
        return self._log_tables().signatures

    @property
    def signature_errors(self) -> list[str]:
        """The error for each site signature that could not be read."""
        return [row.cause for row in self._log_tables().bad_signatures]

    @cached_property
    def frameworks(self) -> list[str]:
        return [row.name for row in self.components.values() if row.kind == "framework"]

    @cached_property
    def node_parts(self) -> set[str]:
        return {row.name for row in self.components.values() if row.kind == "node"}

    @cached_property
    def display_order(self) -> list[str]:
        return list(dict.fromkeys(["python", *self.frameworks, *self.components]))

    def title(self, name: str) -> str:
        """Return the display name, such as `PyTorch` for `pytorch`, or `name` if there is none."""
        return (name in self.components and self.components[name].title) or name

    def followers(self, name: str) -> list[str]:
        """The components that are built for this one, as torchvision is for PyTorch."""
        return [row.name for row in self.components.values() if row.follows == name]

    def framework_needed_by(self, package: str) -> str | None:
        """The pip name of the framework that a package needs, such as `torch` for `accelerate`."""
        return self._framework_users.get(package)

    def suggestions(self, name: str) -> tuple[str, ...]:
        return self.tables.suggestions.get(name, self.components[name].suggestions)

    def match(self, package: Package) -> PackageMatch | None:
        return self._matches(package.name).get(package.manager)

    def blamed_name(self, package: str) -> str:
        """Return the name of the component that a package of any manager provides, or else its own."""
        matches = map(self._matches(package).get, ("pip", "conda", "system"))
        return next((match.component for match in matches if match), canonicalize_name(package))

    def provider_of(self, module: str) -> str:
        """Return the blamed name of the package that this top-level module usually comes from."""
        return self.blamed_name(next(iter(packages_holding(module)), module.strip("_")))

    def _wheels_of(self, package: str, version: str, spec: str) -> list[Wheel]:
        """Return the release that is pinned, or those of a pinned series."""
        rows = self.wheels.get(package, [])
        if re.fullmatch(r"==[\d.]+", spec):
            return [row for row in rows if canonicalize_version(row.version) == canonicalize_version(version)]
        return [
            row
            for row in rows
            if row.version.startswith(f"{series(version)}.") and overlap(spec, spec_of(row.version))
        ]

    def _matches_by_manager(self, name: str) -> dict[str, PackageMatch]:
        """For each manager, the first pattern that matches the name."""
        matches: dict[str, PackageMatch] = {}
        for order, (component, row, pattern) in enumerate(self._patterns):
            if found := pattern.fullmatch(name):
                match = PackageMatch(component, row, order, found.groupdict().get("series"))
                matches = dict.fromkeys(row.managers, match) | matches
        return matches

    def _limits_between(self, component: str, needed: str) -> list[Limit]:
        return [row for row in self.tables.limits if (row.of, row.needs) == (component, needed)]

    def _releases(self, framework: str, spec: str = "") -> list[Release]:
        """Return the framework's release series that match `spec`, oldest first."""
        rows = (row for row in self.tables.releases if row.framework == framework and overlap(spec, row.spec))
        return sorted(rows, key=lambda row: numbers(row.series))

    def _toolkits(self, spec: str = "") -> list[Toolkit]:
        """Return the CUDA toolkits that match `spec`, oldest first."""
        rows = (row for row in self.tables.toolkits if overlap(spec, f"=={row.series}.*"))
        return sorted(rows, key=lambda row: numbers(row.series))

    def _capability_of(self, model: str) -> str | None:
        return next((row.capability for row in self.tables.gpus if _names_gpu(row.pattern, model)), None)

    def rating_of(self, model: str) -> GpuRating | None:
        """Return the data sheet's figures. They do not apply to a slice of a GPU, or to a laptop's."""
        if _names_gpu(r"MIG|GRID|LAPTOP|\d+[QC]", model):
            return None
        return next((row for row in self.tables.ratings if _names_gpu(row.pattern, model)), None)


def _names_gpu(pattern: str, model: str) -> bool:
    words = re.sub(r"(?<=[A-Z]{3})(?=A?\d)|(?<=\d)(?=ADA)|[\W_]+", " ", model.upper())
    return bool(re.search(rf"\b({pattern})\b", words))


def _components(tables: Tables) -> dict[str, ComponentRow]:
    """The declared components, and one for each other package that some row mentions."""
    declared = {row.name: row for row in tables.components}
    frameworks = [row.framework for row in tables.releases]
    mentioned = [
        *frameworks,
        *(name for row in tables.releases for name in row.needs),
        *(name for row in tables.limits for name in (row.of, row.needs)),
        *(row.component for rows in (tables.retired, tables.names) for row in rows),
    ]
    implied = [name for name in dict.fromkeys(mentioned) if name not in declared]
    for owner in declared.values():
        for row in owner.patterns:
            if taken := list(filter(re.compile(row.pattern, re.ASCII).fullmatch, implied)):
                raise InputError(
                    f"a site's table mentions {taken[0]}; write {owner.name}, its component's name"
                )
    return declared | {
        name: ComponentRow(name, kind="framework")
        if name in frameworks
        else ComponentRow(name, is_listed=False)
        for name in implied
    }
