"""The training pass: each part has an answer that is known beforehand."""

import time
from typing import Dict, List

import numpy as np

from .engine import Engine
from .journal import Journal
from .workload import BATCH, STEPS, Array, digest, shard, starting_weights, whole_batch

ELEMENTS = 4099  # prime, so it never divides evenly among the ranks


def prove(engine: Engine, journal: Journal) -> None:
    journal.record(phase="collectives", rank=engine.rank, size=engine.size, backend=engine.backend)
    exchange_known_values(engine, journal)
    journal.record(phase="training")
    weights = train(engine, journal)
    if engine.rank == 0:
        journal.record(phase="reference")
        journal.record(reference_gap=largest_gap(weights, train_alone(engine)))
    journal.record(phase="done")


def contribution(rank: int) -> Array:
    """Small whole numbers, which float32 adds exactly in any order."""
    return ((np.arange(ELEMENTS) + 31 * rank) % 1021 + 1).astype(np.float32)


def exchange_known_values(engine: Engine, journal: Journal) -> None:
    everyone = [contribution(rank) for rank in range(engine.size)]
    mine, last = everyone[engine.rank], engine.size - 1
    journal.record(allreduce=compare(engine.allreduce(mine), np.sum(everyone, axis=0)))
    journal.record(broadcast=compare(engine.broadcast(mine, root=last), everyone[last]))
    journal.record(allgather=compare(engine.allgather(mine), np.concatenate(everyone)))


def compare(result: Array, answer: Array) -> Dict[str, object]:
    if result.shape != answer.shape:
        example = f"{result.size} elements came back, not {answer.size}"
        return {"elements": answer.size, "wrong": answer.size, "example": example}
    wrong = np.flatnonzero(result != answer)
    example = "".join(f"element {index} is {result[index]}, not {answer[index]}" for index in wrong[:1])
    return {"elements": answer.size, "wrong": wrong.size, "example": example}


def train(engine: Engine, journal: Journal) -> List[Array]:
    model = engine.model(starting_weights(engine.rank), distributed=True)
    journal.record(own_weights=digest(model.weights()))
    model.level()
    journal.record(first_weights=digest(model.weights()), batch=BATCH)
    for step in range(STEPS):
        images, labels = shard(step, engine.rank)
        started = time.perf_counter()
        loss = model.step(images, labels)
        journal.record(step={"loss": loss, "seconds": time.perf_counter() - started})
    journal.record(device=model.device, last_weights=digest(model.weights()))
    return model.weights()


def train_alone(engine: Engine) -> List[Array]:
    """What data-parallel training must equal: one process, no collectives, the whole batch."""
    model = engine.model(starting_weights(0), distributed=False)
    for step in range(STEPS):
        model.step(*whole_batch(step, engine.size))
    return model.weights()


def largest_gap(weights: List[Array], reference: List[Array]) -> float:
    return float(np.max([np.max(np.abs(ours - theirs)) for ours, theirs in zip(weights, reference)]))
