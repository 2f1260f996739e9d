"""`nbkit fix`: repairs a stack file by the tables and the resolvers, and then, if asked, by trying it."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from nbkit.environments.catalogue import find_stack
from nbkit.knowledge.load import load_knowledge
from nbkit.launch.node_probe import probe_node
from nbkit.model.assessment import Assessment
from nbkit.model.errors import InputError
from nbkit.model.evidence import Evidence
from nbkit.model.finding import Finding, worst_first
from nbkit.model.node import Target, arch_name
from nbkit.model.request import Request
from nbkit.report.fix import Fix
from nbkit.rules.evidence.coverage import coverage_sentence
from nbkit.rules.evidence.resolution import ADVICE_TO_FIX, NOT_RESOLVED, UNREACHABLE
from nbkit.rules.stack.assess import assess
from nbkit.rules.stack.reproducibility import OPEN_PINS
from nbkit.rules.stack.spelling import MISSPELT
from nbkit.rules.wording import count, deciding_sentence, listing
from nbkit.system.progress import say
from nbkit.workflows.check import as_texts
from nbkit.workflows.fix.draft import Draft
from nbkit.workflows.fix.pins import Judge, settle
from nbkit.workflows.fix.proof import COMMAND_FAILS, Outcome, proved, with_fewest_changes
from nbkit.workflows.fix.tries import Test, trying
from nbkit.workflows.target import chosen_node, with_default_target


def fix(
    stack: str | os.PathLike[str],
    *,
    keep: Iterable[str] = (),
    python: str | None = None,
    prove: bool = False,
    test: str | None = None,
    timeout: float = 600,
    target: str | os.PathLike[str] | None = None,
    arch: str | None = None,
    driver: str | None = None,
    gpu_model: str | None = None,
) -> Fix:
    """Find the nearest stack file that works. The options are those of `nbkit fix`. Nothing is written."""
    version, *described = as_texts(python, target, arch, driver, gpu_model)
    seconds = Request(timeout=timeout).timeout
    if test is not None and not test.strip():
        raise InputError("the command to test is empty")
    with chosen_node(with_default_target(Target(*described))) as chosen:
        original, node = Draft.read(find_stack(str(stack)), chosen.arch, version), chosen.node()
    if (prove or test) and node.arch not in (None, arch_name(platform.machine())):
        raise InputError(f"the target is {node.arch}, so a fix can be proved only on that kind of CPU")
    judge = Judge(original, node, (chosen.is_target and bool(node.gpus)) or None, _kept(original, keep))
    say(f"Resolving {original.stack.name}")
    draft = settle(original, judge)
    if (prove or test) and _can_be_tried(draft, judge):
        with trying(original, judge, Test(test, seconds, bool(probe_node().gpus))) as tries:
            outcome = proved(draft, judge, tries)
    else:
        draft = with_fewest_changes(draft, judge)
        outcome = Outcome(draft, Evidence(judge.resolution(draft)))
    final = outcome.draft
    assessment = _assessment(outcome, judge, must_resolve=prove or bool(test))
    return Fix(assessment, final.edits, "" if original.is_new else original.text, final.text, final.encoding)


def _kept(draft: Draft, names: Iterable[str]) -> frozenset[str]:
    kept = frozenset(map(canonicalize_name, [names] if isinstance(names, str) else names))
    listed = {
        name
        for each in draft.stack.packages
        for name in (canonicalize_name(each.name), load_knowledge().blamed_name(each.name))
    }
    if unknown := sorted(kept - listed):
        raise InputError(f"{draft.stack.name} does not list {listing(unknown)}, so there is nothing to keep")
    return kept | {each.name for each in draft.stack.packages if canonicalize_name(each.name) in kept}


def _can_be_tried(draft: Draft, judge: Judge) -> bool:
    """Install nothing for a file that will fail anyway, least of all a misspelt name."""
    return not judge.resolution(draft).obstacle and not any(
        each.status == "fail" or each.id == MISSPELT.id for each in judge.faults(draft)
    )


def _assessment(outcome: Outcome, judge: Judge, must_resolve: bool) -> Assessment:
    judged = assess(judge.case(outcome.draft, outcome.evidence))
    findings: Sequence[Finding] = [
        *outcome.findings,
        *(each for each in judged.findings if each.id != OPEN_PINS.id),
    ]
    if must_resolve:
        findings = [replace(each, fix=each.fix.removesuffix(ADVICE_TO_FIX)) for each in findings]
    else:  # the tables alone are enough for `nbkit check`
        findings = [
            replace(each, leaves_open=False) if each.id in (UNREACHABLE.id, NOT_RESOLVED.id) else each
            for each in findings
        ]
    if outcome.gave_up:
        findings = [replace(each, status="warn") if each.status == "fail" else each for each in findings]
    has_run = any(each.id == COMMAND_FAILS.id for each in findings)
    coverage = (
        replace(judged.coverage, evidence=(*judged.coverage.evidence, "command"))
        if has_run
        else judged.coverage
    )
    judged = replace(judged, findings=worst_first(findings), coverage=coverage)
    return replace(judged, headline=_headline(judged, outcome.draft))


def _headline(judged: Assessment, draft: Draft) -> str:
    if cause := deciding_sentence(judged.findings, strict=False):
        return f"No fix was {'found' if judged.verdict == 'fail' else 'confirmed'}. {cause}".strip()
    shown = {
        "tables": "passes `check`, but could not be resolved",
        "resolution": "resolves and passes `check`. --prove also installs and imports it",
        "imports": "installs, and its packages import",
        "command": "installs, and the command passes",
    }[judged.coverage.evidence[-1]]
    name, changes = Path(judged.stack.path).name, len(draft.changes)
    subject = f"With {count(changes, 'change')}, {name}" if changes else f"{name} needs no change: it"
    subject = f"A new {name}, drafted from the imports," if draft.is_new else subject
    return f"{subject} {shown}. {coverage_sentence(judged.coverage, judged.stack)}".strip()
