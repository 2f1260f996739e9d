"""The time of a step in three ways: together, each rank by itself, and one rank while the rest are idle."""

from functools import partial
from statistics import median
from typing import List

import numpy as np

from .engines.interface import Engine
from .faults import Fault
from .journal import Journal
from .proofs import BATCH, Models
from .timing import from_every_rank, pace_of, times_of, times_within
from .workload import Network, ResNet50, SmallNet

BUDGET_SECONDS = {"quick": 0.1, "large": 8}  # for each of the three
ROUNDS = {"quick": 3, "large": 1}  # in turn, so that no moment of other work covers all repeats of one
LARGE_BATCH_ON_GPU, LARGE_BATCH_ON_CPU = 64, 2


def measure_speed(
    engine: Engine, models: Models, size: str, seed: int, fault: Fault, journal: Journal
) -> None:
    """`models` are of the small network."""
    journal.record(phase="speed")
    journal.arrive()
    network: Network = SmallNet(seed)
    batch = BATCH
    if size == "large":
        network, batch = ResNet50(seed), LARGE_BATCH_ON_CPU if engine.gpu is None else LARGE_BATCH_ON_GPU
        weights = network.starting_weights(0)
        models = Models(*(engine.model(network, weights, distributed) for distributed in (True, False)))
    data = [engine.tensor(part) for part in network.shard(0, engine.rank, batch)]
    joint_step, local_step = (fault.paced(partial(model.step, *data)) for model in models)
    for step in (joint_step, joint_step, local_step):  # the first compiles, and DDP regroups in the second
        step()
    together: List[float] = []
    compute: List[float] = []
    for _ in range(ROUNDS[size]):
        together += times_within(BUDGET_SECONDS[size], engine, joint_step, journal)
        compute += times_within(BUDGET_SECONDS[size], engine, local_step, journal)
    journal.arrive()
    # The fastest, or a straggler would make the others look as if they scaled well.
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
