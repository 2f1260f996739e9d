"""Checks each pair of components against the version limits in the tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial, reduce

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from nbkit.knowledge.rows import Limit, Workaround
from nbkit.model.finding import Check, Finding, Origin
from nbkit.model.stack import SCRIPT_FORMATS, Component, Package
from nbkit.model.versions import both, overlap, series, within
from nbkit.rules.stack.case import Case
from nbkit.rules.stack.components import cuda_named_by
from nbkit.rules.stack.cuda import came_with_other_framework
from nbkit.rules.stack.ranges import likely_versions, newer_than_tables
from nbkit.rules.wording import describe, evidence, label

PAIR = Check("A-against-B", "Two components are incompatible, as in `tensorflow-against-numpy`.")
_COMPILES_CUDA = r"nvcc|cuda(-toolkit|-compiler)?$|cudatoolkit-dev"
_WHY_DECLARED = "pip will not install it with any other version"
_WHY = {
    "python": "it has no wheel for other versions",
    "cudnn": "it cannot load other versions",
    "gcc": "nvcc rejects newer versions",
}


def judge_limits(case: Case) -> Iterator[Finding]:
    reported: set[tuple[str, str]] = set()
    for name, (subject, *_) in case.parts.items():
        by_need: dict[str, list[Limit]] = defaultdict(list)
        for limit in limits_on(case, subject):
            by_need[limit.needs].append(limit)
        for needs, limits in by_need.items():
            for others in _required_groups(case, subject, needs):
                finding, why = _judge_pair(case, subject, others, limits)
                # TensorFlow and Keras can break Horovod for the same reason. Report it only once.
                if finding and not (name == "horovod" and why and (name, why) in reported):
                    reported.add((name, why))
                    yield finding


def limits_on(case: Case, subject: Component) -> Iterator[Limit]:
    limits = (limit for limit in _limits_of(case, subject) if overlap(subject.spec, limit.versions))
    return filter(None, (_as_applied(case, subject, limit) for limit in limits))


def is_declared(limit: Limit) -> bool:
    """Return whether the limit comes from a wheel's metadata, which pip enforces.

    Only known incompatibilities have an id.
    """
    return not limit.id and limit.needs not in _WHY


def _required_groups(case: Case, subject: Component, name: str) -> list[list[Component]]:
    """Return the components called `name` that `subject` must work with, in groups.

    One compatible member satisfies a group. Copies of a library share a group, but each GPU model has its
    own.
    """
    facts = {"gpu": case.gpus, "glibc": {"glibc": case.node.glibc}}.get(name)
    if facts is not None:
        no_origin = Origin("", None, "")
        known = ((model, version) for model, version in facts.items() if version)
        return [
            [
                Component(
                    name, each, f"=={each}", Package(model, "system", no_origin), case.knowledge.title(name)
                )
            ]
            for model, each in known
        ]
    copies = case.copies(name) if name in case.gpu_libraries else case.parts.get(name, [])[:1]
    if name in ("cuda", "cudnn") and _has_own_libraries(case, subject):
        majors = {series(build.cuda, 1) for build in case.frameworks[subject.name] if build.cuda}
        copies = [
            each for each in copies if each.package.manager == "pip" and cuda_named_by(each.package) in majors
        ]
    cuda = cuda_named_by(subject.package)  # as in jax[cuda11]
    if name == "cuda" and cuda and not copies and _has_own_libraries(case, subject):
        copies = [Component(name, cuda, f"=={cuda}.*", subject.package, case.knowledge.title(name))]
    return [copies] if copies else []


def _has_own_libraries(case: Case, subject: Component) -> bool:
    return subject.name == "pytorch" or any(
        each.brings_cuda for each in case.frameworks.get(subject.name, ())
    )


def _is_fatal(case: Case, subject: Component, others: list[Component], limit: Limit) -> bool:
    """Return whether violating the limit is certain to cause a failure in this stack."""
    from_pip = others[0].package.manager == "pip"
    if is_declared(limit):
        return from_pip and not case.is_installed
    if limit.needs in case.gpu_libraries and subject.name in case.frameworks:
        if _has_own_libraries(case, subject):
            return from_pip
        return not all(came_with_other_framework(case, each, subject.name) for each in others)
    if limit.needs == "gcc" and subject.name == "cuda":
        is_script = case.stack.format in SCRIPT_FORMATS  # a job loads CUDA to run, and seldom to compile
        installed = (each for each in case.stack.packages if each.manager != "system" or not is_script)
        compiles = any(re.search(_COMPILES_CUDA, each.name) for each in installed)
        from_source = any(each.package.manager == "pip" for each in case.parts.get("horovod", ()))
        return compiles or from_source or (subject.package.manager == "system" and not is_script)
    return True


def _judge_pair(
    case: Case, subject: Component, others: list[Component], limits: list[Limit]
) -> tuple[Finding | None, str]:
    """Return the finding for this pair, if any, and the `why` of the limit that it is based on."""
    other, versions = others[0], likely_versions(case, subject)
    limits = [limit for limit in limits if limit.package in other.package.name]
    check = replace(PAIR, id=f"{subject.name}-against-{other.name}", components=(subject.name, other.name))

    def make_finding(report: Callable[..., Finding], rows: list[Limit], actual: str) -> tuple[Finding, str]:
        row = max(rows, key=lambda row: sum(within(row.within, each.within) for each in rows))  # narrowest
        need = f"{other.package.name if row.package else other.title} {describe(row.within)}"
        fix = f"Use a GPU of {need}." if other.name == "gpu" else f"Use {need}."
        # A known incompatibility gives a more useful reason than a declared version bound.
        cause = rows[0] if rows[0].id and not row.id else row
        message = f"{label(subject)} needs {need}: {cause.why}. {actual}."
        return report(message, fix=fix, evidence=evidence(subject, other), source=cause.source), cause.why

    broken = [
        row for row in limits if not any(overlap(likely_versions(case, each), row.within) for each in others)
    ]
    failing = [row for row in broken if row.status == "fail" and _is_fatal(case, subject, others, row)]
    for report, rows in ((check.failed, failing), (check.warned, broken)):
        if rows and within(versions, "|".join(row.versions for row in rows)):
            return make_finding(
                report, rows, f"The {'stack' if other.package.origin.file else 'node'} has {label(other)}"
            )
    risks = _limits_at_risk([row for row in limits if within(versions, row.versions)], other, case)
    if risks and subject.package.manager != "conda":
        return make_finding(check.warned, risks, "The stack allows a newer version")
    if limits and subject.version and other.version:
        message = f"{label(subject)} is compatible with {label(other)}."
        return check.passed(message, source=limits[0].source), ""
    return None, ""


def _limits_at_risk(limits: list[Limit], other: Component, case: Case) -> list[Limit]:
    """Return the limits that an unpinned `other` may violate once it is installed.

    A solver picks the newest allowed version, and knows only the bounds that packages declare.
    """
    is_projects_python = other.name == "python" and other.package.manager == "system"  # no solver picks it
    if other.version or is_projects_python or case.stack.hides_version_of(other.package):
        return []
    bounds = [row.within for row in limits if is_declared(row)]
    if python := case.part("python"):
        python_limits = case.knowledge.limits_between(other.name, "python")
        uninstallable = (row.versions for row in python_limits if not overlap(python.spec, row.within))
        bounds += [spec.replace(">=", "<") for spec in uninstallable if re.fullmatch(r">=[\d.]+", spec)]
    chosen = reduce(both, bounds, likely_versions(case, other))
    return [
        row
        for row in limits
        if row.status == "fail"
        and not overlap(row.within, ">=9999")
        and not within(both(chosen, "".join(re.findall(r"^>=[\d.]+", row.within))), row.within)
    ]


def _limits_of(case: Case, subject: Component) -> Iterator[Limit]:
    """Yield the known incompatibilities, then the bounds that releases and build strings declare."""
    name = subject.name
    bound, build_reason = partial(Limit, "", name), "its build string says so"
    yield from (limit for limit in case.knowledge.tables.limits if limit.of == name)
    for release in case.knowledge.releases(name, subject.spec):
        for needs, spec in release.needs.items():
            yield bound(release.spec, needs, spec, _WHY.get(needs, _WHY_DECLARED), release.source)
    for row in case.knowledge.toolkits(subject.spec) if name == "cuda" else ():
        if row.gcc:
            spec = f"<{int(row.gcc) + 1}"
            yield bound(f"=={row.series}.*", "gcc", spec, _WHY["gcc"], row.source, builds="any")
    build = " ".join(each.package.build for each in case.parts[name])
    if name in case.frameworks and (python := re.search(r"py([23])\.?(\d\d?)", build, re.ASCII)):
        yield bound("", "python", f"=={python[1]}.{python[2]}.*", build_reason, "", builds="any")
    if name == "jax" and (cudnn := re.search(r"cudnn(\d)(\d)", build, re.ASCII)):
        spec = f">={cudnn[1]}.{cudnn[2]},<{int(cudnn[1]) + 1}"
        yield bound("", "cudnn", spec, build_reason, "", builds="any")


def _is_wheel_python_range(limit: Limit) -> bool:
    """Return whether the limit is the range of Python versions that have official wheels."""
    return not limit.id and limit.needs == "python" and limit.builds == "upstream"


def _has_workaround(case: Case, workaround: Workaround) -> bool:
    is_set = case.stack.variables.get(workaround.variable, "").lower() in ("1", "true")
    return is_set and any(canonicalize_name(each.name) == workaround.package for each in case.stack.packages)


def _as_applied(case: Case, subject: Component, limit: Limit) -> Limit | None:
    """Return the limit as it applies to this build: unchanged, reduced to a warning, or None."""
    package, builds = subject.package, case.frameworks.get(subject.name, [])
    if limit.needs in (*case.gpu_libraries, "gpu") and any(
        build.device in ("cpu", "rocm") for build in builds
    ):
        return None
    if limit.cuda and not all(build.cuda and overlap(f"=={build.cuda}", limit.cuda) for build in builds):
        return None
    if limit.needs == "cuda" and subject.name in case.gpu_libraries and cuda_named_by(package):
        return None  # the package's own build string takes precedence over the table
    if case.stack.variables.get(f"{subject.name}_WITHOUT_{limit.needs}".upper(), "0") != "0":
        return None
    if limit.unless and _has_workaround(case, limit.unless):
        return None
    from_pip = package.manager == "pip" and not package.url and not package.build
    upstream = builds[-1].upstream if builds else from_pip
    if limit.builds != "any" and not (upstream and limit.builds in ("upstream", package.manager)):
        unlabelled = _is_wheel_python_range(limit) and not package.build
        return (
            replace(limit, status="warn", why="other versions have no official build") if unlabelled else None
        )
    is_too_new = builds and within(subject.spec, newer_than_tables(case, subject.name))
    if is_too_new or (_is_wheel_python_range(limit) and case.is_installed):
        return replace(limit, status="warn")
    return limit
