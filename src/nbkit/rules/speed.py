"""Does one rank hold the others up, and do more ranks train faster?"""

from collections.abc import Iterator, Sequence
from statistics import median_low

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Plan, Rank, scaling_efficiency
from nbkit.rules.blame import blame, naming
from nbkit.rules.wording import figure

STRAGGLER = Check("straggler", "One rank computes a step much more slowly than the others.")
POOR_SCALING = Check("poor-scaling", "With `--size large`, the ranks' efficiency is under 60%.")

STRAGGLES_AT = {"gpu": 1.25, "cpu": 1.75}  # times the usual; cores share caches, and are shared with others
NOISE_SECONDS = 0.005  # a turn of the operating system's scheduler
LEAST_EFFICIENCY = 0.6


def judge_speed(plan: Plan, ranks: Sequence[Rank], is_crowded: bool) -> Iterator[Finding]:
    """`is_crowded` is when there are more ranks than cores."""
    efficiency = scaling_efficiency(ranks)
    if efficiency is not None:
        straggler = _straggler(plan, ranks)
        yield straggler
        yield _scaling(plan, efficiency, is_crowded, straggler.needs_attention)


def _straggler(plan: Plan, ranks: Sequence[Rank]) -> Finding:
    """Not by step times: an allreduce makes all ranks as slow as the slowest."""
    seconds = {rank.number: rank.speed.compute_seconds for rank in ranks if rank.speed}
    usual = median_low(seconds.values())
    limit = max(usual * STRAGGLES_AT[plan.device], usual + NOISE_SECONDS)
    slowest = max(seconds.values())
    if slow := [rank for rank in ranks if seconds[rank.number] > limit]:
        return STRAGGLER.warned(
            f"{naming(slow, with_hosts=True, capital=True)} took {slowest / usual:.1f} times as long as the "
            f"others to compute a step ({figure(slowest * 1000)} ms, not {figure(usual * 1000)}), and all "
            "must wait for that.",
            components=("gpu",) if plan.device == "gpu" else (),
            fix="Look there for another process on its cores or GPU, or for a hot GPU. Or leave that "
            "node out.",
            **blame(slow),
        )
    span = f"{figure(min(seconds.values()) * 1000)} to {figure(slowest * 1000)} ms"
    return STRAGGLER.passed(f"No rank holds the others up: each computes a step in {span}.")


def _scaling(plan: Plan, efficiency: float, is_crowded: bool, has_straggler: bool) -> Finding:
    gain = efficiency * plan.ranks
    measured = f"{plan.ranks} ranks train {gain:.2f} times as fast as one: {efficiency:.0%} efficiency"
    if plan.size == "quick":
        return POOR_SCALING.skipped(f"{measured}. The model is too small to judge by; try --size large.")
    if is_crowded:
        return POOR_SCALING.skipped(f"{measured}. They share cores, so that is not judged.")
    if efficiency >= LEAST_EFFICIENCY:
        return POOR_SCALING.passed(f"{measured}.")
    return POOR_SCALING.warned(
        f"{measured}.",
        fix="Mend the straggler."
        if has_straggler
        else "Look at the allreduce's bandwidth. A larger batch hides more of it.",
        is_consequence=has_straggler,
    )
