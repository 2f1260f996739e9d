"""JUnit XML, a test case a finding."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from nbkit.model.assessment import Assessment
from nbkit.model.finding import Finding
from nbkit.report.markup import printable


def junit_text(assessment: Assessment) -> str:
    outcomes = [_outcome(finding, assessment) for finding in assessment.findings]
    totals = {
        "tests": str(len(outcomes)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "skipped": str(outcomes.count("skipped")),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=f"nbkit: {assessment.stack.name}")
    for finding, outcome in zip(assessment.findings, outcomes, strict=True):
        case = SubElement(suite, "testcase", classname=f"nbkit.{assessment.stack.name}", name=finding.id)
        parts = (
            f"{finding.status}: {finding.message}",
            finding.evidence,
            finding.fix and f"fix: {finding.fix}",
        )
        detail = (
            SubElement(case, outcome, message=finding.message) if outcome else SubElement(case, "system-out")
        )
        detail.text = "\n".join(filter(None, parts))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{printable(tostring(root, encoding="unicode"))}\n'


def _outcome(finding: Finding, assessment: Assessment) -> str | None:
    if finding.fails(assessment.strict):
        return "failure"
    if finding.leaves_open and assessment.verdict == "incomplete":
        return "error"  # with skips alone, a dashboard would show an incomplete run as green
    return "skipped" if finding.status in ("skip", "unknown") else None
