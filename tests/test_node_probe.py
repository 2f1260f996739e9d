import os
import platform

import pytest
from helpers import write

from nbkit.launch.node_probe import probe_node
from nbkit.model.node import Gpu
from nbkit.payload.node import cgroup_limits


def test_this_machine_is_described():
    node = probe_node()
    assert (node.arch, node.cores) == (platform.machine(), len(os.sched_getaffinity(0)))
    assert f"glibc {node.glibc}" == os.confstr("CS_GNU_LIBC_VERSION")
    assert node.memory_mib > 100
    assert "open files" in node.limits


def test_gpus_are_read_through_pynvml(fake_gpus):
    fake_gpus(2)
    node = probe_node()
    assert (node.driver, node.driver_cuda) == ("550.54.14", "12.4")
    assert node.gpus[1] == Gpu("NVIDIA A100-SXM4-40GB", "8.0", 40960, "GPU-1000-aaaa")


@pytest.mark.parametrize(
    ("visible", "seen"),
    [("", ""), ("2,0", "20"), ("1,-1,2", "1"), ("0,7,1", "0"), ("GPU-3000", "3"), ("GPU-", "")],
)
def test_only_visible_gpus_count(fake_gpus, monkeypatch, visible, seen):
    fake_gpus(4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert "".join(gpu.uuid[4] for gpu in probe_node().gpus) == seen


def test_a_refused_query_is_only_unknown(fake_gpus):
    fake_gpus(1, "no-permission")
    assert probe_node().gpus[0].memory_mib is None


def test_a_library_without_a_driver_is_a_cpu_node(fake_gpus):
    fake_gpus(1, "not-loaded")
    node = probe_node()
    assert (node.gpus, node.driver_error) == ((), None)


@pytest.mark.parametrize(
    ("trouble", "said"), [("mismatch", "mismatch"), ("lost", "lost"), ("hang", "no answer")]
)
def test_a_sick_driver_is_recorded_beside_the_other_facts(fake_gpus, trouble, said):
    fake_gpus(1, trouble)
    node = probe_node(patience=3)
    assert said in node.driver_error
    assert (node.gpus, node.arch) == (None, platform.machine())


def test_memory_limits_are_found_at_any_level_of_either_cgroup_version(tmp_path):
    write("job/memory.max", "2000\n")
    write("job/step/memory.max", "max\n")
    write("memory/slurm/memory.limit_in_bytes", "3000\n")
    assert list(cgroup_limits("0::/job/step\n4:memory:/slurm/job\n3:cpu:/job\n", tmp_path)) == [2000, 3000]
