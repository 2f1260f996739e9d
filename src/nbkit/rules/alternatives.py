"""Other ways in which a stack could pin a component, the smallest change first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbkit.knowledge.rows import Release
from nbkit.knowledge.tables import tables
from nbkit.model.origin import Origin
from nbkit.model.stack import Package
from nbkit.model.versions import numbers, overlap, series
from nbkit.readers.packages import constrained
from nbkit.rules.builds import releases_of, runs_on
from nbkit.rules.case import Case, toolkits
from nbkit.rules.hints import cuda_named_by

Swap = dict[Package, Package]  # from what the stack has, to what it could have


def alternatives(case: Case, name: str) -> Iterator[Swap]:
    if name not in case.parts:
        return
    if name in case.frameworks:
        yield from _frameworks(case, name)
        return
    component = case.parts[name][0]
    known = [row.series for row in toolkits()] if name == "cuda" else tables().suggestions.get(name, ())  # type: ignore[call-overload]
    own_cuda = cuda_named_by(component.package)
    cuda = next((each.version for each in case.copies("cuda") if each.version), own_cuda)
    if name != "cuda" and own_cuda and component.version:
        yield _repin(case, name, component.version, cuda, exact=True)
    for version in _nearest_first(list(known), component.version):
        yield _repin(
            case, name, version, version if name == "cuda" else cuda, exact=len(numbers(version)) > 2
        )


def _nearest_first(versions: list[str], current: str | None) -> list[str]:
    """By steps along the list; of two as near, the newer."""
    place = (
        sum(numbers(each) <= numbers(series(current)) for each in versions) - 0.9
        if current
        else len(versions)
    )
    return sorted(versions, key=lambda each: abs(versions.index(each) - place))


def _frameworks(case: Case, name: str) -> Iterator[Swap]:
    build = case.frameworks[name][-1]
    framework = build.component
    releases = {release.series: release for release in releases_of(name)}
    for key in _nearest_first(list(releases), framework.version):
        release = releases[key]
        is_same = (
            bool(framework.version)
            and len(numbers(framework.version or "")) > 2
            and overlap(framework.spec, release.spec)
        )
        version = str(framework.version) if is_same else release.latest or release.series
        for cuda in _cudas(release, build.cuda) if build.device != "cpu" and release.cuda else [None]:
            swap = _repin(
                case, name, version, cuda, exact=is_same or bool(release.latest), plain=release.plain
            )
            if name == "pytorch":
                swap |= _torch_family(case, cuda, is_same)
            yield swap
            if cuda and not build.brings_cuda and (libraries := _libraries_for(case, release, cuda)):
                yield swap | libraries
                if "python" in case.parts and (python := _python_for(case, release)):
                    yield swap | libraries | python


def _cudas(release: Release, current: str | None) -> list[str]:
    return sorted(release.cuda[::-1], key=lambda cuda: (cuda != current, cuda != release.plain))


def _libraries_for(case: Case, release: Release, cuda: str) -> Swap:
    """The toolkit that goes with a build, and the cuDNN and NCCL that go with that."""
    swap = _repin(case, "cuda", cuda, cuda)
    for name in ("cudnn", "nccl"):
        rows = [row for row in tables().limits if (row.of, row.needs) == (name, "cuda")]
        fitting = (
            version
            for version in tables().suggestions[name]  # type: ignore[index]
            if overlap(f"=={version}.*", release.needs.get(name, ""))  # type: ignore[call-overload]
            and all(
                overlap(runs_on(cuda), row.within) for row in rows if overlap(f"=={version}.*", row.versions)
            )
        )
        if versions := list(fitting):
            swap |= _repin(case, name, versions[-1], cuda)
    return swap


def _python_for(case: Case, release: Release) -> Swap:
    spec = release.needs.get("python", "")
    fitting = [version for version in tables().suggestions["python"] if overlap(f"=={version}.*", spec)]
    is_fine = overlap(case.parts["python"][0].spec, spec)
    return _repin(case, "python", fitting[-1], None) if fitting and not is_fine else {}


def _torch_family(case: Case, cuda: str | None, is_same: bool) -> Swap:
    """torchvision and torchaudio follow torch. Left open, the solver finds the ones that do."""
    swap = {}
    for package in case.stack.packages:
        if (
            package.name in ("torchvision", "torchaudio")
            and package.version
            and (package.build or not is_same)
        ):
            version = package.version if is_same else ""
            swap[package] = _Spelling(
                package, package.name, version, cuda if is_same else None, True
            ).package()
    return swap


def _repin(
    case: Case, name: str, version: str, cuda: str | None, exact: bool = False, plain: str | None = None
) -> Swap:
    """Every line that holds the component to a version moves with it."""
    candidates = case.parts.get(name, [])
    kin = {each.package.name for each in candidates if each.package.manager == candidates[0].package.manager}
    swap = {}
    for old in case.stack.packages:
        if (
            old.name in kin
            and old.manager == candidates[0].package.manager
            and (old.spec or old.name == candidates[0].package.name or old.manager == "system")
        ):
            tagged = cuda_named_by(old) or (
                old.name == "torch"
                and (cuda != plain or any("pytorch" in each.address for each in case.stack.channels))
            )
            swap[old] = _Spelling(
                old,
                _renamed(old, name, version, cuda),
                version,
                cuda if tagged and name != "cuda" else None,
                exact,
            ).package()
    return swap


def _renamed(old: Package, component: str, version: str, cuda: str | None) -> str:
    if old.manager == "system":
        return component
    if old.name == "tensorflow-gpu" and old.manager == "pip" and numbers(version) >= (2, 1):
        return "tensorflow"
    if old.name == "cudatoolkit" and numbers(version) >= (12,):
        return "cuda-version"
    if not cuda:
        return old.name
    return re.sub(
        r"-cu\d+", "-cu" + (cuda.replace(".", "") if component == "mxnet" else series(cuda, 1)), old.name
    )


@dataclass(frozen=True)
class _Spelling:
    """A pin in the syntax of the line that it replaces."""

    old: Package
    name: str
    version: str
    cuda: str | None
    exact: bool

    def package(self) -> Package:
        old, version = self.old, self.version
        constraint = version and f"=={version}{'' if self.exact else '.*'}"
        extras = tuple(
            re.sub(r"(?<=cuda)1\d", series(self.cuda, 1), each) if self.cuda else each for each in old.extras
        )
        build = ""
        if old.manager == "pip":
            if self.cuda and self.exact and self.name.startswith("torch"):
                constraint += f"+cu{self.cuda.replace('.', '')}"
            text = f"{self.name}{f'[{chr(44).join(extras)}]' if extras else ''}{constraint}"
        elif old.manager == "conda":
            is_framework = re.match("tensorflow|pytorch|jaxlib", self.name) and self.name != "pytorch-cuda"
            build = "*cuda*" if version and is_framework and self.cuda else ""
            text = f"{self.name}{constraint.removeprefix('=') if build else version and f'={version}'}{build and f'={build}'}"
        else:
            build = f"cuda{series(self.cuda)}" if self.cuda else ""
            text = f"{self.name} {version}{build and f'+{build}'}"
        origin = Origin(old.origin.file, old.origin.line, text)
        return constrained(self.name, constraint, old.manager, origin, build=build, extras=extras)
