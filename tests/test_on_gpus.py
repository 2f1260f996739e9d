"""The real thing. $NBKIT_GPU_STACK names the stack to use; by default, `nbkit run`'s own choice."""

import os

import pytest
from helpers import finding, ids, trained

from nbkit.launch.node_probe import probe_node

pytestmark = [pytest.mark.gpu, pytest.mark.slow, pytest.mark.usefixtures("real_cache")]

STACK = os.environ.get("NBKIT_GPU_STACK")
GIVEN_GPUS = os.environ.get("CUDA_VISIBLE_DEVICES")


@pytest.fixture(autouse=True)
def gpus(own_surroundings, monkeypatch):
    if GIVEN_GPUS is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", GIVEN_GPUS)
    return probe_node().gpus or pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def two_gpus(gpus):
    return gpus[:2] if len(gpus) > 1 else pytest.skip("needs two NVIDIA GPUs")


def test_a_resnet_keeps_the_gpu_busy(gpus):
    report = trained(STACK, gpus=1, size="large")
    (rank,) = report["training"]["ranks"]
    assert (report["verdict"], finding(report, "not-on-gpu")["status"]) == ("pass", "pass")
    assert rank["gpu"]["uuid"] in {gpu.uuid for gpu in gpus}
    assert max(sample["utilisation"] for sample in rank["gpu_samples"]) > 80
    assert {"driver", "cudnn"} <= {library["name"] for library in rank["libraries"]}


def test_nccl_joins_two_gpus(two_gpus):
    report = trained(STACK, gpus=2)
    assert (report["verdict"], report["training"]["backend"]) == ("pass", "nccl")
    assert {"ranks-share-a-gpu", "nccl-not-used", "differs-from-one-process"} <= set(ids(report, "pass"))


def test_nccl_over_tcp_is_caught(two_gpus, monkeypatch):
    for name in ("NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_IB_DISABLE"):
        monkeypatch.setenv(name, "1")
    assert "nccl-over-tcp" in ids(trained(STACK, gpus=2), "warn")
