"""Times a training step, and provides the timing helpers that the allreduce sweep also uses.

A step is timed in three ways: with gradient averaging, on all ranks without averaging, and on one rank while
the others are idle.
"""

import time
from functools import partial
from statistics import median
from typing import Callable, Dict, List

import numpy as np

from ..engines.interface import Engine
from ..journal import Journal
from .faults import Fault
from .proofs import BATCH, Models
from .workload import Array, Network, ResNet50, SmallNet

BUDGET_SECONDS = {"quick": 0.1, "large": 8}  # for each timing in a round
# The timings alternate in rounds, so that a short burst of other work cannot affect all repeats of one.
ROUNDS = {"quick": 3, "large": 1}
LARGE_BATCH_ON_GPU, LARGE_BATCH_ON_CPU = 64, 2
MIN_REPEATS, MAX_REPEATS = 3, 50

Action = Callable[[], object]  # must return only when the device has finished


def measure_speed(
    engine: Engine, models: Models, size: str, seed: int, fault: Fault, journal: Journal
) -> None:
    """Record the step times. `models` hold the small network; size "large" uses ResNet-50 instead."""
    journal.record(phase="speed")
    journal.arrive()
    network: Network = SmallNet(seed)
    batch = BATCH
    if size == "large":
        network, batch = ResNet50(seed), LARGE_BATCH_ON_CPU if engine.gpu is None else LARGE_BATCH_ON_GPU
        weights = network.starting_weights(0)
        models = Models(*(engine.model(network, weights, distributed) for distributed in (True, False)))
    data = [engine.tensor(part) for part in network.shard(0, engine.rank, batch)]
    joint_step, local_step = (fault.with_slowdown(partial(model.step, *data)) for model in models)
    # Warm up: the first step compiles, and DDP rebuilds its gradient buckets in the second.
    for step in (joint_step, joint_step, local_step):
        step()
    together: List[float] = []
    compute: List[float] = []
    for _ in range(ROUNDS[size]):
        together += times_within(BUDGET_SECONDS[size], engine, joint_step, journal)
        compute += times_within(BUDGET_SECONDS[size], engine, local_step, journal)
    journal.arrive()
    # Time the fastest rank alone. A slow rank as the baseline would make the scaling look good.
    is_fastest = from_every_rank(engine, median(compute)).argmin() == engine.rank
    alone = median(times_of(local_step, len(compute) // ROUNDS[size], journal)) if is_fastest else None
    journal.record(
        speed=dict(
            parameters=sum(int(np.prod(shape)) for shape in network.shapes),
            batch=batch,
            step_seconds=median(together),
            compute_seconds=median(compute),
            step_pace=pace_of(together),
            compute_pace=pace_of(compute),
            alone_seconds=alone,
        )
    )
    journal.arrive()
    from_every_rank(engine, 0)


def seconds_of(action: Action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def from_every_rank(engine: Engine, value: float) -> Array:
    return engine.array(engine.allgather(engine.tensor(np.array([value], np.float32))))


def times_within(seconds: float, engine: Engine, action: Action, journal: Journal) -> List[float]:
    """Repeat the action for about `seconds`, and return the time of each repeat.

    All ranks must repeat it equally often, or some would wait forever. They agree on the count from the first
    few times.
    """
    journal.arrive()
    from_every_rank(engine, 0)  # a barrier, so that no rank starts timing while another is busy
    first = times_of(action, MIN_REPEATS, journal)
    slowest = from_every_rank(engine, min(first)).max()
    return first + times_of(action, int(min(seconds / slowest, MAX_REPEATS)) - len(first), journal)


def times_of(action: Action, repeats: int, journal: Journal) -> List[float]:
    times = []
    for _ in range(repeats):
        journal.tick()
        times.append(seconds_of(action))
    return times


def pace_of(times: List[float]) -> Dict[str, float]:
    decile, quartile = np.percentile(times, [10, 25])
    return {"seconds": float(quartile), "noise": float(1 - decile / quartile), "fastest": min(times)}
