"""Proposes other pins for a component."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nbkit.knowledge.rows import ComponentRow, Release, Wheel
from nbkit.model.stack import Package
from nbkit.model.versions import numbers, overlap, pinned, series, within
from nbkit.readers.stacks.packages import constrained
from nbkit.readers.stacks.spec_text import constraint_in, is_open, with_bound, with_constraint
from nbkit.rules.stack.builds import runs_on
from nbkit.rules.stack.case import Case
from nbkit.rules.stack.components import blamed_name, cuda_named_by
from nbkit.rules.stack.pin_text import Choice, repinned
from nbkit.rules.stack.wheels import wheels_of

Swap = dict[Package, Package | None]  # maps a package to its replacement, or to None to remove it


def alternatives(case: Case, name: str, wants_cuda: bool) -> Iterator[Swap]:
    """Yield the changes to try for a component or package, the smallest first."""
    component = case.part(name)
    is_pinned = component and not is_open(component.package)
    if not is_pinned:
        yield from _bounds(case, name)
    if name in case.frameworks:
        if name == "jax" and not wants_cuda:  # only the table of wheels has each of its many releases
            yield from _wheel_swaps(case, name)
        yield from _framework_swaps(case, name, wants_cuda)
    elif name == "cuda" and component:
        yield from _toolkit_swaps(case)
    else:
        yield from _wheel_swaps(case, name)
        yield from _other_swaps(case, name) if component else ()
    if is_pinned:
        yield from _bounds(case, name)


def _bounds(case: Case, name: str) -> Iterator[Swap]:
    """Bound the component as a limit asks, or move it to the first release that a limit does not apply to."""
    component = case.part(name)
    if (
        not component
        or name in (*case.frameworks, *case.gpu_libraries)
        or component.package.manager == "system"
    ):
        return
    old = component.package
    for limit in case.knowledge.tables.limits:
        if limit.needs == name and limit.of in case.parts and re.fullmatch(r"<[\d.]+", limit.within):
            write = with_bound if is_open(old) else with_constraint
            text = write(old.name if old.via else old.origin.text, limit.within)
            yield {
                old: constrained(old.name, constraint_in(text), old.manager, replace(old.origin, text=text))
            }
        elif limit.of == name and not is_open(old) and (fixed_in := re.search(r"<([\d.]+)$", limit.versions)):
            yield _repin(case, name, Choice(fixed_in[1], len(numbers(fixed_in[1])) > 2))


def _wheel_swaps(case: Case, name: str) -> Iterator[Swap]:
    """Try the other releases of a package whose wheels are in the tables."""
    for old in (each for each in case.stack.packages if each.name == name and wheels_of(case, each)):
        cudas = (build.cuda for build in case.newest if build.component.name == "pytorch")
        cuda = next(cudas, None) if cuda_named_by(old) else None
        for version in _nearest_releases(case.knowledge.wheels[name], str(old.version)):
            yield {old: repinned(old, ComponentRow(name), Choice(version, True, cuda))}


def _nearest_releases(rows: Sequence[Wheel], current: str) -> list[str]:
    position = sum(numbers(row.version) <= numbers(current) for row in rows) - 1
    places = sorted(range(len(rows)), key=lambda place: (abs(place - position), -place))
    return [rows[place].version for place in places]


def _other_swaps(case: Case, name: str) -> Iterator[Swap]:
    component = case.parts[name][0]
    built_for = cuda_named_by(component.package)
    cuda = next((each.version for each in case.copies("cuda") if each.version), built_for)
    if built_for and component.version:
        yield _repin(case, name, Choice(component.version, True, cuda))
    for version in _nearest_first(case.knowledge.suggestions(name), component.version):
        if not (built_for and cuda) or _is_built_for(case, name, version, cuda):
            yield _repin(case, name, Choice(version, len(numbers(version)) > 2, cuda))


def _is_built_for(case: Case, library: str, version: str, cuda: str) -> bool:
    rows, spec = case.knowledge.limits_between(library, "cuda"), f"=={series(version, 4)}.*"
    return all(overlap(runs_on(cuda), row.within) for row in rows if overlap(spec, row.versions))


def _toolkit_swaps(case: Case) -> Iterator[Swap]:
    toolkit = case.parts["cuda"][0]
    if toolkit.package.manager == "pip" and any(build.brings_cuda for build in case.newest):
        return  # the framework's wheel determines the CUDA version
    usable = _toolkits_for_framework(case)
    for cuda in _nearest_first([row.series for row in case.knowledge.toolkits()], toolkit.version):
        if overlap(f"=={cuda}.*", usable):
            yield _repin(case, "cuda", Choice(cuda, cuda=cuda))
            yield _toolkit_and_libraries(case, cuda, None)


def _toolkits_for_framework(case: Case) -> str:
    """Return the spec of the toolkits that suit a lone framework, if its pin names a CUDA version.

    `_framework_swaps` tries the others with another build. Several frameworks can only follow the toolkit.
    """
    if len(case.newest) != 1 or case.newest[0].brings_cuda:
        return ""
    cuda = cuda_named_by(case.newest[0].component.package)
    return runs_on(cuda) if cuda else ""


def _framework_swaps(case: Case, name: str, wants_cuda: bool) -> Iterator[Swap]:
    build = case.frameworks[name][-1]
    on_cpu = build.device == "cpu" and not wants_cuda
    cpu_marks: Swap = {each: None for each in case.stack.packages if each.name == "cpuonly" and wants_cuda}
    for release, choice in _framework_versions(case, name):
        newest_first = sorted(release.cuda, key=numbers, reverse=True)
        cudas = sorted(newest_first, key=lambda cuda: (cuda != build.cuda, cuda != release.plain))
        for cuda in [None] if on_cpu or not cudas else cudas:
            has_suffix = cuda != _plain_cuda(case, release) or _asks_for_suffixes(
                case, build.component.package
            )
            chosen = choice._replace(cuda=cuda, has_suffix=has_suffix, brings_cuda="cuda" not in case.parts)
            swap = _repin(case, name, chosen, wants_cuda) | _follower_swaps(case, name, chosen) | cpu_marks
            if build.brings_cuda and len(case.frameworks) == 1:
                swap |= _without_cuda_wheels(case)
            yield swap
            if cuda and not build.brings_cuda and (libraries := _toolkit_and_libraries(case, cuda, release)):
                swap = swap | libraries
                yield swap
            if python := _python_swap(case, release):
                yield swap | python


def _framework_versions(case: Case, name: str) -> Iterator[tuple[Release, Choice]]:
    """Yield each series, nearest first, with its latest release and any that another wheel asks for."""
    framework = case.parts[name][0]
    current, releases = framework.version or "", {row.series: row for row in case.knowledge.releases(name)}
    needs = (
        row.needs.get(framework.package.name, "")
        for each in case.stack.packages
        for row in wheels_of(case, each)
    )
    asked_for = [version for spec in needs if spec and (version := pinned(spec))]
    for release in map(releases.__getitem__, _nearest_first(list(releases), current)):
        exact = [
            each
            for each in (current, *asked_for)
            if len(numbers(each)) > 2 and series(each) == release.series
        ]
        for version in dict.fromkeys(filter(None, (*exact, release.latest))):
            yield release, Choice(version, True)
        if not release.latest:
            yield release, Choice(release.series)


def _plain_cuda(case: Case, release: Release) -> str | None:
    """Return the CUDA version of the wheel without a suffix. On other CPUs it may have none."""
    rows = case.knowledge.wheels_of("torch", release.series, release.spec)
    return None if any(case.node.arch in row.cpu_only for row in rows) else release.plain


def _asks_for_suffixes(case: Case, framework: Package) -> bool:
    has_index = any(each.manager == "pip" and "pytorch" in each.address for each in case.stack.channels)
    return has_index or "+" in framework.origin.text


def _nearest_first(versions: Sequence[str], current: str | None) -> list[str]:
    """Sort versions by their distance in the list from `current`, or newest first if `current` is None."""
    not_newer = [
        each for each in versions if not current or numbers(series(each)) <= numbers(series(current))
    ]
    position = len(not_newer) - 1
    return sorted(versions, key=lambda each: (abs(versions.index(each) - position), -versions.index(each)))


def _toolkit_and_libraries(case: Case, cuda: str, release: Release | None) -> Swap:
    """Repin the toolkit, and its libraries (such as cuDNN) to versions that suit it and the framework."""
    swap, tables = _repin(case, "cuda", Choice(cuda, cuda=cuda)), case.knowledge.tables
    for library in filter(None, map(case.part, case.knowledge.followers("cuda"))):
        name, suggested = library.name, case.knowledge.suggestions(library.name)
        # Keep cuDNN's version if possible, since frameworks are tested with a specific one.
        # For NCCL, prefer the newest, which supports the most GPUs.
        is_tested = any(name in each.needs for each in tables.releases)
        for version in filter(None, (library.version, *suggested) if is_tested else suggested[::-1]):
            needed = release.needs.get(name, "") if release else ""
            if _is_built_for(case, name, version, cuda) and overlap(f"=={series(version, 4)}.*", needed):
                swap |= _repin(case, name, Choice(version, version == library.version, cuda))
                break
    return dict(sorted(swap.items(), key=lambda change: change[0].origin.line or 0))


def _python_swap(case: Case, release: Release) -> Swap:
    spec = release.needs.get("python", "")
    fitting = [version for version in case.knowledge.suggestions("python") if within(f"=={version}.*", spec)]
    if "python" not in case.parts or not fitting or overlap(case.parts["python"][0].spec, spec):
        return {}
    return _repin(case, "python", Choice(_nearest_first(fitting, case.parts["python"][0].version)[0]))


def _follower_swaps(case: Case, framework: str, choice: Choice) -> Swap:
    """Move packages such as torchvision to the release and build that go with the framework's new ones."""
    swap: Swap = {}
    is_same_version = choice.version == case.parts[framework][0].version
    for old in case.stack.packages:
        row = case.knowledge.components.get(blamed_name(old, case.knowledge))
        if row and row.follows == framework and old.version and (old.build or not is_same_version):
            version = old.version if is_same_version else _release_for(case, old, choice)
            swap[old] = repinned(
                old,
                row,
                Choice(version, True, choice.cuda) if old.build and version else Choice(version, True),
            )
    return swap


def _release_for(case: Case, follower: Package, framework: Choice) -> str:
    """Return the follower's newest release for this PyTorch, or "" to leave the choice to the solver."""
    rows = case.knowledge.wheels.get(follower.name, []) if follower.manager == "pip" else []
    fitting = [row for row in rows if overlap(row.needs.get("torch", "<0"), framework.constraint)]
    return fitting[-1].version if fitting else ""


def _without_cuda_wheels(case: Case) -> Swap:
    """Remove the nvidia-* wheels, since the framework's wheel installs the ones that it needs."""
    return {old: None for old in case.stack.packages if old.name.startswith("nvidia-") and cuda_named_by(old)}


def _repin(case: Case, name: str, choice: Choice, wants_cuda: bool = False) -> Swap:
    """Return a swap that changes every line that pins this component."""
    if name not in case.parts:
        return {}
    first = case.parts[name][0].package
    related = {each.package.name for each in case.parts[name] if each.package.manager == first.manager}
    swap: Swap = {}
    for old in case.packages:
        is_pin = old.spec or old.name == first.name or old.manager == "system"
        if old.name in related and old.manager == first.manager and is_pin:
            is_framework_wheel = old.manager == "pip" and re.fullmatch("torch|tensorflow(-gpu)?", old.name)
            names_cuda = cuda_named_by(old) or is_framework_wheel or (wants_cuda and old == first)
            swap[old] = repinned(
                old, case.knowledge.components[name], choice if names_cuda else choice._replace(cuda=None)
            )
    return swap
