"""Says what else ran on the ranks' hosts while the ranks were timed."""

from collections.abc import Sequence

from msgspec.structs import asdict

from nbkit.model.measurements import OtherWork
from nbkit.model.training import Rank
from nbkit.payload.competition import competition
from nbkit.rules.wording import count


def other_work(ranks: Sequence[Rank]) -> list[OtherWork]:
    """Return the worst competition on each host. A host is left out if its ranks recorded no load."""
    loads = ((rank.host, asdict(load)) for rank in ranks for load in rank.loads)
    found = (OtherWork(*each) for each in competition(loads))
    worst = {each.host: each for each in sorted(found, key=lambda each: (each.is_busy, each.share))}
    return [worst[host] for host in sorted(worst)]


def virtual_hosts(ranks: Sequence[Rank]) -> tuple[str, ...]:
    return tuple(sorted({rank.host for rank in ranks if any(load.is_virtual for load in rank.loads)}))


def other_work_text(work: OtherWork) -> str:
    return f"other work used {work.used:.1f} of {count(work.cores, 'core')} on {work.host}"
