"""Editing the file as a fix says clears that finding, brings in no other, and still uses the GPU."""

import pytest
from helpers import checked, conda_file, write
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nbkit.knowledge.load import load_knowledge
from nbkit.model.node import Node
from nbkit.readers.stacks.formats import read_stacks
from nbkit.rules.stack.case import Case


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


def problems(report):
    found = (each for each in report["findings"] if each["status"] in ("fail", "warn"))
    return {(each["id"], *each["components"]): each for each in found if each["id"] != "open-pins"}


def applied(stack, pins):
    lines = stack.read_text().splitlines()
    for pin in pins:
        if number := pin["replaces"]["line"]:
            lines[number - 1] = pin["text"] and lines[number - 1].replace(
                pin["replaces"]["text"], pin["text"]
            )
        else:
            lines.append(f"      - {pin['text']}")
    return write("edited.yml", "\n".join(lines))


def gpu_builds(stack):
    case = Case(read_stacks(stack, "x86_64")[0], Node(arch="x86_64"), load_knowledge())
    return {build.component.name for build in case.newest if build.device == "cuda"}


def assert_advice_works(stack, node):
    before = problems(checked(stack, **node))
    assume(any(each["pins"] for each in before.values()))
    for key, problem in before.items():
        for pins in problem["pins"]:
            assert all(pin["text"] in problem["fix"] for pin in pins)
            edited = applied(stack, pins)
            assert problems(checked(edited, **node)).keys() <= before.keys() - {key}, problem["fix"]
            assert gpu_builds(edited) >= gpu_builds(stack), problem["fix"]


@pytest.mark.slow
@settings(max_examples=60)
@given(CONDA, st.tuples(CONDA_FRAMEWORK, st.just("")) | st.tuples(st.just(""), PIP_FRAMEWORK), PIP, NODE)
def test_advice_on_a_mixed_stack_works(conda, framework, pip, node):
    assert_advice_works(conda_file(" ".join([*conda, framework[0]]), " ".join([*pip, framework[1]])), node)


def lines_in_the_tables():
    knowledge = load_knowledge()
    for row in knowledge.tables.releases:
        if row.framework == "pytorch":
            suffixes = ("", "+cpu", *(f"+cu{cuda.replace('.', '')}" for cuda in row.cuda))
            yield from (f"torch=={row.latest}{suffix}" for suffix in suffixes)
        elif row.framework in ("tensorflow", "jax"):
            other = "tensorflow-cpu" if row.framework == "tensorflow" else "jax[cuda12]"
            yield from (f"{name}=={row.series}.*" for name in (row.framework, other))


COMPANIONS = [
    f"{row.package}=={row.version}"
    for name in ("torchvision", "torchaudio", "xformers", "vllm")
    for row in load_knowledge().wheels[name]
]
ANY_NODE = st.fixed_dictionaries(
    {
        "gpu_model": st.sampled_from(
            ["K80", "P100", "V100", "T4", "A100", "L40S", "H100", "B200", "RTX 5090"]
        ),
        "driver": st.sampled_from(sorted({row.full_driver for row in load_knowledge().toolkits()})),
    }
)


@pytest.mark.slow
@settings(max_examples=80)
@given(st.sampled_from(list(lines_in_the_tables())), st.just("") | st.sampled_from(COMPANIONS), ANY_NODE)
def test_advice_on_any_release_and_node_in_the_tables_works(framework, companion, node):
    assert_advice_works(conda_file("pip", f"{framework} {companion}"), node)


def test_a_toolkit_is_suggested_only_if_the_frameworks_build_runs_on_it():
    stack = write("environment.yml", "dependencies: [pytorch=2.1.0=cuda120py311h_300, cudatoolkit=10.1]")
    found = problems(checked(stack, gpu_model="A100"))["no-kernels-for-gpu", "gpu", "cuda"]
    assert found["fix"].startswith("Use cuda-version=12.0. ")
