"""Which rank failed first, and how?"""

from collections.abc import Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.process import SIGKILL
from nbkit.model.training import Rank
from nbkit.rules.blame import blame, doing, naming
from nbkit.rules.diagnosis import is_fallout
from nbkit.rules.excerpts import exception_of, last_lines, main_stack

RAISED = Check("rank-raised", "The first rank to fail raised an exception.")
CRASHED = Check("rank-crashed", "The first rank to fail died in native code.")
KILLED = Check("rank-killed", "The first rank to fail got SIGKILL, as when memory runs out.")


def judge_casualties(ranks: Sequence[Rank]) -> Finding | None:
    culprits = _first_to_fail(ranks)
    blamed = {rank.number for rank in culprits}
    victims = [rank for rank in ranks if rank.error and rank.number not in blamed]
    return _failure(culprits, victims) if culprits else None


def _cause(rank: Rank) -> str | None:
    if rank.error or rank.death:
        return exception_of(rank.error) if rank.error else rank.death
    return None if rank.exit_code is None or rank.finished else f"exit code {rank.exit_code}, and no message"


def _first_to_fail(ranks: Sequence[Rank]) -> list[Rank]:
    """With all that failed in the same way. The healthy ranks raise too, on finding a peer gone."""
    failed = sorted(filter(_cause, ranks), key=lambda rank: rank.failed_at or rank.ended_at or 0)
    own_fault = [rank for rank in failed if not is_fallout(rank.error or "")]
    return [rank for rank in own_fault if _kind(rank) == _kind(own_fault[0])]


def _kind(rank: Rank) -> str:
    return "".join(letter for letter in str(_cause(rank)) if not letter.isdigit())


def _failure(culprits: Sequence[Rank], victims: Sequence[Rank]) -> Finding:
    first = culprits[0]
    who, when = naming(culprits, with_hosts=True, capital=True), f"while {doing(first)}"
    aftermath = f"\nThe errors of {naming(victims)} came of this." if victims else ""
    if first.error:
        return RAISED.failed(
            f"{who} raised an exception {when}: {_cause(first)}",
            evidence=last_lines(first.error, 8) + aftermath,
            fix="Mend what the exception names. Its whole traceback is in logs/training.log.",
            **blame(culprits),
        )
    if first.exit_code == -SIGKILL:
        return KILLED.failed(
            f"{who} died {when}: killed from outside, by SIGKILL, with no error of its own.",
            components=("memory",),
            evidence=aftermath.strip(),
            fix="That is how Linux and Slurm end a process that takes too much memory. Ask for more (--mem), "
            "or use fewer ranks; `dmesg` on that node tells.",
            **blame(culprits),
        )
    return CRASHED.failed(
        f"{who} crashed {when}: {_cause(first)}.",
        evidence=(main_stack(first.crash) + aftermath).strip(),
        fix="Native code failed, often since two libraries were not built for each other: see which were "
        "loaded. If it happens on one node only, suspect that node.",
        **blame(culprits),
    )
