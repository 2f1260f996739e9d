"""Says what a verdict rests on, and which of the requested packages it leaves unjudged."""

from collections.abc import Iterable, Mapping

from packaging.utils import canonicalize_name

from nbkit.model.evidence import Coverage, Tier
from nbkit.model.finding import Finding
from nbkit.model.stack import Package, Stack
from nbkit.rules.stack.case import Case
from nbkit.rules.stack.wheels import wheels_of
from nbkit.rules.wording import count

_TOOLS = ("pip", "setuptools", "wheel")


def requested(stack: Stack) -> dict[str, Package]:
    """The listed packages, by their normalised names. Python and its installers do not count."""
    listed = (each for each in stack.packages if not each.via and each.name not in ("python", *_TOOLS))
    return {canonicalize_name(each.name): each for each in listed}


def coverage_of(case: Case, findings: Iterable[Finding], packages: Mapping[str, Package]) -> Coverage:
    """`case` holds what the rules judged, and `packages` are those that were requested."""
    evidence, resolution = case.evidence, case.evidence.resolution
    tiers: dict[Tier, object] = {
        "tables": True,
        "resolution": resolution
        and (not resolution.obstacle or resolution.obstacle.kind not in ("offline", "other")),
        "binaries": evidence.binaries is not None,
        "imports": evidence.imports is not None,
    }
    blamed = {name for each in findings if each.status == "fail" for name in each.components}
    known = requested(case.stack)
    judged = {
        name
        for name, each in known.items()
        if _is_in_tables(case, each) or (blamed and case.knowledge.blamed_name(name) in blamed)
    }
    judged |= {each.name for each in evidence.resolved} - _newer_than_tables(case)
    judged |= {each.package for each in evidence.binaries or ()}
    judged |= {each.package for each in evidence.imports or () if not each.failure}
    judged = set(map(canonicalize_name, judged))
    return Coverage(
        tuple(tier for tier, was_used in tiers.items() if was_used),
        tuple(each.name for name, each in packages.items() if name in judged),
        tuple(each.name for name, each in packages.items() if name not in judged),
    )


def coverage_sentence(coverage: Coverage, stack: Stack) -> str:
    """For a headline: say so if most packages were not judged, and name the flag that would judge them."""
    judged, unjudged = len(coverage.judged), len(coverage.unjudged)
    if unjudged <= judged:
        return ""
    can_resolve = stack.recipe and not stack.recipe.locked and "resolution" not in coverage.evidence
    can_import = (stack.recipe or stack.format == "installed") and "imports" not in coverage.evidence
    flags = " and ".join(
        flag for flag, applies in (("--resolve", can_resolve), ("--imports", can_import)) if applies
    )
    share = f"Only {judged}" if judged else "None"
    advice = f"; {flags} can judge the rest" if flags else ""
    return f"{share} of its {count(judged + unjudged, 'package')} could be judged{advice}. "


def _is_in_tables(case: Case, package: Package) -> bool:
    """A single limit does not count: it rules out one fault, and says nothing of the others."""
    match = case.knowledge.match(package)
    if not match or case.stack.hides_version_of(package):
        return False
    if match.component in case.knowledge.frameworks:
        return bool(case.knowledge.releases(match.component, package.spec))
    if package.name in case.knowledge.wheels:
        return bool(wheels_of(case, package))
    return case.knowledge.components[match.component].is_listed


def _newer_than_tables(case: Case) -> set[str]:
    """A resolver knows nothing of a framework's GPUs, so only the tables or its binaries can judge it."""
    return {build.component.package.name for build in case.newest if not build.release}
