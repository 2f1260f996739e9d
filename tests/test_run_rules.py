"""The rules of a run, on facts that this machine cannot produce."""

import math

import pytest
from helpers import finding, ids
from msgspec.structs import replace
from records import (
    CUDA_TENSORFLOW,
    GPU_NODE,
    HOROVOD,
    NODE,
    TENSORFLOW,
    judged,
    judged_before_training,
    launch,
    probe,
    rank,
)

from nbkit.model.environment import Mpi
from nbkit.model.run import Request
from nbkit.model.training import Step
from nbkit.rules.plan import plan_training

ON_GPUS = dict(node=GPU_NODE, probe=probe(CUDA_TENSORFLOW), launch=launch(device="gpu"))


def test_a_sound_run_says_how_far_it_reaches():
    report = judged()
    assert report["verdict"] == "pass"
    assert report["headline"] == "Trains on 2 CPU ranks over MPI. No GPU here: NCCL not tested."


@pytest.mark.parametrize(
    ("request_", "node", "framework", "plan"),
    [
        (Request(), NODE, TENSORFLOW, "2 CPU ranks"),
        (Request(), NODE, CUDA_TENSORFLOW, "2 CPU ranks"),
        (Request(), GPU_NODE, TENSORFLOW, "2 CPU ranks"),
        (Request(), GPU_NODE, CUDA_TENSORFLOW, "2 GPU ranks"),
        (Request(ranks=1), GPU_NODE, CUDA_TENSORFLOW, "1 GPU rank"),
        (Request(gpus=1), GPU_NODE, CUDA_TENSORFLOW, "1 GPU rank"),
        (Request(gpus=0, ranks=5), GPU_NODE, CUDA_TENSORFLOW, "5 CPU ranks"),
    ],
)
def test_the_plan_is_a_rank_a_gpu_or_two_on_the_cpu(request_, node, framework, plan):
    assert str(plan_training(request_, node, probe(framework))) == plan


def test_gpu_ranks_pass_over_nccl():
    ranks = tuple(rank(number, device="GPU:0", backend="nccl") for number in range(2))
    assert judged(**ON_GPUS, ranks=ranks)["headline"].startswith("Trains on 2 GPU ranks over NCCL.")


def test_a_rank_that_fell_back_to_the_cpu_fails():
    report = judged(**ON_GPUS, ranks=(rank(0, device="GPU:0"), rank(1)))
    assert (ids(report, "fail"), finding(report, "not-on-gpu")["ranks"]) == (["not-on-gpu"], [1])


def test_a_cuda_stack_on_no_gpu_is_incomplete_but_a_plain_wheel_is_not():
    assert judged(probe=probe(CUDA_TENSORFLOW))["verdict"] == "incomplete"
    assert judged(probe=probe(replace(TENSORFLOW, cuda_build=True)))["verdict"] == "pass"


def test_an_exit_code_of_zero_proves_nothing():
    assert ids(judged(ranks=()), "fail") == ["ranks-did-not-report"]
    assert ids(judged(ranks=(rank(0),)), "fail") == ["ranks-did-not-report"]
    assert ids(judged(ranks=(rank(0), rank(0))), "fail") == ["wrong-world-size"]


def test_a_run_that_never_trained_or_never_ended_is_no_pass():
    assert judged(launch=None, ranks=())["verdict"] == "incomplete"
    unfinished = (rank(0, phase="reference", reference_gap=None), rank(1))
    assert judged(launch=launch(exit_code=None), ranks=unfinished)["verdict"] == "incomplete"


def test_nan_fails_and_the_json_stays_valid():
    steps = (Step(1.4, 0.1), *[Step(math.nan, 0.1)] * 9)
    report = judged(ranks=(rank(0, steps=steps, reference_gap=math.nan), rank(1, steps=steps)))
    assert ids(report, "fail") == ["not-learning", "differs-from-one-process"]
    assert report["training"]["ranks"][0]["losses"][1] is None


def test_the_healthy_rank_is_not_blamed_for_noticing():
    victim = rank(0, phase="training", error="UnknownError: Horovod has been shut down.")
    culprit = rank(1, phase="training", error="MemoryError")
    assert finding(judged(launch=launch(exit_code=1), ranks=(victim, culprit)), "rank-failed")["ranks"] == [1]


@pytest.mark.parametrize(
    ("changes", "status", "id"),
    [
        (dict(node=replace(NODE, shm_free_mib=64)), "warn", "shm-too-small"),
        (dict(node=replace(NODE, memory_mib=500)), "warn", "memory-too-small"),
        (dict(node=replace(NODE, disk_free_mib=100)), "warn", "disk-nearly-full"),
        (dict(node=replace(NODE, cores=1)), "warn", "more-ranks-than-cores"),
        (dict(node=replace(NODE, driver_error="mismatch", gpus=None)), "fail", "driver-unusable"),
        (dict(request=Request(nodes=2)), "unknown", "nodes-absent"),
        (dict(node=GPU_NODE), "warn", "cpu-build-on-gpu-node"),
        (
            dict(node=GPU_NODE, probe=probe(CUDA_TENSORFLOW), request=Request(ranks=3)),
            "unknown",
            "gpus-absent",
        ),
        (
            dict(node=GPU_NODE, probe=probe(replace(TENSORFLOW, cuda_build=True))),
            "warn",
            "horovod-without-nccl",
        ),
        (dict(probe=probe(launcher=None)), "fail", "launcher-missing"),
        (
            dict(probe=probe(launcher=Mpi("/bin/mpirun", "mpirun (Open MPI) 5.0"))),
            "warn",
            "launcher-of-other-mpi",
        ),
        (dict(probe=probe(replace(TENSORFLOW, horovod=None))), "fail", "horovod-broken"),
        (dict(probe=probe(replace(TENSORFLOW, version="2.15.1"))), "warn", "horovod-built-for-other-version"),
        (
            dict(probe=probe(replace(TENSORFLOW, horovod=replace(HOROVOD, built_with=("gloo",))))),
            "unknown",
            "no-engine",
        ),
    ],
)
def test_each_trouble_before_training_has_its_finding_and_a_fix(changes, status, id):
    report = judged_before_training(**changes)
    assert ids(report, status) == [id]
    assert finding(report, id)["fix"]


def test_strict_fails_on_a_warning_and_says_which():
    report = judged(node=replace(NODE, shm_free_mib=64), request=Request(strict=True))
    assert report["verdict"] == "fail"
    assert report["headline"].startswith("/dev/shm has 64 MiB free")


def test_a_foreign_launcher_is_the_cause_once_no_world_has_formed():
    foreign = probe(launcher=Mpi("/bin/mpirun", "mpiexec (OpenRTE) 4.1.6"))
    alone = (rank(0, size=1), rank(1, size=1, rank=0))
    assert ids(judged(probe=foreign, ranks=alone), "fail") == ["launcher-of-other-mpi", "wrong-world-size"]
    assert judged(probe=foreign)["verdict"] == "pass"
