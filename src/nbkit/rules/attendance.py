"""Did all ranks start, join one world, and report to the end?"""

from collections.abc import Iterator, Sequence
from typing import Any

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Launch, Rank
from nbkit.rules.wording import count, exception_of, last_lines, listing

WRONG_WORLD = Check("wrong-world-size", ("mpi",), "https://github.com/horovod/horovod/issues/604")
RANK_FAILED = Check("rank-failed")
RANKS_SILENT = Check("ranks-did-not-report")
UNCLEAN_EXIT = Check("unclean-exit", ("mpi",))

_SEE_LOG = "Read logs/training.log in the run folder from the top: the first error is the cause."
_PHASES = {
    "import": "importing the framework",
    "init": "joining the world",
    "collectives": "testing the collectives",
    "training": "training",
    "reference": "training the reference",
    "done": "shutting down",
}


def blame(ranks: Sequence[Rank]) -> dict[str, Any]:
    """The details of a finding that point at these ranks."""
    return {
        "ranks": tuple(rank.number for rank in ranks),
        "hosts": tuple(sorted({rank.host for rank in ranks})),
    }


def naming(ranks: Sequence[Rank]) -> str:
    return f"rank{'s' * (len(ranks) > 1)} {listing(rank.number for rank in ranks)}"


def whereabouts(ranks: Sequence[Rank]) -> str:
    groups = {doing: [rank for rank in ranks if rank.phase == phase] for phase, doing in _PHASES.items()}
    return (
        "; ".join(f"{naming(group)}: {doing}" for doing, group in groups.items() if group)
        or "no rank started"
    )


def is_one_world(launch: Launch, ranks: Sequence[Rank]) -> bool:
    size = launch.plan.ranks
    return len(ranks) == size and {(rank.rank, rank.size) for rank in ranks} == {
        (n, size) for n in range(size)
    }


def judge_attendance(launch: Launch, ranks: Sequence[Rank]) -> Iterator[Finding]:
    asked = launch.plan.ranks
    joined = [rank for rank in ranks if rank.size is not None]
    if is_one_world(launch, ranks):
        yield WRONG_WORLD.passed(f"The world has the {count(asked, 'rank')} asked for.")
    elif any(rank.size != asked for rank in joined) or len(joined) >= asked:
        yield WRONG_WORLD.failed(
            f"Asked for one world of {count(asked, 'rank')}, but {len(joined)} started "
            f"in worlds of size {listing(rank.size for rank in joined)}.",
            evidence="\n".join(f"pid {r.pid} on {r.host} is rank {r.rank} of {r.size}" for r in joined[:8]),
            fix="Start the ranks with the mpiexec of the MPI that Horovod links, and let no wrapper drop "
            "its PMI variables. Otherwise each trains alone, with no error.",
        )
    # Horovod raises this on the healthy ranks when another has failed.
    failed = [rank for rank in ranks if rank.crash or (rank.error and "has been shut down" not in rank.error)]
    if failed:
        yield _failure(failed)
    if len(ranks) >= asked and all(rank.finished for rank in ranks):
        yield RANKS_SILENT.passed("Every rank reported to the end.")
        if launch.exit_code and not failed:
            yield UNCLEAN_EXIT.warned(
                f"The ranks finished, but the launcher exited with code {launch.exit_code}.",
                evidence=last_lines(launch.log_tail, 12),
                fix=_SEE_LOG,
            )
    elif launch.exit_code is not None and not failed:
        yield RANKS_SILENT.failed(
            f"{sum(rank.finished for rank in ranks)} of {count(asked, 'rank')} reported to the end "
            f"({whereabouts(ranks)}). The launcher exited with code {launch.exit_code}.",
            evidence=last_lines(launch.log_tail, 12),
            fix=f"{_SEE_LOG} A rank that vanishes without one has often run out of memory.",
        )


def _failure(failed: Sequence[Rank]) -> Finding:
    first = failed[0]
    crash = (first.crash or "").splitlines()
    cause = exception_of(first.error) if first.error else crash[0]
    return RANK_FAILED.failed(
        f"{naming(failed).capitalize()} failed while {_PHASES.get(first.phase, first.phase)}: {cause}",
        evidence=last_lines(first.error, 12) if first.error else "\n".join(crash[:12]),
        fix=_SEE_LOG,
        **blame(failed),
    )
