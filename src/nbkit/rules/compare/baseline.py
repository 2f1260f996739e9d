"""Compares a run with its baseline, or with the original run that it repeats."""

from collections.abc import Iterator, Sequence

from nbkit.knowledge.lookup import Knowledge
from nbkit.model.assessment import Comparison
from nbkit.model.finding import Check, Finding
from nbkit.model.run import RunRecord
from nbkit.payload.plan import TOLERANCE
from nbkit.rules.compare.conditions import can_change_work, changed_conditions
from nbkit.rules.compare.identity import programs_of
from nbkit.rules.compare.recorded import has_finished
from nbkit.rules.compare.results import (
    compare_measurements,
    compare_numbers,
    compare_paces,
    why_not_comparable,
)
from nbkit.rules.compare.speed import judge_speed_change
from nbkit.rules.compare.work import compare_work, judge_work
from nbkit.rules.excerpts import first_lines
from nbkit.rules.wording import count, listing

RESULTS = Check("results-differ", "The losses or weights differ from the earlier run's beyond the tolerance.")
REGRESSED = Check("worked-in-baseline", "A check that passed in the baseline gives a warning in this run.")

# These findings only warn, because there are workarounds. They fail if they passed in the baseline.
_MUST_NOT_REGRESS = ("keras-optimizer-broken",)


def compare(before: RunRecord, after: RunRecord, knowledge: Knowledge) -> Comparison:
    return Comparison(
        compare_numbers(before, after),
        compare_paces(before, after),
        changed_conditions(before, after, knowledge),
        compare_measurements(before, after),
        compare_work(before, after),
    )


def why_no_baseline(run: RunRecord) -> str | None:
    """Return the reason why nothing can be compared with this run, or None if something can."""
    if _skips_test(run):
        return None if has_finished(run) else f"{listing(programs_of(run))} did not finish"
    return "it did not finish training" if why_not_comparable(run, run) else None


def judge_comparison(comparison: Comparison, before: RunRecord, after: RunRecord) -> Iterator[Finding]:
    skips_test = _skips_test(before) or _skips_test(after)
    if comparison.work:
        setup = [each for each in comparison.circumstances if can_change_work(each)]
        yield from judge_work(comparison.work, setup, before, after, is_alone=skips_test)
    if skips_test:
        yield RESULTS.skipped("nbkit's test model was not compared, since it did not run in both runs.")
        return
    yield _judge_results(comparison, before, after)
    # A repeat may be on another machine, so its speed is not compared.
    if not after.is_repeat and after.launch:
        yield judge_speed_change(comparison.speed, before, after)


def _skips_test(run: RunRecord) -> bool:
    """Whether the run was meant to be only the user's work, or its stack has no framework to test."""
    has_only_work = not run.launch and has_finished(run)
    return bool(programs_of(run)) and (run.request.skip_builtin or run.skips_proofs or has_only_work)


def judge_regressions(before: Sequence[Finding], after: Sequence[Finding]) -> Iterator[Finding]:
    worked = {each.id for each in before if each.status == "pass" and each.id in _MUST_NOT_REGRESS}
    for each in after:
        if each.status == "warn" and each.id in worked:
            message = f"This worked in the baseline: {each.message}"
            yield REGRESSED.failed(message, components=each.components, fix=each.fix, source=each.source)


def _judge_results(comparison: Comparison, before: RunRecord, after: RunRecord) -> Finding:
    numbers, changes = comparison.numbers, comparison.circumstances
    other = "the original" if after.is_repeat else "the baseline"
    evidence = first_lines(changes)
    what = listing((change.name for change in changes), most=4)
    if numbers.outcome == "not-comparable":
        return RESULTS.left_open(
            f"nbkit's test model cannot be compared with {other}'s: {why_not_comparable(before, after)}.",
            is_consequence=not (after.ranks and after.ranks[0].weights),
        )
    if numbers.outcome == "bit-identical":
        steps = count(len(after.ranks[0].steps), "step")
        although = f", although these differed: {what}" if changes else ""
        return RESULTS.passed(
            f"nbkit's test model is bit-identical to {other} in all {steps}{although}.", evidence=evidence
        )
    gaps = f"the weights by up to {numbers.weight_gap:.1e} and the losses by {numbers.loss_gap:.1e}"
    if numbers.outcome == "within-tolerance":
        return RESULTS.passed(
            f"nbkit's test model is equal to {other} within tolerance ({TOLERANCE:.0e}): the bits first "
            f"differ at {_step_text(numbers.first_bit_step)}, {gaps}. "
            f"What differed: {what or 'nothing that nbkit records'}.",
            evidence=evidence,
        )
    reason = f"The most likely reason is {changes[0]}." if changes else "nbkit recorded no change of setup."
    return RESULTS.failed(
        f"nbkit's test model is different from {other}: the runs diverge at "
        f"{_step_text(numbers.parting_step)}, {gaps}. {reason}",
        evidence=evidence,
        fix="Undo these differences one at a time, from the top."
        if changes
        else "Suspect the hardware: run it again, here and on another node.",
    )


def _step_text(number: int | None) -> str:
    return f"step {number}" if number else "step 0 (the starting weights)"
