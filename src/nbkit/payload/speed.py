"""The time of a step in three ways: together, each rank by itself, and one rank while the rest are idle."""

from functools import partial
from statistics import median
from typing import List

import numpy as np

from .engines.interface import Engine
from .faults import Fault
from .journal import Journal
from .proofs import BATCH
from .timing import Action, from_every_rank, pace_of, repeats_within, times_of
from .workload import ResNet50, SmallNet

BUDGET_SECONDS = {"quick": 0.1, "large": 8}  # for each of the three
ROUNDS = {"quick": 3, "large": 1}  # in turn, so that no moment of other work covers all repeats of one
LARGE_BATCH_ON_GPU, LARGE_BATCH_ON_CPU = 64, 2


def measure_speed(engine: Engine, size: str, seed: int, fault: Fault, journal: Journal) -> None:
    journal.record(phase="speed")
    large_batch = LARGE_BATCH_ON_CPU if engine.gpu is None else LARGE_BATCH_ON_GPU
    network, batch = (ResNet50(seed), large_batch) if size == "large" else (SmallNet(seed), BATCH)
    weights = network.starting_weights(0)
    data = [engine.tensor(part) for part in network.shard(0, engine.rank, batch)]

    def warm_step(distributed: bool) -> Action:
        journal.arrive()
        step = fault.paced(partial(engine.model(network, weights, distributed).step, *data))
        for _ in range(2):  # the first compiles, and DistributedDataParallel regroups in the second
            step()
        return step

    def on_all_ranks(step: Action) -> List[float]:
        journal.arrive()
        from_every_rank(engine, 0)
        return times_of(step, repeats_within(BUDGET_SECONDS[size], engine, step), journal)

    joint_step, local_step = warm_step(distributed=True), warm_step(distributed=False)
    together: List[float] = []
    compute: List[float] = []
    for _ in range(ROUNDS[size]):
        together += on_all_ranks(joint_step)
        compute += on_all_ranks(local_step)
    journal.arrive()
    # The fastest, or a straggler would make the others look as if they scaled well.
    is_fastest = from_every_rank(engine, median(compute)).argmin() == engine.rank
    repeats = repeats_within(BUDGET_SECONDS[size], engine, local_step)
    alone = median(times_of(local_step, repeats, journal)) if is_fastest else None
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
