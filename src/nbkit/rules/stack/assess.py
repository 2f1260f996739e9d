"""Checks a stack against a node, by the tables and by any evidence that was gathered."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from nbkit.knowledge.lookup import Knowledge
from nbkit.model.assessment import Assessment
from nbkit.model.evidence import Coverage, Evidence
from nbkit.model.finding import VERDICTS, Finding, worst_first
from nbkit.model.node import Node
from nbkit.model.request import Request
from nbkit.model.stack import Stack
from nbkit.rules.evidence.coverage import coverage_of, coverage_sentence, requested
from nbkit.rules.evidence.resolution import as_resolved, judge_resolution
from nbkit.rules.node.gpu_health import judge_health
from nbkit.rules.node.resources import judge_drivers, judge_fabric
from nbkit.rules.stack.case import Case
from nbkit.rules.stack.components import components_of
from nbkit.rules.stack.conflicts import judge_contradictions, judge_two_mpis
from nbkit.rules.stack.cuda import (
    judge_follower_cuda,
    judge_framework_cuda,
    judge_library_cuda,
    judge_suffixes,
    judge_two_cudas,
)
from nbkit.rules.stack.fixes import Rule, with_suggested_pins
from nbkit.rules.stack.gpus import judge_cpu_builds, judge_driver, judge_kernels
from nbkit.rules.stack.outside_tables import judge_outside_tables, judge_retired
from nbkit.rules.stack.platform import judge_availability, judge_platform
from nbkit.rules.stack.reproducibility import judge_reproducibility
from nbkit.rules.stack.spelling import judge_spelling
from nbkit.rules.stack.wheels import judge_pairs
from nbkit.rules.wording import count, deciding_sentence

# Causes come before their consequences. The value is True if different pins can fix what the rule finds.
_RULES: dict[Rule, bool] = {
    judge_spelling: False,
    judge_platform: False,
    judge_availability: True,
    judge_suffixes: True,
    judge_contradictions: False,
    judge_two_cudas: False,
    judge_two_mpis: False,
    judge_cpu_builds: True,
    judge_kernels: True,
    judge_driver: True,
    judge_framework_cuda: True,
    judge_library_cuda: True,
    judge_follower_cuda: True,
    judge_pairs: True,
    judge_retired: False,
    judge_outside_tables: False,
}


def judge_compatibility(case: Case) -> list[Finding]:
    by_tables = [
        with_suggested_pins(finding, rule, case, list(_RULES)) if pins_can_fix else finding
        for rule, pins_can_fix in _RULES.items()
        for finding in dict.fromkeys(rule(case))
    ]
    findings = [*by_tables, *judge_resolution(case)]
    if not (case.evidence.binaries or case.evidence.imports):  # a plain `check` need not load their rules
        return findings
    from nbkit.rules.evidence.binaries import judge_binaries, without_overruled
    from nbkit.rules.evidence.imports import judge_import_trials

    return [*without_overruled(case, findings), *judge_binaries(case), *judge_import_trials(case)]


def assess_variants(
    stacks: list[Stack],
    node: Node,
    knowledge: Knowledge,
    is_target: bool,
    strict: bool = False,
    here: Node | None = None,
    evidence_for: Callable[[Stack], Evidence] = lambda stack: Evidence(),
) -> list[Assessment]:
    """Assess each variant of a stack.

    If the user named a target that has GPUs, the stack is expected to use them. `here`, the local machine,
    gets only the health checks.
    """
    wants_gpu = (is_target and bool(node.gpus)) or None
    return [
        assess(Case(stack, node, knowledge, wants_gpu, evidence_for(stack)), here, strict) for stack in stacks
    ]


def combine_variants(results: Sequence[Assessment]) -> Assessment:
    """Combine the assessments of a file's variants into one, with the worst verdict and all findings."""
    if len(results) == 1:
        return results[0]
    findings = worst_first(
        replace(finding, message=f"{result.stack.variant}: {finding.message}")
        for result in results
        for finding in result.findings
    )
    worst = min(results, key=lambda result: VERDICTS.index(result.verdict))
    verdicts = ", ".join(f"{result.stack.variant} {result.verdict}" for result in results)
    cause = (
        _what_was_judged(worst.coverage, worst.stack)
        if worst.verdict == "pass"
        else f"{worst.stack.variant}: {worst.headline}"
    )
    shared = {
        name: component
        for name, component in worst.components.items()
        if all(
            name in each.components and each.components[name].version == component.version for each in results
        )
    }
    return replace(
        worst,
        headline=f"Variants: {verdicts}. {cause}",
        findings=findings,
        stack=replace(worst.stack, variant=""),
        components=shared,
        results=tuple(results),
    )


def check_headline(case: Case, findings: tuple[Finding, ...], strict: bool, coverage: Coverage) -> str:
    node, cause = case.node, deciding_sentence(findings, strict)
    facts = [node.arch, *case.gpus, node.driver and f"driver {node.driver}"]
    where = f" on {', '.join(filter(None, facts))}" if any(facts) else ""
    if not cause:
        cause = f"No known problem in {case.stack.name}{where}. "
        if not case.frameworks:
            cause += "The stack has no framework. "
        elif case.cuda_users and node.gpus == ():
            cause += "No GPU here: give --gpu-model and --driver, or --target, to check GPU support. "
        elif unknown := sum(finding.status == "unknown" for finding in findings):
            cause += f"But {count(unknown, 'check')} could not be made. "
    return cause + _what_was_judged(coverage, case.stack)


def _what_was_judged(coverage: Coverage, stack: Stack) -> str:
    notes = "".join(f"{each.message} " for each in stack.remarks if each.status == "skip")
    return notes + coverage_sentence(coverage, stack) + _what_was_done(coverage)


def _what_was_done(coverage: Coverage) -> str:
    return {
        "resolution": "It was resolved, but nothing was installed or run.",
        "binaries": "Its binaries were read, but nothing was run.",
        "imports": "Its packages were imported, but nothing was trained.",
    }.get(coverage.evidence[-1], "Nothing was installed or run.")


def assess(declared: Case, here: Node | None = None, strict: bool = False) -> Assessment:
    case, nodes = as_resolved(declared), [declared.node, here] if here else [declared.node]
    findings = worst_first(
        [
            *judge_compatibility(case),
            *judge_drivers(nodes, Request(gpus=None if case.cuda_users else 0)),
            *judge_health(nodes),
            *judge_fabric(nodes),
            *case.stack.remarks,
            *judge_reproducibility(declared),
        ]
    )
    coverage = coverage_of(case, findings, requested(declared.stack))
    return Assessment(
        check_headline(case, findings, strict, coverage), findings, strict, declared.stack,
        components_of(case.stack, case.knowledge), case.node, coverage=coverage,
        resolved=case.evidence.resolved,
    )  # fmt: skip
