"""Finds the pins to suggest by trying them: a fix is one under which the rule has nothing to say."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace as with_fields

from msgspec.structs import replace

from nbkit.model.finding import Finding, Pin
from nbkit.rules.alternatives import Swap, alternatives
from nbkit.rules.case import Case
from nbkit.rules.components import name_row
from nbkit.rules.wording import listing

Rule = Callable[[Case], Iterable[Finding]]
MOST_OFFERED = 2


def with_remedy(finding: Finding, rule: Rule, case: Case, all_rules: Rule) -> Finding:
    if finding.status not in ("fail", "warn") or finding.pins:
        return finding
    case = _essentials(case)
    before = _failures(all_rules(case))
    offers = []
    for name in finding.components:
        best = None
        for swap in _clearing(finding, rule, case, name):
            after = _failures(all_rules(_swapped(case, swap)))
            harm = (len(after - before), len(after))
            if not best or harm < best[0]:
                best = (harm, swap)
            if not harm[0]:
                break
        if best:
            offers.append((best[0][0], _distance(best[1]), best[1]))
    # A pin that trades one failure for another is offered only when there is nothing better.
    offers.sort(key=lambda offer: offer[:2])
    swaps = [swap for harm, _, swap in offers if harm == offers[0][0]][:MOST_OFFERED]
    if not swaps:
        return finding
    uses = ", or ".join(dict.fromkeys(map(_instruction, swaps)))
    about_node = finding.fix.startswith(("Ask for driver", "Use a GPU"))
    return replace(
        finding,
        fix=f"Use {uses}.{f' Or {finding.fix[0].lower()}{finding.fix[1:]}' * about_node}",
        pins=tuple(tuple(Pin(old.origin, new.origin.text) for old, new in swap.items()) for swap in swaps),
    )


def _clearing(finding: Finding, rule: Rule, case: Case, name: str) -> Iterator[Swap]:
    for swap in alternatives(case, name):
        swap = {
            old: new
            for old, new in swap.items()
            if (old.name, old.spec, old.build, old.extras) != (new.name, new.spec, new.build, new.extras)
        }
        left = (
            each
            for each in rule(_swapped(case, swap))
            if each.id == finding.id and each.status in ("fail", "warn")
        )
        if swap and not any(set(each.components) <= set(finding.components) for each in left):
            yield swap


def _essentials(case: Case) -> Case:
    """Without the packages that no rule looks at, since each pin tried reads them all again."""
    packages = tuple(
        each for each in case.stack.packages if name_row(each) or re.match("torch|cuda", each.name)
    )
    return with_fields(case, stack=replace(case.stack, packages=packages))


def _swapped(case: Case, swap: Swap) -> Case:
    packages = tuple(swap.get(package, package) for package in case.stack.packages)
    return with_fields(case, stack=replace(case.stack, packages=packages))


def _failures(findings: Iterable[Finding]) -> set[tuple[str, tuple[str, ...]]]:
    return {(each.id, each.components) for each in findings if each.status == "fail"}


def _distance(swap: Swap) -> tuple[int, bool]:
    """Fewer lines first; then, whatever leaves the user's framework and CUDA as they are."""
    rows = [name_row(package) for package in swap]
    return len(swap), any(
        row and row.component in ("tensorflow", "pytorch", "jax", "mxnet", "cuda") for row in rows
    )


def _instruction(swap: Swap) -> str:
    pins = listing((new.origin.text for new in swap.values()), most=20)
    suffixes = [new.build for new in swap.values() if new.name == "torch" and new.build]
    return (
        f"{pins} (with --extra-index-url https://download.pytorch.org/whl/{suffixes[0]})"
        if suffixes
        else pins
    )
