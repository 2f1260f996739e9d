"""Did each rank compute on a GPU of its own, at full speed?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Plan, Rank
from nbkit.payload.plan import ENGINES
from nbkit.rules.blame import blame, naming
from nbkit.rules.health import COOLING_FIX, NVML, slowdown_causes
from nbkit.rules.nccl import (
    judge_nccl,
)

OFF_GPU = Check("not-on-gpu", "A rank's weights or loss were on the CPU.")
SHARED_GPU = Check(
    "ranks-share-a-gpu",
    "CUDA gave two ranks the same GPU, by UUID.",
    ("gpu",),
    "https://github.com/horovod/horovod/issues/3929",
)
THROTTLED = Check(
    "gpu-throttled-under-load",
    "Heat or power held a GPU back in over a tenth of the samples.",
    ("gpu",),
    NVML,
)

THROTTLED_SHARE = 0.1  # of the samples


def judge_devices(plan: Plan, ranks: Sequence[Rank]) -> Iterator[Finding]:
    """It needs no whole world: two ranks on one GPU are why NCCL refuses to form one."""
    if plan.device == "cpu":
        yield OFF_GPU.skipped("GPUs and NCCL were not tested: the ranks ran on CPUs.")
        return
    is_whole = len(ranks) >= plan.ranks and all(rank.device for rank in ranks)
    if fallen := [rank for rank in ranks if rank.device and not rank.device.startswith("GPU")]:
        needs = ENGINES[plan.engine]
        yield OFF_GPU.failed(
            f"{naming(fallen, capital=True)} trained on the CPU: {needs.title} found no GPU to use.",
            components=(needs.framework, "cuda"),
            fix="Look in logs/training.log for a CUDA library that did not load, and add it to the stack.",
            **blame(fallen),
        )
    elif is_whole:
        yield OFF_GPU.passed("Every rank's weights and loss were on a GPU.")
    yield from _distinct(ranks, is_whole and not fallen)
    if is_whole and not fallen:
        yield _under_load(ranks)
        yield from judge_nccl(ranks)


def _distinct(ranks: Sequence[Rank], is_whole: bool) -> Iterator[Finding]:
    users = defaultdict(list)
    for rank in ranks:
        users[rank.gpu_uuid].append(rank)
    unnamed = users.pop(None, [])
    if shared := {uuid: group for uuid, group in users.items() if len(group) > 1}:
        yield SHARED_GPU.failed(
            f"{naming(next(iter(shared.values())), with_hosts=True, capital=True)} use the same GPU.",
            evidence="\n".join(f"GPU {uuid}: {naming(group)}" for uuid, group in list(shared.items())[:8]),
            fix="Let every rank see all of the node's GPUs, or one of its own. Look for whatever sets "
            "CUDA_VISIBLE_DEVICES: a wrapper, an activation script or --gpu-bind. MIG shows a process "
            "one slice.",
            **blame([rank for group in shared.values() for rank in group]),
        )
    elif is_whole and unnamed:
        yield SHARED_GPU.left_open(f"CUDA did not tell which GPU {naming(unnamed)} used.", **blame(unnamed))
    elif is_whole and len(ranks) > 1:
        yield SHARED_GPU.passed(f"The {len(ranks)} ranks had {len(users)} different GPUs, by UUID.")


def _under_load(ranks: Sequence[Rank]) -> Finding:
    if unseen := [rank for rank in ranks if not rank.samples]:
        return THROTTLED.unknown(f"NVML gave no samples for {naming(unseen)}.")
    held = [
        rank
        for rank in ranks
        if sum(bool(sample.slowdowns) for sample in rank.samples) > THROTTLED_SHARE * len(rank.samples)
    ]
    if not held:
        return THROTTLED.passed("No GPU was held back by heat or power during the pass.")
    reasons = [reason for sample in held[0].samples for reason in sample.slowdowns]
    return THROTTLED.warned(
        f"During the pass, the GPU of {naming(held, with_hosts=True)} was held back by "
        f"{slowdown_causes(reasons)}.",
        evidence=f"It reached {max(sample.celsius or 0 for sample in held[0].samples)} °C.",
        fix=COOLING_FIX,
        **blame(held),
    )
