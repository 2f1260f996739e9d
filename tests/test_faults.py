"""Each proof fails when its fault is put into a real run."""

import pytest
from helpers import finding, ids, processes_of

import nbkit

pytestmark = pytest.mark.slow


def trained(stack, gpus=0):
    run = nbkit.Run(stack, gpus=gpus)
    run.train()
    assert not processes_of(run.folder)
    return run.write_report().to_dict()


@pytest.mark.parametrize(
    ("fault", "failures"),
    [
        ("unaveraged", ["weights-differ", "differs-from-one-process"]),
        ("summed", ["differs-from-one-process"]),
        ("no-gradient", ["not-learning", "differs-from-one-process"]),
        ("world-of-one", ["wrong-world-size"]),
        ("quiet-exit", ["ranks-did-not-report"]),
    ],
)
def test_a_fault_fails_its_own_proofs_and_no_others(faulty, fault, failures):
    assert ids(trained(faulty(fault)), "fail") == failures


def test_a_missing_broadcast_comes_before_its_consequences(faulty):
    first, *later = trained(faulty("no-broadcast"))["findings"]
    assert (first["id"], first["status"], first["ranks"]) == ("weights-not-levelled", "fail", [1])
    assert "weights-differ" in ids({"findings": later}, "fail")


def test_wrong_collectives_name_the_rank_that_got_them(faulty):
    report = trained(faulty("wrong-collectives"))
    assert ids(report, "fail")[:3] == ["wrong-allreduce", "wrong-broadcast", "wrong-allgather"]
    assert finding(report, "wrong-allreduce")["ranks"] == [1]
    assert "element 0 is 34.0, not 33.0" in finding(report, "wrong-allreduce")["evidence"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("exception", "ZeroDivisionError"), ("segfault", "Segmentation fault")]
)
def test_a_rank_that_dies_is_named_with_its_cause(faulty, fault, cause):
    first = trained(faulty(fault))["findings"][0]
    assert (first["id"], first["ranks"]) == ("rank-failed", [1])
    assert cause in first["message"]


def test_a_crash_on_import_is_a_finding_and_nothing_is_trained(faulty):
    report = trained(faulty("crash-on-import"))
    assert ids(report, "fail") == ["horovod-broken"]
    assert "Segmentation fault" in report["headline"]
    assert report["training"] is None


def test_a_cpu_build_never_passes_for_gpus(horovod_prefix, fake_gpus):
    fake_gpus(2)
    assert ids(trained(horovod_prefix, gpus=2), "fail") == ["cpu-build-on-gpu-node"]


def test_ranks_that_fall_back_to_the_cpu_fail(faulty, fake_gpus):
    fake_gpus(2)
    report = trained(faulty("no-cuda-libraries"), gpus=None)
    assert (ids(report, "fail"), finding(report, "not-on-gpu")["ranks"]) == (["not-on-gpu"], [0, 1])
    assert report["training"]["backend"] == "mpi"
