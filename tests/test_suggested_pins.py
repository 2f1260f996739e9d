"""Editing the file as a fix says clears that finding."""

import re

import pytest
from helpers import checked, conda_file, write
from hypothesis import assume, given, settings
from hypothesis import strategies as st


def some(*choices):
    return st.sampled_from(["", *choices])


CONDA = st.tuples(
    some("python=3.6", "python=3.9", "python=3.12"),
    some("cudatoolkit=10.1", "cudatoolkit=11.2", "cuda-version=12.4", "cuda-version=13.0"),
    some("cudnn=7.6", "cudnn=8.1", "cudnn=9.13", "cudnn=8.0.5=cuda10.2_0"),
    some("nccl=1.3.5", "nccl=2.8.3=cuda11.0_1"),
    some("gxx=13", "mpich=4.1 openmpi=4.1"),
)
CONDA_FRAMEWORK = st.sampled_from(
    ["tensorflow=2.6.0=cuda10.2_py39_1", "tensorflow-gpu=1.15", "pytorch=1.11.0=py3.9_cuda11.3_cudnn8.2.0_0"]
)
PIP_FRAMEWORK = st.sampled_from([
    "tensorflow-gpu==1.15.0", "tensorflow==2.4.1", "tensorflow==2.11.*", "tensorflow[and-cuda]==2.17.0",
    "torch==1.10.1 torchvision==0.11.2", "torch==2.2.0 nvidia-nccl-cu12==2.18.1", "torch==2.9.1+cu130",
    "torch>=1.7,<1.12", "jax[cuda12]==0.4.34", "mxnet-cu101==1.8.0", "cntk-gpu==2.7",
])  # fmt: skip
PIP = st.tuples(
    some("numpy==1.19.5", "numpy==2.1.0"),
    some("protobuf==4.25.3"),
    some("keras==2.7.0", "keras==3.5.0"),
    some("horovod==0.21.3", "horovod[keras]==0.28.1"),
)
NODE = st.fixed_dictionaries(
    {
        "gpu_model": st.sampled_from([None, "K80", "V100", "A100", "H100", "RTX 5090"]),
        "driver": st.sampled_from([None, "418.67", "470", "535.54.03"]),
    }
)


def failures(report):
    return [finding for finding in report["findings"] if finding["status"] == "fail"]


@pytest.mark.slow
@settings(max_examples=100)
@given(CONDA, st.tuples(CONDA_FRAMEWORK, st.just("")) | st.tuples(st.just(""), PIP_FRAMEWORK), PIP, NODE)
def test_applying_a_suggested_pin_clears_its_finding(conda, framework, pip, node):
    stack = conda_file(" ".join([*conda, framework[0]]), " ".join([*pip, framework[1]]))
    found = failures(checked(stack, **node))
    assume(any(failure["pins"] for failure in found))
    for failure in found:
        assert re.search(r"\d", failure["fix"])
        for pins in failure["pins"]:
            lines = stack.read_text().splitlines()
            for pin in pins:
                assert pin["text"] in failure["fix"]
                index = pin["replaces"]["line"] - 1
                lines[index] = pin["text"] and lines[index].replace(pin["replaces"]["text"], pin["text"])
            left = failures(checked(write("edited.yml", "\n".join(lines)), **node))
            assert (failure["id"], failure["components"]) not in [
                (each["id"], each["components"]) for each in left
            ]
