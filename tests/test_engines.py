"""Each engine on a real stack."""

import pytest
from helpers import HOROVOD_CPU, HOROVOD_TORCH, STACKS, finding, ids, trained

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_cache")]

PROOFS = {
    *("wrong-allreduce", "wrong-broadcast", "wrong-allgather", "wrong-allreduce-of-some-size"),
    *(
        "weights-not-levelled",
        "not-learning",
        "weights-differ",
        "differs-from-one-process",
        "gradient-corrupt",
    ),
}
LOSSES = pytest.approx([1.561462, 0.165950], abs=1e-5)  # rank 0's first and last, from horovod-tensorflow


def assert_trains(report, engine, backend):
    training = report["training"]
    assert (ids(report, "fail"), training["engine"], training["backend"]) == ([], engine, backend)
    assert set(ids(report, "pass")) >= PROOFS
    assert training["ranks"][0]["losses"][::39] == LOSSES, "every engine must train the very same model"


@pytest.mark.parametrize(
    ("stack", "asked", "engine", "backend"),
    [
        (HOROVOD_CPU, None, "horovod-tensorflow", "mpi"),
        (HOROVOD_CPU, "tensorflow-multiworker", "tensorflow-multiworker", "grpc"),
        (HOROVOD_TORCH, None, "horovod-torch", "mpi"),
        (HOROVOD_TORCH, "torch-ddp", "torch-ddp", "gloo"),
    ],
)
def test_an_engine_passes_the_shared_proofs(stack, asked, engine, backend, monkeypatch, dead_port):
    if engine == "tensorflow-multiworker":
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{dead_port}")  # gRPC would wait for it for ever
    assert_trains(trained(stack, engine=asked), engine, backend)


@pytest.mark.long
def test_the_large_size_times_a_resnet_50():
    report = trained(HOROVOD_TORCH, engine="torch-ddp", size="large")
    assert finding(report, "poor-scaling")["status"] in ("pass", "warn")
    assert (report["verdict"], report["training"]["size"]) == ("pass", "large")


def test_a_broken_horovod_does_not_stand_in_the_way_of_another_engine(faulty):
    assert trained(faulty("crash-on-import"), engine="tensorflow-multiworker")["verdict"] == "pass"


@pytest.mark.long
def test_horovod_with_gloo_alone_is_launched():
    assert_trains(trained(STACKS / "horovod-gloo.yml"), "horovod-torch", "gloo")


@pytest.mark.long
@pytest.mark.parametrize(
    ("engine", "backend"), [("horovod-tensorflow", "mpi"), ("tensorflow-multiworker", "grpc")]
)
def test_tensorflow_2_4_trains_on_python_3_6(engine, backend):
    assert_trains(trained(STACKS / "horovod-tensorflow-2.4.yml", engine=engine), engine, backend)


@pytest.mark.long
def test_under_keras_3_only_horovods_optimizer_wrapper_fails():
    stack = STACKS / "horovod-keras-3.yml"
    report = trained(stack, force=True)
    assert ids(report, "fail") == ["horovod-against-tensorflow", "keras-optimizer-broken"]
    assert set(ids(report, "pass")) >= PROOFS
    assert set(ids(trained(stack, force=True, engine="tensorflow-multiworker"), "pass")) >= PROOFS


@pytest.mark.long
def test_the_bundled_source_build_has_nccl():
    report = trained("horovod-nccl-source")
    assert "built with MPI, NCCL and CUDA" in finding(report, "horovod-broken")["message"]
    assert_trains(report, "horovod-tensorflow", "mpi")
    assert (report["verdict"], ids(report, "unknown")) == ("incomplete", ["cuda-stack-without-gpu"])
