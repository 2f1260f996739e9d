"""Timing on several ranks at once."""

import time
from typing import Callable, Dict, List

import numpy as np

from .engines.interface import Engine
from .journal import Journal
from .workload import Array

Action = Callable[[], object]  # it returns only when the device has finished

FEWEST_REPEATS, MOST_REPEATS = 3, 50


def seconds_of(action: Action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def from_every_rank(engine: Engine, value: float) -> Array:
    return engine.array(engine.allgather(engine.tensor(np.array([value], np.float32))))


def times_within(seconds: float, engine: Engine, action: Action, journal: Journal) -> List[float]:
    """All ranks repeat it equally often, or some would wait for ever. The first times tell how often."""
    journal.arrive()
    from_every_rank(engine, 0)  # so that nobody's clock runs while another is still busy
    first = times_of(action, FEWEST_REPEATS, journal)
    slowest = from_every_rank(engine, min(first)).max()
    return first + times_of(action, int(min(seconds / slowest, MOST_REPEATS)) - len(first), journal)


def times_of(action: Action, repeats: int, journal: Journal) -> List[float]:
    times = []
    for _ in range(repeats):
        journal.tick()
        times.append(seconds_of(action))
    return times


def pace_of(times: List[float]) -> Dict[str, float]:
    decile, quartile = np.percentile(times, [10, 25])
    return {"seconds": float(quartile), "noise": float(1 - decile / quartile)}
