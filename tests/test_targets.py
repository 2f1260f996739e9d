"""Nodes other than this machine."""

from pathlib import Path

import pytest
from helpers import ROOT, STACKS, conda_file, ids, nbkit, nbkit_json, refusal, write

import nbkit as api

CAPTURE = """
    [me@gpu1 ~]$ nvidia-smi -q -x
    <?xml version="1.0" ?>
    <!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
    <nvidia_smi_log>
      <driver_version>470.82.01</driver_version>
      <cuda_version>N/A</cuda_version>
      <gpu id="0">
        <product_name>NVIDIA A100-SXM4-40GB</product_name>
        <mig_devices>
          <mig_device><fb_memory_usage><total>4864 MiB</total></fb_memory_usage></mig_device>
        </mig_devices>
        <fb_memory_usage><total>40960 MiB</total></fb_memory_usage>
      </gpu>
    </nvidia_smi_log>
"""


def node_of(**target):
    return api.check("horovod-cpu", **target).to_dict()["node"]


@pytest.mark.slow
def test_a_saved_node_judges_like_the_machine_and_is_never_overwritten(fake_gpus, monkeypatch):
    stack = conda_file("", "torch==1.10.1")
    fake_gpus(4)
    assert ids(nbkit_json("check", stack), "fail") == ["no-kernels-for-gpu"]
    assert nbkit("node", "--out", "gpu.yml").returncode == 0
    assert nbkit("node").stdout == Path("gpu.yml").read_text()
    assert "count: 4" in Path("gpu.yml").read_text()
    assert "may hold your edits" in refusal(nbkit("node", "--out", "gpu.yml"))

    fake_gpus(0)
    assert ids(nbkit_json("check", stack, "--target", "gpu.yml"), "fail") == ["no-kernels-for-gpu"]


def test_what_the_options_leave_out_is_not_borrowed_from_this_machine(fake_gpus):
    fake_gpus(1)
    assert node_of(driver="470") == {"driver": "470"}
    assert node_of(target="a100", gpu_model="T4", arch="arm64") == {
        "name": "a100",
        "arch": "aarch64",
        "gpus": [{"model": "T4"}],
    }


def test_a_cpu_stack_on_a_machine_that_happens_to_have_gpus_is_only_a_warning(fake_gpus):
    fake_gpus(1)
    assert ids(api.check("horovod-cpu").to_dict(), "warn") == ["cpu-build-on-gpu-node"]


def test_a_capture_gives_the_driver_and_gpus():
    assert node_of(target=write("smi", CAPTURE)) == {
        "name": "smi",
        "driver": "470.82.01",
        "gpus": [
            {"model": "NVIDIA A100-SXM4-40GB", "memory_mib": 40960, "index": 0, "bus": "0", "health": {}}
        ],
    }


def test_a_profile_typed_by_hand_keeps_its_numbers():
    write(
        "envs/nodes/ours.yml",
        "arch: amd64\ndriver: 535.10\nglibc:\ngpus:\n  - V100\n  - {model: T4, count: 2}",
    )
    node = node_of(target="ours")
    assert (node["arch"], node["driver"], len(node["gpus"])) == ("x86_64", "535.10", 3)


@pytest.mark.parametrize("path", sorted(ROOT.glob("envs/nodes/*.yml")), ids=lambda path: path.stem)
def test_bundled_nodes_have_gpus_and_claim_no_driver(path):
    node = node_of(target=path.stem)
    assert node["gpus"][0]["capability"]
    assert "driver" not in node


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("arch: x86_64\ndrivers: 550", "node:2: unknown key `drivers`"),
        ("driver: latest", "node:1: driver should be a version"),
        ("format: 2", "node:1: format should be 1"),
        ("gpus:\n  - count: 2", "node:2: this GPU has no `model:`"),
        ("gpus: A100", "node:1: gpus should be a list"),
        (CAPTURE.replace("</gpu>", ""), "not a complete `nvidia-smi -q -x` capture"),
    ],
)
def test_a_bad_node_file_names_the_line(text, cause):
    with pytest.raises(api.InputError, match=cause):
        node_of(target=write("node", text))


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"target": "a10O"}, "did you mean a100"),
        ({"driver": "12.4"}, "driver's version"),
        ({"arch": "sparc"}, "unknown arch"),
    ],
)
def test_a_bad_target_option_says_why(target, cause):
    with pytest.raises(api.InputError, match=cause):
        node_of(**target)


@pytest.mark.slow
def test_a_run_stops_before_any_download_when_the_tables_rule_it_out():
    report = nbkit_json("run", conda_file("python=3.9", "torch==1.10.1"), "--target", "a100", "--out", "run")
    assert ids(report, "fail") == ["no-kernels-for-gpu"]
    assert "--force" in report["headline"]
    assert "has no code for the NVIDIA A100" in Path("run/01_environment.ipynb").read_text()
    assert [path.name for path in Path("cache").iterdir()] == ["digests"]  # nbkit's own parsed tables


def test_a_forced_run_goes_on_to_install(tmp_path):
    write("channel/noarch/repodata.json", '{"packages": {}}')
    stack = conda_file("python=3.12", "tensorflow==2.10.1", channel=(tmp_path / "channel").as_uri())
    run = api.Run(stack, gpus=0, force=True)
    run.install()
    assert ids(run.report().to_dict(), "fail") == ["tensorflow-against-python", "stack-unsolvable"]


def test_a_format_that_cannot_be_installed_is_refused_with_the_way_out():
    assert "`nbkit check` reads" in refusal(nbkit("run", STACKS / "pins.sh"))


@pytest.mark.parametrize("text", ["arch: x86_64\ndriver: 550.54.14", "<?xml ?>\n<nvidia_smi_log>"])
@pytest.mark.slow
def test_a_node_given_as_a_stack_is_refused_with_the_option_for_it(text):
    assert "give it with --target" in refusal(nbkit("check", write("node", text)))


def test_the_stack_of_a_run_is_checked_against_another_node():
    report = nbkit_json("check", ROOT / "tests/runs/format-1", "--target=A100")
    assert "cpu-build-on-gpu-node" in ids(report, "fail")
