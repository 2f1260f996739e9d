"""Checks and times allreduces of increasing size."""

import resource
import time
from statistics import median
from typing import List

import numpy as np

from ..engines.interface import Engine
from ..journal import Journal
from .proofs import compare, contribution
from .speed import MIN_REPEATS, from_every_rank, pace_of, times_within

MIB = 1 << 20
MESSAGE_BYTES = (16, 256, 4 << 10, 64 << 10, MIB, 4 * MIB, 16 * MIB, 64 * MIB, 256 * MIB)
BUDGET_SECONDS = {"quick": 2, "large": 30}
_MAX_COPIES = 8  # the most copies of a message in memory: ours, the result, the framework's, the transport's


def sweep(engine: Engine, size: str, memory_mib: int, journal: Journal) -> None:
    """Time each message size. Stop before one that would exceed the time budget or half the free memory."""
    journal.record(phase="sweep")
    journal.arrive()
    spare = memory_mib * MIB / engine.local_size - resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    largest = max(MIB, from_every_rank(engine, spare / 2 / _MAX_COPIES).min())
    seconds_left: float = BUDGET_SECONDS[size]
    for message, next_message in zip(MESSAGE_BYTES, (*MESSAGE_BYTES[1:], 0)):
        journal.arrive()
        started = time.perf_counter()
        times = _time_one(engine, message, size, journal)
        spent = time.perf_counter() - started
        seconds_left -= from_every_rank(engine, spent).max()
        min_seconds = from_every_rank(engine, spent - sum(times[MIN_REPEATS:])).max()
        # Small messages all take about the same time. From 1 MiB on, the time grows with the size.
        if (
            next_message > largest
            or min_seconds * (next_message / message if message >= MIB else 1) > seconds_left
        ):
            break


def _time_one(engine: Engine, message: int, size: str, journal: Journal) -> List[float]:
    elements = message // 4
    answer = np.sum([contribution(rank) for rank in range(engine.size)], axis=0)
    tensor = engine.repeated(contribution(engine.rank), elements)
    result = compare(engine.array(engine.allreduce(tensor)), answer, elements)

    def allreduce() -> None:
        engine.wait(engine.allreduce(tensor))

    # The first large allreduces are slowed by page faults, so a stable median needs more repeats.
    share = 1 / 15 if message >= 16 * MIB else 1 / 50
    times = times_within(BUDGET_SECONDS[size] * share, engine, allreduce, journal)
    journal.append(
        "sweep", bytes=message, seconds=median(times), repeats=len(times), result=result, pace=pace_of(times)
    )
    return times
