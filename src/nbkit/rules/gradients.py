"""Who brought a bad number into the allreduce? After it, every rank has it."""

import math
from collections.abc import Iterator, Sequence
from statistics import median_low

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Rank
from nbkit.rules.blame import blame, naming
from nbkit.rules.wording import figure

NOT_FINITE = Check("gradient-not-finite", "One rank brought NaN or infinity into an allreduce.")
OUTLIER = Check("gradient-corrupt", "One rank's gradients were far from the size of the others'.")

FAR = 20  # times the usual norm, or that part of it; sound ranks stay within 4
_FIX = (
    "The data and code are the same on every rank, so suspect that rank's GPU or memory. "
    "If it happens there again, leave the node out and tell an administrator."
)


def judge_gradients(ranks: Sequence[Rank]) -> Iterator[Finding]:
    """Only the first odd step can tell, since it spoils everybody's weights."""
    steps = list(zip(*([step.gradient_norm for step in rank.steps] for rank in ranks), strict=False))
    if len(ranks) < 2 or not steps:
        return
    for index, norms in enumerate(steps):
        recent = [
            norm
            for step in steps[max(0, index - 3) : index] or [norms]
            for norm in step
            if 0 < norm < math.inf
        ]
        usual = median_low(recent or [math.nan])
        odd = [rank for rank in ranks if not usual / FAR <= rank.steps[index].gradient_norm <= usual * FAR]
        if odd:
            if len(odd) < len(ranks):  # else no rank stands out, and the other proofs say what went wrong
                yield _culprit(odd, index, usual)
            return
    yield OUTLIER.passed("Before the allreduce, no rank's gradients stood out from the others'.")


def _culprit(odd: Sequence[Rank], index: int, usual: float) -> Finding:
    norm = odd[0].steps[index].gradient_norm
    check, what = (
        (OUTLIER, f"{figure(norm / usual)} times the usual size")
        if math.isfinite(norm)
        else (NOT_FINITE, f"of {'NaN' if math.isnan(norm) else 'infinity'}")
    )
    return check.failed(
        f"{naming(odd, with_hosts=True, capital=True)} brought gradients {what} into the allreduce of step "
        f"{index + 1}, which spread them to every rank.",
        evidence=f"Their norm was {norm:.4g}; the usual one is {usual:.4g}.",
        fix=_FIX,
        **blame(odd),
    )
