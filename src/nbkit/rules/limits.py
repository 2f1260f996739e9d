"""One component against another, by the tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce

from msgspec.structs import replace

from nbkit.knowledge.rows import Limit
from nbkit.knowledge.tables import tables
from nbkit.model.finding import Check, Finding
from nbkit.model.origin import Origin
from nbkit.model.stack import Component, Package
from nbkit.model.versions import both, overlap, series, within
from nbkit.rules.bounds import (
    GPU_LIBRARIES,
    is_declared,
    limits_on,
)
from nbkit.rules.case import Case
from nbkit.rules.cuda import is_anothers
from nbkit.rules.hints import cuda_named_by
from nbkit.rules.ranges import plausible
from nbkit.rules.wording import NAMES, describe, evidence, label

PAIR = Check("A-against-B", "Two components do not go together, as in `tensorflow-against-numpy`.")
_COMPILES_CUDA = r"nvcc|cuda(-toolkit|-compiler)?$|cudatoolkit-dev"


def judge_limits(case: Case) -> Iterator[Finding]:
    told: set[tuple[str, str]] = set()
    for name, (subject, *_) in case.parts.items():
        by_need: dict[str, list[Limit]] = defaultdict(list)
        for limit in limits_on(case, subject):
            by_need[limit.needs].append(limit)
        for needs, limits in by_need.items():
            for others in _others(case, subject, needs):
                finding, why = _judge_pair(case, subject, others, limits)
                # TensorFlow and its Keras break Horovod for one reason; say it once.
                if finding and not (name == "horovod" and why and (name, why) in told):
                    told.add((name, why))
                    yield finding


def _others(case: Case, subject: Component, name: str) -> list[list[Component]]:
    """Each inner list is satisfied when any one in it is: one copy of a library will do, but not one GPU."""
    facts = {"gpu": case.gpus, "glibc": {"glibc": case.node.glibc}}.get(name)
    if facts is not None:
        nowhere = Origin("", None, "")
        known = ((model, version) for model, version in facts.items() if version)
        return [
            [Component(name, each, f"=={each}", Package(model, "system", nowhere))] for model, each in known
        ]
    copies = case.copies(name) if name in GPU_LIBRARIES else case.parts.get(name, [])[:1]
    if name in ("cuda", "cudnn") and _has_own_libraries(case, subject):
        majors = {series(build.cuda, 1) for build in case.frameworks[subject.name] if build.cuda}
        copies = [
            each for each in copies if each.package.manager == "pip" and cuda_named_by(each.package) in majors
        ]
    if (
        name == "cuda"
        and not copies
        and _has_own_libraries(case, subject)
        and (cuda := cuda_named_by(subject.package))
    ):
        copies = [Component(name, cuda, f"=={cuda}.*", subject.package)]  # as in jax[cuda11]
    return [copies] if copies else []


def _has_own_libraries(case: Case, subject: Component) -> bool:
    return subject.name == "pytorch" or any(
        each.brings_cuda for each in case.frameworks.get(subject.name, ())
    )


def _is_binding(case: Case, subject: Component, others: list[Component], limit: Limit) -> bool:
    """Whether breaking the limit must end in failure here."""
    from_pip = others[0].package.manager == "pip"
    if is_declared(limit):
        return from_pip and not case.is_installed
    if limit.needs in GPU_LIBRARIES and subject.name in case.frameworks:
        if _has_own_libraries(case, subject):
            return from_pip
        return not all(is_anothers(case, each, subject.name) for each in others)
    if limit.needs == "gcc" and subject.name == "cuda":
        compiles = any(re.search(_COMPILES_CUDA, each.name) for each in case.stack.packages)
        from_source = any(each.package.manager == "pip" for each in case.parts.get("horovod", ()))
        return compiles or from_source or subject.package.manager == "system"
    return True


def _judge_pair(
    case: Case, subject: Component, others: list[Component], limits: list[Limit]
) -> tuple[Finding | None, str]:
    """The finding, and the reason that it rests on."""
    other, versions = others[0], plausible(subject)
    limits = [limit for limit in limits if limit.package in other.package.name]
    check = replace(PAIR, id=f"{subject.name}-against-{other.name}", components=(subject.name, other.name))

    def told(report: Callable[..., Finding], rows: list[Limit], but: str) -> tuple[Finding, str]:
        row = max(rows, key=lambda row: sum(within(row.within, each.within) for each in rows))  # the tightest
        need = f"{other.package.name if row.package else NAMES[other.name]} {describe(row.within)}"
        fix = f"Use a GPU of {need}." if other.name == "gpu" else f"Use {need}."
        cause = rows[0] if rows[0].id and not row.id else row  # a known breakage says more than a bound
        message = f"{label(subject)} needs {need}: {cause.why}. {but}."
        return report(message, fix=fix, evidence=evidence(subject, other), source=cause.source), cause.why

    broken = [row for row in limits if not any(overlap(plausible(each), row.within) for each in others)]
    failing = [row for row in broken if row.status == "fail" and _is_binding(case, subject, others, row)]
    for report, rows in ((check.failed, failing), (check.warned, broken)):
        if rows and within(versions, "|".join(row.versions for row in rows)):
            return told(
                report, rows, f"The {'stack' if other.package.origin.file else 'node'} has {label(other)}"
            )
    risks = _risks([row for row in limits if within(versions, row.versions)], other, case)
    if risks and subject.package.manager != "conda":
        return told(check.warned, risks, "The stack allows a later one")
    if limits and subject.version and other.version:
        return check.passed(f"{label(subject)} goes with {label(other)}.", source=limits[0].source), ""
    return None, ""


def _risks(limits: list[Limit], other: Component, case: Case) -> list[Limit]:
    """A solver takes the newest version that an open pin allows, and knows only the declared bounds."""
    if other.version:
        return []
    bounds = [row.within for row in limits if is_declared(row)]
    if python := case.part("python"):
        floors = (row for row in tables().limits if (row.of, row.needs) == (other.name, "python"))
        out_of_reach = (row.versions for row in floors if not overlap(python.spec, row.within))
        bounds += [spec.replace(">=", "<") for spec in out_of_reach if re.fullmatch(r">=[\d.]+", spec)]
    chosen = reduce(both, bounds, plausible(other))
    return [
        row
        for row in limits
        if row.status == "fail"
        and not overlap(row.within, ">=9999")
        and not within(both(chosen, "".join(re.findall(r"^>=[\d.]+", row.within))), row.within)
    ]
