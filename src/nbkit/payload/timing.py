"""Timing on several ranks at once."""

import time
from typing import Callable, Dict, List

import numpy as np

from .engines.interface import Engine
from .journal import Journal
from .workload import Array

Action = Callable[[], object]  # it returns only when the device has finished

FEWEST_REPEATS, MOST_REPEATS = 5, 50
_BRIEF_SECONDS = 0.006


def seconds_of(action: Action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def from_every_rank(engine: Engine, value: float) -> Array:
    return engine.array(engine.allgather(engine.tensor(np.array([value], np.float32))))


def repeats_within(seconds: float, engine: Engine, action: Action) -> int:
    """The same on every rank, or some would wait for ever. Finding out also warms the action up."""
    slowest = from_every_rank(engine, seconds_of(action)).max()
    if slowest < _BRIEF_SECONDS:  # then one time says more of the scheduler than of the action
        slowest = from_every_rank(engine, min(seconds_of(action) for _ in range(10))).max()
    return int(np.clip(seconds / slowest, FEWEST_REPEATS, MOST_REPEATS))


def times_of(action: Action, repeats: int, journal: Journal) -> List[float]:
    times = []
    for _ in range(repeats):
        journal.tick()
        times.append(seconds_of(action))
    return times


def pace_of(times: List[float]) -> Dict[str, float]:
    decile, quartile = np.percentile(times, [10, 25])
    return {"seconds": float(quartile), "noise": float(1 - decile / quartile)}
