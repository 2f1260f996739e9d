"""What a change from one stack to another moves, brings in and clears."""

import re
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name, canonicalize_version

from nbkit.model.assessment import Assessment
from nbkit.model.finding import Finding
from nbkit.model.stack import Component, Package
from nbkit.rules.headline import deciding_sentence
from nbkit.rules.wording import count


class Change(Struct, frozen=True):
    name: str
    before: str | None  # None where it is absent
    after: str | None


class Difference(Struct, frozen=True):
    after: Assessment  # with only the findings that the change brings in
    components: tuple[Change, ...]
    packages: tuple[Change, ...]
    cleared: tuple[Finding, ...]


def difference(variant: str, before: Assessment | None, after: Assessment | None) -> Difference:
    """Either side can lack a variant that the other has."""
    old, new = (side.concerns if side else [] for side in (before, after))
    brought = tuple(finding for finding in new if _identity(finding) not in map(_identity, old))
    cleared = tuple(finding for finding in old if _identity(finding) not in map(_identity, new))
    components = tuple(_changes(*(_component_pins(side) for side in (before, after))))
    packages = tuple(_changes(*(_package_pins(side) for side in (before, after))))
    subject = after or before
    assert subject
    moved = f"{count(len(components), 'component')} and {count(len(packages), 'other package')} changed"
    cause = deciding_sentence(brought, subject.strict) or "The change brings in no failure. "
    headline = f"{moved}. {cause}Nothing was installed or run."
    judged = replace(
        subject, headline=headline, findings=brought, stack=replace(subject.stack, variant=variant)
    )
    return Difference(judged, components, packages, cleared)


def _identity(finding: Finding) -> object:
    """The same fault with other versions in its message is no new fault."""
    return finding.id, finding.status, finding.components or finding.message * (finding.status == "fail")


def _component_pins(side: Assessment | None) -> dict[str, tuple[str, str]]:
    components: Mapping[str, Component] = side.components if side else {}
    return {name: (each.version or each.spec or "any", _flavour(each)) for name, each in components.items()}


def _flavour(component: Component) -> str:
    package = component.package
    is_implied = component.name == "cuda" and "cuda" not in package.name
    return "" if is_implied else package.name if component.name == "mpi" else package.build


def _package_pins(side: Assessment | None) -> dict[str, tuple[str, str]]:
    if not side:
        return {}
    shown = {each.package.name for each in side.components.values()}
    others: Iterable[Package] = (each for each in side.stack.packages if each.name not in shown)
    return {
        canonicalize_name(each.name): (each.version or each.spec or each.url or "any", each.build)
        for each in others
    }


def _changes(before: dict[str, tuple[str, str]], after: dict[str, tuple[str, str]]) -> Iterator[Change]:
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if not old or not new:
            yield Change(name, old and old[0], new and new[0])
        elif _is_other_build(old[1], new[1]):
            yield Change(
                name, *(f"{version} ({build})" if build else version for version, build in (old, new))
            )
        elif not _is_same_version(old[0], new[0]):
            yield Change(name, old[0], new[0])


def _is_other_build(old: str, new: str) -> bool:
    """A format that leaves builds out has not changed them; but a suffix such as +cu118 is a choice."""
    return old != new and (bool(old and new) or bool(re.fullmatch(r"cu\d+|cpu|rocm.*", old + new)))


def _is_same_version(old: str, new: str) -> bool:
    return canonicalize_version(old) == canonicalize_version(new)
