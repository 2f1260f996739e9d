"""Is a run slower than an earlier one, by more than noise can explain?"""

from collections.abc import Iterator, Sequence

from nbkit.model.comparison import PaceChange
from nbkit.model.measurements import Pace
from nbkit.model.run import RunRecord
from nbkit.model.training import Rank, slowest_timings
from nbkit.rules.links import is_crowded
from nbkit.rules.wording import bytes_text

# No run can see how it differs from the next by the luck of its cores and its memory; these allow for that.
STEP_ALLOWANCE = 1.4
LOOSE_ALLOWANCE = 2.5  # for an allreduce, and for ranks that take turns on a core


def compare_paces(before: RunRecord, after: RunRecord) -> tuple[PaceChange, ...]:
    """Nothing, unless both timed the same work."""
    if _work(before) != _work(after):
        return ()
    old, new = dict(_step_paces(before.ranks)), dict(_step_paces(after.ranks))
    allowance = LOOSE_ALLOWANCE if is_crowded(before.ranks) and is_crowded(after.ranks) else STEP_ALLOWANCE
    changes = [_change(what, old[what], new[what], allowance) for what in old if what in new]
    shared = list(zip(slowest_timings(before.ranks), slowest_timings(after.ranks), strict=False))
    if shared and len(after.ranks) > 1:
        earlier, later = shared[-1]
        if earlier.pace and later.pace and earlier.bytes == later.bytes:
            what = f"an allreduce of {bytes_text(later.bytes)}"
            changes.append(_change(what, earlier.pace, later.pace, LOOSE_ALLOWANCE))
    return tuple(changes)


def _work(run: RunRecord) -> object:
    return [rank.speed and (rank.speed.parameters, rank.speed.batch) for rank in run.ranks]


def _step_paces(ranks: Sequence[Rank]) -> Iterator[tuple[str, Pace]]:
    speeds = [rank.speed for rank in ranks if rank.speed]
    for what, paces in (
        ("a training step", [speed.step_pace for speed in speeds]),
        ("a step without its allreduce", [speed.compute_pace for speed in speeds]),
    ):
        if known := list(filter(None, paces)):
            yield what, max(known, key=lambda pace: pace.seconds)


def _change(what: str, before: Pace, after: Pace, allowance: float) -> PaceChange:
    ratio = after.seconds / before.seconds
    return PaceChange(what, before.seconds, after.seconds, ratio, allowance + before.noise + after.noise)
