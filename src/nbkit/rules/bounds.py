"""The limits that the tables put on one component, as they bear on its build."""

import re
from collections.abc import Iterator
from functools import partial
from typing import cast

from msgspec.structs import replace

from nbkit.knowledge.rows import Limit, Part
from nbkit.knowledge.tables import tables
from nbkit.model.stack import Component
from nbkit.model.versions import overlap, within
from nbkit.rules.builds import releases_of
from nbkit.rules.case import Case, toolkits
from nbkit.rules.hints import cuda_named_by
from nbkit.rules.ranges import beyond_the_tables

GPU_LIBRARIES = ("cuda", "cudnn", "nccl")
_DECLARED = "pip will not install it with another"
_WHY = {
    "python": "it has no wheel for another",
    "cudnn": "it loads no other",
    "gcc": "nvcc refuses a later one",
}


def limits_on(case: Case, subject: Component) -> Iterator[Limit]:
    limits = (limit for limit in _limits_of(case, subject) if overlap(subject.spec, limit.versions))
    return filter(None, (_as_applied(case, subject, limit) for limit in limits))


def _limits_of(case: Case, subject: Component) -> Iterator[Limit]:
    """Known breakages, then the bounds that releases and build strings declare."""
    name = cast(Part, subject.name)
    bound, said_by_build = partial(Limit, "", name), "its build string says so"
    yield from (limit for limit in tables().limits if limit.of == name)
    for release in releases_of(name, subject.spec):
        for needs, spec in release.needs.items():
            yield bound(release.spec, needs, spec, _WHY.get(needs, _DECLARED), release.source)
    for row in toolkits(subject.spec) if name == "cuda" else ():
        if row.gcc:
            spec = f"<{int(row.gcc) + 1}"
            yield bound(f"=={row.series}.*", "gcc", spec, _WHY["gcc"], row.source, builds="any")
    build = " ".join(each.package.build for each in case.parts[name])
    if name in case.frameworks and (python := re.search(r"py([23])\.?(\d\d?)", build, re.ASCII)):
        yield bound("", "python", f"=={python[1]}.{python[2]}.*", said_by_build, "", builds="any")
    if name == "jax" and (cudnn := re.search(r"cudnn(\d)(\d)", build, re.ASCII)):
        spec = f">={cudnn[1]}.{cudnn[2]},<{int(cudnn[1]) + 1}"
        yield bound("", "cudnn", spec, said_by_build, "", builds="any")


def is_declared(limit: Limit) -> bool:
    """A bound in a wheel's metadata, which pip enforces. Only known breakages have an id."""
    return not limit.id and limit.needs not in _WHY


def _is_for_wheels(limit: Limit) -> bool:
    """The Pythons that the makers published wheels for."""
    return not limit.id and limit.needs == "python" and limit.builds == "upstream"


def _as_applied(case: Case, subject: Component, limit: Limit) -> Limit | None:
    """The row as it bears on this build: in full, as a warning, or not at all."""
    package, builds = subject.package, case.frameworks.get(subject.name, [])
    if limit.needs in (*GPU_LIBRARIES, "gpu") and any(build.device in ("cpu", "rocm") for build in builds):
        return None
    if limit.cuda and not all(build.cuda and overlap(f"=={build.cuda}", limit.cuda) for build in builds):
        return None
    if limit.needs == "cuda" and subject.name in GPU_LIBRARIES and cuda_named_by(package):
        return None  # a packager's build string outranks the table
    if case.stack.variables.get(f"{subject.name}_WITHOUT_{limit.needs}".upper(), "0") != "0":
        return None
    from_pip = package.manager == "pip" and not package.url and not package.build
    upstream = builds[-1].upstream if builds else from_pip
    if limit.builds != "any" and not (upstream and (limit.builds == "upstream" or package.manager == "pip")):
        unlabelled = _is_for_wheels(limit) and not package.build
        return replace(limit, status="warn", why="its makers build it for no other") if unlabelled else None
    is_beyond = builds and within(subject.spec, beyond_the_tables(subject.name))
    if is_beyond or (_is_for_wheels(limit) and case.is_installed):
        return replace(limit, status="warn")
    return limit
