"""Gives one finding for all the builds that a version range allows. It fails only if no build can work."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from nbkit.model.finding import Finding
from nbkit.model.stack import Component
from nbkit.model.versions import both, numbers, overlap
from nbkit.rules.stack.builds import Build
from nbkit.rules.stack.case import Case
from nbkit.rules.stack.components import cuda_named_by
from nbkit.rules.wording import evidence


def newer_than_tables(case: Case, name: str) -> str:
    """Return the spec of the versions that are newer than every series in the tables."""
    if not (known := _known_series(case, name)):
        return ""
    *head, last = numbers(known[-1])
    return f">={'.'.join(map(str, [*head, last + 1]))}"


def likely_versions(case: Case, component: Component) -> str:
    """Return the component's spec without versions that are unreleased or too old for a solver to pick."""
    spec, name = component.spec, component.name
    bounds = [f"<={row.last}" for row in case.knowledge.tables.retired if row.component == name and row.last]
    if not component.version and (known := _known_series(case, name)):
        bounds.append("|".join([*(f"=={series}.*" for series in known), newer_than_tables(case, name)]))
    for bound in bounds:
        if overlap(spec, bound):
            spec = both(spec, bound)
    return spec


def judge_range(
    case: Case, builds: list[Build], judge: Callable[[Build], Finding], conda_avoids: bool = False
) -> Finding:
    """Judge each build and return one finding. Set `conda_avoids` if conda's solver avoids this problem."""
    component = builds[0].component
    origin = evidence(component)
    findings = [replace(judge(build), evidence=origin) for build in builds]
    acceptable = [finding for finding in findings if finding.status not in ("fail", "warn")]
    if acceptable and (
        acceptable[-1] is findings[-1] or (conda_avoids and component.package.manager == "conda")
    ):
        return acceptable[-1]
    newest = findings[-1]
    is_all_known = (
        component.version
        or cuda_named_by(component.package)
        or not overlap(likely_versions(case, component), newer_than_tables(case, component.name))
    )
    if is_all_known and len({finding.status for finding in findings}) == 1:
        return newest
    lead = f"The stack allows several builds of {component.title}, and a solver takes the newest."
    return replace(newest, status="warn", message=f"{lead} {newest.message}")


def for_each_cuda_user(
    case: Case, judge: Callable[[Build], Finding], conda_avoids: bool = False
) -> Iterator[Finding]:
    """Yield a finding for each of `case.cuda_users`.

    The toolkit's finding is left out if a framework's finding failed or has the same status.
    """
    reported: set[str] = set()
    for builds in case.cuda_users:
        finding = judge_range(case, builds, judge, conda_avoids)
        if builds[0].component.name != "cuda" or not reported & {finding.status, "fail"}:
            yield finding
        reported.add(finding.status)


def _known_series(case: Case, name: str) -> list[str]:
    return [
        row.series for row in (case.knowledge.toolkits() if name == "cuda" else case.knowledge.releases(name))
    ]
