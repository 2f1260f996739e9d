"""When a job stops making progress, whom are the others waiting for?"""

import re
from collections.abc import Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Launch, Rank
from nbkit.rules.blame import blame, doing, naming, whereabouts
from nbkit.rules.excerpts import main_stack
from nbkit.rules.wording import rank_numbers

HANG = Check("rank-hung", "One rank stopped making progress, and the others waited for it.")
ALL_WAITING = Check(
    "ranks-all-waiting", "Every rank arrived at a collective, but their messages did not.", ("network",)
)
NEVER_STARTED = Check("ranks-did-not-start", "The launcher never started some ranks.")

MORE_PATIENCE = "If it is only slow, raise --timeout: the watchdog's patience grows with it."
_STATES = {
    "T": "It has been stopped by a signal.",
    "t": "It has been stopped by a debugger.",
    "D": "It is stuck in the kernel, as on a dead file server or GPU.",
}
# Where a rank rests while it waits for the others, or for a GPU that does.
_WAITING = re.compile(
    r" in (\w*(all_?reduce|all_?gather|broadcast|synchronize|barrier|backward|execute|"
    r"wait|_?init|meet|_numpy)\w*)$"
)


def judge_hang(launch: Launch, ranks: Sequence[Rank]) -> Finding:
    ended = f"so after {launch.quiet_seconds:.0f} s without progress the job was ended"
    if absent := sorted(set(range(launch.plan.ranks)) - {rank.number for rank in ranks}):
        return NEVER_STARTED.failed(
            f"{rank_numbers(absent).capitalize()} never started, {ended}.",
            fix=f"See what the launcher said in logs/training.log. {MORE_PATIENCE}",
            ranks=tuple(absent),
        )
    if late := _laggards(ranks):
        first = late[0]
        awaited = "did not arrive where the others waited" if len(late) < len(ranks) else "hung"
        return HANG.failed(
            f"{naming(late, with_hosts=True, capital=True)} {awaited} ({doing(first)}), {ended}.",
            evidence="\n".join(
                filter(None, (_STATES.get(first.stopped_in_state or ""), main_stack(first.stack)))
            )
            or "It gave no Python stack, so its node may be down.",
            fix=f"The stack shows what it was doing, innermost call first. {MORE_PATIENCE}",
            **blame(late),
        )
    return ALL_WAITING.failed(
        f"Every rank arrived, but their messages did not ({whereabouts(ranks)}), {ended}.",
        evidence=main_stack(ranks[0].stack),
        fix="Suspect the way between them: a firewall, an interface without a route (NCCL_SOCKET_IFNAME), "
        f"or peer-to-peer copies (try NCCL_P2P_DISABLE=1). {MORE_PATIENCE}",
    )


def _laggards(ranks: Sequence[Rank]) -> list[Rank]:
    """By the best evidence that singles some out. If that is all of them, none was waiting for another."""
    running = [rank for rank in ranks if not rank.finished]
    furthest = max(rank.arrivals for rank in ranks)
    frozen = [rank for rank in running if rank.stopped_in_state in (None, *_STATES)]
    behind = [rank for rank in running if rank.arrivals < furthest]
    busy = [rank for rank in running if not _WAITING.search(main_stack(rank.stack).partition("\n")[0])]
    return (frozen if len(frozen) < len(ranks) else []) or behind or busy
