"""Did all ranks start, join one world, and report to the end? If not, why?"""

from collections.abc import Iterator, Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Launch, Rank
from nbkit.rules.blame import whereabouts
from nbkit.rules.casualties import judge_casualties
from nbkit.rules.excerpts import last_lines
from nbkit.rules.hangs import judge_hang
from nbkit.rules.wording import count
from nbkit.rules.world import (
    judge_spread,
    judge_world,
)

RANKS_SILENT = Check("ranks-did-not-report", "Some ranks ended early, and none said why.")
UNCLEAN_EXIT = Check("unclean-exit", "The ranks finished, but then hung or exited with an error.")

_SEE_LOG = "Read logs/training.log in the run folder from the top: the first error is the cause."


def judge_attendance(launch: Launch, ranks: Sequence[Rank], log: str, was_stopped: bool) -> Iterator[Finding]:
    """`was_stopped` is when something outside, such as Slurm, has ended the ranks."""
    asked = launch.plan.ranks
    world = judge_world(launch, ranks)
    yield from filter(None, [world, judge_spread(launch, ranks)])
    if len(ranks) >= asked and all(rank.finished for rank in ranks):
        yield RANKS_SILENT.passed("Every rank reported to the end.")
        if launch.exit_code or launch.ending == "hang":
            ending = "did not exit" if launch.ending == "hang" else f"exited with code {launch.exit_code}"
            yield UNCLEAN_EXIT.warned(
                f"The ranks finished, but {ending}.", evidence=last_lines(log, 12), fix=_SEE_LOG
            )
        return
    if was_stopped or (world and world.status == "fail"):
        return  # whatever the ranks did next follows from that
    if casualties := judge_casualties(ranks):
        yield casualties
    elif launch.ending == "hang":
        yield judge_hang(launch, ranks)
    elif launch.exit_code is not None and launch.ending in (None, "failure"):
        yield RANKS_SILENT.failed(
            f"{sum(rank.finished for rank in ranks)} of {count(asked, 'rank')} reported to the end "
            f"({whereabouts(ranks)}). The launcher exited with code {launch.exit_code}.",
            evidence=last_lines(log, 12),
            fix=f"{_SEE_LOG} A rank that vanishes without one has often run out of memory.",
        )
