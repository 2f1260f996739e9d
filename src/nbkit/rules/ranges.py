"""One finding for all the builds that a line allows. It fails only when none of them can work."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from nbkit.knowledge.tables import tables
from nbkit.model.finding import Finding
from nbkit.model.stack import Component
from nbkit.model.versions import both, numbers, overlap, within
from nbkit.rules.builds import Build, releases_of
from nbkit.rules.case import Case, toolkits
from nbkit.rules.wording import NAMES, evidence


def known_span(name: str) -> str:
    """From the oldest series in the tables to the newest."""
    rows = [row.series for row in (toolkits() if name == "cuda" else releases_of(name))]
    if not rows:
        return ""
    *head, last = numbers(rows[-1])
    return f">={rows[0]},<{'.'.join(map(str, [*head, last + 1]))}"


def plausible(component: Component) -> str:
    """Its range, less the versions too old to be chosen, and those that will never be released."""
    spec = component.spec
    ends = [f"<={row.last}" for row in tables().retired if row.component == component.name and row.last]
    for bound in (known_span(component.name).partition(",")[0], *ends):
        if overlap(spec, bound):
            spec = both(spec, bound)
    return spec


def settle(builds: list[Build], judge: Callable[[Build], Finding]) -> Finding:
    component = builds[0].component
    findings = [replace(judge(build), evidence=evidence(component)) for build in builds]
    newest = findings[-1]
    if not newest.needs_attention or newest.status == "unknown":
        return newest
    if all(finding.status == "fail" for finding in findings) and within(
        plausible(component), known_span(component.name)
    ):
        return newest
    if component.version and len({finding.status for finding in findings}) == 1:
        return replace(newest, status="warn")
    lead = f"{NAMES[component.name]} is not tied to one build, and the newest known is in doubt"
    return replace(newest, status="warn", message=f"{lead}: {newest.message}")


def for_each_user(case: Case, judge: Callable[[Build], Finding]) -> Iterator[Finding]:
    """The toolkit's finding is left out when a framework's has said as much."""
    said: set[str] = set()
    for builds in case.cuda_users:
        finding = settle(builds, judge)
        if builds[0].component.name != "cuda" or not said & {finding.status, "fail"}:
            yield finding
        said.add(finding.status)
