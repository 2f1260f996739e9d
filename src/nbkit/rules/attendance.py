"""Did all ranks start, join one world, and report to the end? If not, who went first?"""

import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Launch, Rank
from nbkit.rules.blame import blame, doing, naming, whereabouts
from nbkit.rules.diagnosis import is_fallout
from nbkit.rules.wording import count, exception_of, last_lines, listing, main_stack

WRONG_WORLD = Check("wrong-world-size", source="https://github.com/horovod/horovod/issues/604")
WRONG_SPREAD = Check("wrong-ranks-a-host")
RAISED = Check("rank-raised")
CRASHED = Check("rank-crashed")
KILLED = Check("rank-killed")
RANKS_SILENT = Check("ranks-did-not-report")
UNCLEAN_EXIT = Check("unclean-exit")

_SEE_LOG = "Read logs/training.log in the run folder from the top: the first error is the cause."


def is_one_world(launch: Launch, ranks: Sequence[Rank]) -> bool:
    size = launch.plan.ranks
    return len(ranks) == size and {(rank.rank, rank.size) for rank in ranks} == {
        (n, size) for n in range(size)
    }


def judge_attendance(launch: Launch, ranks: Sequence[Rank], log: str, was_stopped: bool) -> Iterator[Finding]:
    asked = launch.plan.ranks
    world = _world(launch, ranks)
    yield from filter(None, [world, _spread(launch, ranks)])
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
    if culprits := _first_to_fail(ranks):
        yield _failure(culprits, [rank for rank in ranks if rank.error and rank not in culprits])
    elif launch.exit_code is not None and launch.ending in (None, "failure"):
        yield RANKS_SILENT.failed(
            f"{sum(rank.finished for rank in ranks)} of {count(asked, 'rank')} reported to the end "
            f"({whereabouts(ranks)}). The launcher exited with code {launch.exit_code}.",
            evidence=last_lines(log, 12),
            fix=f"{_SEE_LOG} A rank that vanishes without one has often run out of memory.",
        )


def _world(launch: Launch, ranks: Sequence[Rank]) -> Finding | None:
    asked = launch.plan.ranks
    if is_one_world(launch, ranks):
        return WRONG_WORLD.passed(f"The world has the {count(asked, 'rank')} asked for.")
    joined = [rank for rank in ranks if rank.size is not None]
    strays = [rank for rank in joined if rank.size != asked] or (joined if len(joined) >= asked else [])
    if not strays:
        return None
    return WRONG_WORLD.failed(
        f"Asked for one world of {count(asked, 'rank')}, but {naming(strays, with_hosts=True)} "
        f"started in {'worlds' if len(strays) > 1 else 'a world'} of size "
        f"{listing(rank.size for rank in strays)}." + _mismatch(launch, strays[0]),
        components=("mpi",)
        * any(rank.backend == "mpi" or "mpi" in {each.name for each in rank.libraries} for rank in strays),
        evidence="\n".join(f"pid {r.pid} on {r.host} is rank {r.rank} of {r.size}" for r in joined[:8]),
        fix="Start the ranks with the stack's own mpiexec, or srun --mpi=pmi2 for MPICH and --mpi=pmix "
        "for Open MPI, and let no wrapper drop "
        "that launcher's variables. Otherwise each trains alone, with no error.",
        **blame(strays),
    )


def _mismatch(launch: Launch, stray: Rank) -> str:
    mpi = next((each.version for each in stray.libraries if each.name == "mpi"), None)
    if not mpi or not launch.command:
        return ""
    launcher = " ".join(
        [PurePath(launch.command[0]).name, *(word for word in launch.command if word.startswith("--mpi="))]
    )
    return f" {launcher} and the stack's MPI ({mpi}) did not understand each other."


def _spread(launch: Launch, ranks: Sequence[Rank]) -> Finding | None:
    nodes, each = launch.plan.nodes, launch.plan.ranks // launch.plan.nodes
    if nodes == 1 or len(ranks) < launch.plan.ranks:
        return None
    hosts = Counter(rank.host for rank in ranks)
    if list(hosts.values()) == [each] * nodes:
        return WRONG_SPREAD.passed(f"The ranks were on {nodes} different hosts, {each} on each.")
    return WRONG_SPREAD.failed(
        f"Asked for {count(each, 'rank')} on each of {nodes} hosts, but there were "
        f"{listing(f'{number} on {host}' for host, number in hosts.items())}.",
        fix="Tell the launcher how many ranks go on a node, and see that the nodes have different host "
        "names.",
        hosts=tuple(host for host, number in hosts.items() if number != each),
    )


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
    if first.exit_code == -signal.SIGKILL:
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
        fix="Native code failed, often since two libraries were not built for each other: see which "
        "were loaded. "
        "If it happens on one node only, suspect that node.",
        **blame(culprits),
    )
