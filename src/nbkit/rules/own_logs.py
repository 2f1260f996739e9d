"""A failed run explains itself: its logs go through the signatures of `nbkit explain`."""

from collections.abc import Sequence

from msgspec.structs import replace

from nbkit.knowledge.tables import signatures
from nbkit.model.finding import Finding
from nbkit.model.run import RunRecord
from nbkit.readers.job_log import LogReader
from nbkit.rules.diagnosis import diagnose

_MERE_EVENTS = (  # findings that say what happened, but not why
    *("python-broken", "framework-broken", "horovod-broken", "pip-install-failed", "import-hung"),
    *("rank-raised", "rank-crashed", "ranks-did-not-report", "ranks-did-not-start", "ranks-all-waiting"),
    *("not-on-gpu", "deadline-passed", "job-did-not-run"),
)


def with_log_findings(run: RunRecord, findings: Sequence[Finding]) -> list[Finding]:
    """The causes that the logs show go before the failure that they explain, which then follows from them."""
    events = [each for each in findings if each.status == "fail" and each.id in _MERE_EVENTS]
    causes = _causes(run, events[0]) if events else []
    if not causes:
        return list(findings)
    at = findings.index(events[0])
    return [*findings[:at], *causes, replace(events[0], is_consequence=True), *findings[at + 1 :]]


def _causes(run: RunRecord, event: Finding) -> list[Finding]:
    log = LogReader(signatures())
    for name, text in run.logs.items():
        if name.startswith(_logs_of_last_step(run)):
            log.read_text(name, text)
    if run.probe and not run.launch:  # a crash leaves no line in the log
        log.read_text("probes", "\n".join(each.death or "" for each in run.probe.frameworks))
    log.read_text(
        "ranks", "\n".join(f"[rank{rank.number}]: {rank.death}" for rank in run.ranks if rank.death)
    )
    # The journals tell better than any launcher who died, and of what signal.
    told_better = ("killed", "segfault")
    hosts = {rank.number: rank.host for rank in run.ranks}
    return [
        replace(
            finding,
            ranks=finding.ranks or event.ranks,
            hosts=tuple(sorted({hosts[rank] for rank in finding.ranks if rank in hosts}))
            or finding.hosts
            or event.hosts,
        )
        for finding in diagnose(log)
        if finding.status == "fail" and finding.id not in told_better and not _is_of_victims(finding, event)
    ]


def _logs_of_last_step(run: RunRecord) -> tuple[str, ...]:
    if run.launch or (run.environment and run.placement != "here"):
        return "logs/training", "ranks/"
    return ("logs/probe",) if run.probe else ("logs/install",)


def _is_of_victims(finding: Finding, event: Finding) -> bool:
    return bool(finding.ranks and event.ranks) and set(finding.ranks).isdisjoint(event.ranks)
