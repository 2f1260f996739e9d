"""Judges a whole run, from whatever facts it holds."""

from collections.abc import Iterator

from nbkit.model.assessment import Assessment
from nbkit.model.finding import Check, Finding, verdict_of, worst_first
from nbkit.model.run import RunRecord
from nbkit.model.stack import Component, Origin, Package
from nbkit.model.versions import spec_of, split_version
from nbkit.rules.attendance import judge_attendance
from nbkit.rules.components import components_of
from nbkit.rules.headline import run_headline
from nbkit.rules.imports import judge_imports
from nbkit.rules.plan import judge_plan, judge_reach
from nbkit.rules.proofs import judge_proofs
from nbkit.rules.resources import judge_resources
from nbkit.rules.setbacks import judge_setback

NOT_TRAINED = Check("not-trained")


def assess_run(run: RunRecord, expect_training: bool = True) -> Assessment:
    findings = worst_first([*_before_training(run), *_training(run)])
    headline = run_headline(run, findings)
    if expect_training and not run.launch:
        # Where another finding already says why, this one should not ask for attention too.
        report = NOT_TRAINED.left_open if can_go_on(run) else NOT_TRAINED.skipped
        findings = worst_first([*findings, report("The training pass was not run.")])
    return Assessment(headline, findings, run.request.strict, run.stack, _components(run), run.node, run)


def can_go_on(run: RunRecord) -> bool:
    return verdict_of(tuple(_before_training(run)), strict=False) == "pass"


def _before_training(run: RunRecord) -> Iterator[Finding]:
    yield from run.stack.remarks
    if run.node:
        yield from judge_resources(run.node, run.request)
    if run.node and run.probe:
        imports = list(judge_imports(run.probe))
        yield from imports
        if not any(finding.status == "fail" for finding in imports):
            yield from judge_plan(run.request, run.node, run.probe)
    if run.setback:
        yield judge_setback(run.setback, run.stack.name)


def _training(run: RunRecord) -> Iterator[Finding]:
    if run.launch and run.probe:
        yield from judge_attendance(run.launch, run.ranks)
        yield from judge_proofs(run.launch, run.ranks)
        yield from judge_reach(run.launch.plan, run.probe, "cuda" in _components(run))


def _components(run: RunRecord) -> dict[str, Component]:
    """What was imported outranks the metadata, which misses whatever PYTHONPATH brings in."""
    components = components_of(run.installed or run.stack)
    imported = {}
    if run.probe:
        imported = {"python": run.probe.python, **{each.name: each.version for each in run.probe.frameworks}}
        imported["horovod"] = next(
            (each.horovod.version for each in run.probe.frameworks if each.horovod), None
        )
    for name, written in imported.items():
        version, build = split_version(written or "")
        spec = spec_of(version)
        if version and not (name in components and components[name].spec == spec):
            package = Package(name, "system", Origin("", None, "imported"), spec, version, build)
            components[name] = Component(name, version, spec, package)
    return components
