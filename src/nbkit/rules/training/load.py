"""Works out how much other work competed for the ranks' cores while they were timed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from nbkit.model.measurements import Load, OtherWork
from nbkit.model.training import Rank
from nbkit.rules.wording import count

BUSY_SHARE = 0.25  # of the cores; they share caches and memory bandwidth even if each rank has a free one
# The system and nbkit's own supervisors use this many cores on an idle node.
IDLE_CORES, IDLE_CORES_PER_RANK = 0.25, 0.01


def other_work(ranks: Sequence[Rank]) -> list[OtherWork]:
    """Return the worst competition on each host. A host is left out if its ranks recorded no load."""
    sharing: dict[tuple[str, str], list[tuple[str, Load]]] = defaultdict(list)
    for rank in ranks:
        for load in rank.loads:
            sharing[load.phase, load.core_set].append((rank.host, load))
    found = (each for group in sharing.values() for each in _on_one_core_set(group))
    worst = {each.host: each for each in sorted(found, key=lambda each: (each.is_busy, each.share))}
    return [worst[host] for host in sorted(worst)]


def _on_one_core_set(group: Sequence[tuple[str, Load]]) -> Iterable[OtherWork]:
    hosts, loads = zip(*group, strict=True)
    cores, ranks = loads[0].cores, len(loads)
    used = max(0, sum(load.busy / ranks - load.own for load in loads))
    # All ranks wait for the slowest, so it is enough that one of them loses its core.
    spare = max(0, cores - ranks) + IDLE_CORES + IDLE_CORES_PER_RANK * ranks
    is_busy = used > min(BUSY_SHARE * cores, spare)
    return (OtherWork(host, cores, round(used, 2), is_busy) for host in set(hosts))


def virtual_hosts(ranks: Sequence[Rank]) -> tuple[str, ...]:
    return tuple(sorted({rank.host for rank in ranks if any(load.is_virtual for load in rank.loads)}))


def other_work_text(work: OtherWork) -> str:
    return f"other work used {work.used:.1f} of {count(work.cores, 'core')} on {work.host}"
