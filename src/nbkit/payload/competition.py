"""Works out how much other work competed for the ranks' cores while they were timed.

This is part of the payload because a job that tests pairs of nodes needs it to choose the next pairs.
"""

from collections import defaultdict
from typing import Dict, Iterable, Iterator, List, NamedTuple, Tuple

from .journal import Facts

BUSY_SHARE = 0.25  # of the cores; they share caches and memory bandwidth even if each rank has a free one
# The system and nbkit's own supervisors use this many cores on an idle node.
IDLE_CORES, IDLE_CORES_PER_RANK = 0.25, 0.01

HostLoad = Tuple[str, Facts]  # a rank's host, and one of the `loads` in its journal


class Competition(NamedTuple):
    """The other work on one host's set of cores, during one timed phase."""

    host: str
    cores: int
    used: float
    is_busy: bool


def competition(loads: Iterable[HostLoad]) -> Iterator[Competition]:
    sharing: Dict[Tuple[str, str], List[HostLoad]] = defaultdict(list)
    for host, load in loads:
        sharing[load["phase"], load["core_set"]].append((host, load))
    for group in sharing.values():
        cores, ranks = group[0][1]["cores"], len(group)
        used = max(0, sum(load["busy"] / ranks - load["own"] for _, load in group))
        # All ranks wait for the slowest, so it is enough that one of them loses its core.
        spare = max(0, cores - ranks) + IDLE_CORES + IDLE_CORES_PER_RANK * ranks
        for host in {host for host, _ in group}:
            yield Competition(host, cores, round(used, 2), is_busy=used > min(BUSY_SHARE * cores, spare))
