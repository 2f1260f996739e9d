"""Each engine on a real stack."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import HOROVOD_CPU, HOROVOD_TORCH, ROOT, STACKS, Child, created, finding, ids, trained, write

from nbkit.launch.payload import stage

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_cache")]

JAX = STACKS / "jax.yml"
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
        (JAX, None, "jax", "gloo"),
    ],
)
def test_an_engine_passes_the_shared_proofs(stack, asked, engine, backend, monkeypatch, dead_port):
    if engine in ("tensorflow-multiworker", "jax"):
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{dead_port}")  # gRPC would wait for it for ever
    assert_trains(trained(stack, engine=asked), engine, backend)


@pytest.mark.parametrize(
    ("stack", "engine"), [(HOROVOD_CPU, "horovod_tensorflow"), (HOROVOD_TORCH, "torch_ddp"), (JAX, "jax")]
)
def test_each_framework_can_run_the_gpu_test_and_leaves_no_gloo_thread(stack, engine, lasting_cache):
    """A Gloo thread that outlives Python aborts the process now and then."""
    stage(Path.cwd())
    command = [created(stack, lasting_cache) / "bin/python", "-B", ROOT / "tests/one_engine.py", engine]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": "."}, text=True)
    results = json.loads(output.splitlines()[-1])
    assert (results["wrong_products"], results["wrong_values"]) == (0, 0)
    assert min(results["products"] - 1, results["tflops"], results["copy_gb_s"], results["upload_gb_s"]) > 0
    assert [name for name in results["threads"] if "gloo" in name] == []


@pytest.mark.long
def test_tensorflow_2_4_is_really_asked_for_nccl_in_the_sweep(lasting_cache):
    code = """
        import numpy as np, pathlib, tensorflow as tf
        from nbkit_payload.engines import tensorflow_multiworker as module
        from nbkit_payload.measure.place import Place
        module.take_device = lambda *_: 0
        engine = module.ENGINE(Place.given(pathlib.Path("peers"), 2), True)
        graph = engine._allreduce.get_concrete_function(tf.zeros(8)).graph
        reductions = [op for op in graph.get_operations() if "Reduce" in op.type]
        print(*(op.get_attr("communication_hint").decode() for op in reductions))
        import os; os._exit(0)
    """
    stage(Path.cwd())
    python = created(STACKS / "horovod-tensorflow-2.4.yml", lasting_cache) / "bin/python"
    command = [python, "-Bu", write("hint.py", code)]
    with Child(command, env={**os.environ, "NBKIT_RANK": "1"}):
        hints = subprocess.check_output(command, env={**os.environ, "NBKIT_RANK": "0"}, text=True)
    assert hints.split() == ["nccl", "nccl"]  # the message and its padding; a lone tensor would get "auto"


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


CREATED_ON_CPUS = {
    "horovod-nccl": ("horovod-tensorflow", "mpi"),
    "horovod-nccl-source": ("horovod-tensorflow", "mpi"),
    "torch-nccl": ("torch-ddp", "gloo"),
}


@pytest.mark.long
@pytest.mark.parametrize("name", CREATED_ON_CPUS)
def test_a_bundled_gpu_stack_installs_and_trains_on_cpus(name):
    report = trained(name)
    assert_trains(report, *CREATED_ON_CPUS[name])
    assert (report["verdict"], ids(report, "unknown")) == ("incomplete", ["cuda-stack-without-gpu"])
    if name.startswith("horovod"):
        assert "built with MPI, NCCL and CUDA" in finding(report, "horovod-broken")["message"]
        assert "keras-optimizer-broken" in ids(report, "pass")


def test_every_bundled_stack_is_created_by_a_test_or_says_that_it_is_not():
    untested = {path.stem for path in ROOT.glob("envs/*.yml") if "No test has created" in path.read_text()}
    assert {path.stem for path in ROOT.glob("envs/*.yml")} == {HOROVOD_CPU.stem, *CREATED_ON_CPUS, *untested}
