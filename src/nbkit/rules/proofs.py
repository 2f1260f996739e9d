"""Did the ranks get the answers that are known to be right?"""

from collections.abc import Iterator, Sequence
from statistics import fmean

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Rank
from nbkit.payload.plan import TOLERANCE
from nbkit.rules.blame import blame, naming
from nbkit.rules.wording import count, listing

CONCEPTS = "https://github.com/horovod/horovod/blob/v0.28.1/docs/concepts.rst"
COLLECTIVES = {
    name: Check(f"wrong-{name}", f"One {name} of known values gave a wrong answer.", source=CONCEPTS)
    for name in ("allreduce", "broadcast", "allgather")
}
NOT_LEVELLED = Check(
    "weights-not-levelled", "A broadcast did not give every rank the first one's weights.", source=CONCEPTS
)
NOT_LEARNING = Check("not-learning", "The loss did not halve.")
WEIGHTS_DIFFER = Check("weights-differ", "The ranks ended with different weights.", source=CONCEPTS)
OFF_REFERENCE = Check(
    "differs-from-one-process", "The weights are not those of one process on the whole batch."
)
NOT_REACHED = Check("proofs-not-reached", "The ranks stopped before some proofs.")

LOSS_MUST_FALL_TO = 0.5  # of the first loss; a sound stack reaches about 0.12
TRUST_NOTHING = "Trust no training on this stack and node. Try another node, then another MPI or NCCL build."
_SUSPECT_ENGINE = "Try another --engine, then another node. A Horovod may need building again in this stack."


def judge_proofs(ranks: Sequence[Rank]) -> Iterator[Finding]:
    """For one whole world. Each proof gives a finding, or None where the ranks did not get far enough."""
    proofs = {
        **{name: _collective(name, ranks) for name in COLLECTIVES},
        "levelled weights": _levelled(ranks),
        "learning": _learning(ranks),
        "identical weights": _identical(ranks),
        "the reference": _matches_reference(ranks[0]),
    }
    yield from filter(None, proofs.values())
    missed = [name for name, finding in proofs.items() if not finding]
    if not all(rank.speed for rank in ranks):
        missed.append("the timings")
    if missed:
        yield NOT_REACHED.left_open(
            f"Not tested, since the ranks stopped early: {listing(missed)}.", is_consequence=True
        )


def transport_of(rank: Rank) -> tuple[str, ...]:
    """As a component to blame. Gloo and gRPC come inside their frameworks."""
    return (rank.backend,) if rank.backend in ("mpi", "nccl") else ()


def _collective(name: str, ranks: Sequence[Rank]) -> Finding | None:
    check = COLLECTIVES[name]
    results = [getattr(rank, name) for rank in ranks]
    if wrong := [rank for rank, result in zip(ranks, results, strict=True) if result and result.wrong]:
        first = getattr(wrong[0], name)
        return check.failed(
            f"{name.capitalize()} gave {naming(wrong)} a wrong answer.",
            components=transport_of(wrong[0]),
            evidence=f"{first.wrong} of {first.elements} elements on rank {wrong[0].number}; {first.example}",
            fix=TRUST_NOTHING,
            **blame(wrong),
        )
    if not all(results):
        return None
    if len(ranks) == 1:
        return check.skipped(f"One rank proves no {name}.")
    return check.passed(
        f"{name.capitalize()} gave every rank the exact answer, in {results[0].elements:,} elements."
    )


def _levelled(ranks: Sequence[Rank]) -> Finding | None:
    if not all(rank.first_weights for rank in ranks):
        return None
    if len(ranks) == 1:
        return NOT_LEVELLED.skipped("One rank has no weights to level.")
    if stray := [rank for rank in ranks if rank.first_weights != ranks[0].own_weights]:
        return NOT_LEVELLED.failed(
            f"After the broadcast, {naming(stray)} did not hold rank 0's starting weights.",
            evidence=_digests(ranks, "first_weights"),
            fix=_SUSPECT_ENGINE,
            **blame(stray),
        )
    if len({rank.own_weights for rank in ranks}) < len(ranks):
        return NOT_LEVELLED.left_open(
            "Some ranks started with the same weights, so levelling proves nothing."
        )
    return NOT_LEVELLED.passed("The ranks started with different weights, and a broadcast levelled them.")


def _learning(ranks: Sequence[Rank]) -> Finding | None:
    if not all(rank.last_weights and rank.steps for rank in ranks):
        return None
    first = fmean(rank.steps[0].loss for rank in ranks)
    last = fmean(step.loss for rank in ranks for step in rank.steps[-5:])
    course = f"the loss went from {first:.2f} to {last:.2f} in {count(len(ranks[0].steps), 'step')}"
    if last <= LOSS_MUST_FALL_TO * first:  # false for NaN
        return NOT_LEARNING.passed(f"The model learned: {course}.")
    return NOT_LEARNING.failed(
        f"The model did not learn: {course}, and should at least halve.",
        fix="The data are seeded and easy, so the arithmetic is at fault. Try another node or another build.",
    )


def _identical(ranks: Sequence[Rank]) -> Finding | None:
    if not all(rank.last_weights for rank in ranks):
        return None
    if len(ranks) == 1:
        return WEIGHTS_DIFFER.skipped("One rank has no others to agree with.")
    models = len({rank.last_weights for rank in ranks})
    if models == 1:
        return WEIGHTS_DIFFER.passed("All ranks ended with bit-identical weights.")
    return WEIGHTS_DIFFER.failed(
        f"The {len(ranks)} ranks ended with {models} different models, not with one.",
        evidence=_digests(ranks, "last_weights"),
        fix=_SUSPECT_ENGINE,
    )


def _matches_reference(first: Rank) -> Finding | None:
    gap = first.reference_gap
    if gap is None:
        return None
    if first.size == 1:
        return OFF_REFERENCE.skipped("One rank is its own reference.")
    figures = f"largest difference {gap:.1e}, tolerance {TOLERANCE:.0e}"
    if gap <= TOLERANCE:  # false for NaN
        return OFF_REFERENCE.passed(f"The weights match one process trained on the whole batch ({figures}).")
    return OFF_REFERENCE.failed(
        f"The weights differ from those of one process trained on the whole batch ({figures}).",
        fix=_SUSPECT_ENGINE,
    )


def _digests(ranks: Sequence[Rank], which: str) -> str:
    return "\n".join(f"rank {rank.number}: sha256 {getattr(rank, which)}" for rank in ranks[:8])
