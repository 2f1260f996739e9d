"""How to train on this stack and node, and what that will leave untested."""

from collections.abc import Iterator

from nbkit.model.environment import Framework, Probe
from nbkit.model.finding import Check, Finding
from nbkit.model.node import Node
from nbkit.model.run import Request
from nbkit.model.training import Plan
from nbkit.model.versions import numbers
from nbkit.rules.gpu import CPU_BUILD
from nbkit.rules.resources import DEFAULT_CPU_RANKS, GPUS_ABSENT
from nbkit.rules.wording import count

NO_ENGINE = Check("no-engine", ("horovod",))
NO_NCCL = Check(
    "horovod-without-nccl", ("horovod",), "https://github.com/horovod/horovod/blob/v0.28.1/docs/gpus.rst"
)
GPU_UNTESTED = Check("cuda-stack-without-gpu", ("gpu",))


def plan_training(request: Request, node: Node, probe: Probe) -> Plan:
    """A rank for each GPU if the stack can use them, else two on the CPU."""
    tensorflow = probe.framework("tensorflow")
    gpus = request.gpus
    if gpus is None:
        gpus = len(node.gpus or ()) if tensorflow and tensorflow.cuda_build else 0
    return Plan(request.engine, request.ranks or gpus or DEFAULT_CPU_RANKS, "gpu" if gpus else "cpu")


def judge_plan(request: Request, node: Node, probe: Probe) -> Iterator[Finding]:
    tensorflow = probe.framework("tensorflow")
    if lack := _lack(tensorflow):
        yield NO_ENGINE.left_open(
            f"nbkit trains with Horovod over MPI on TensorFlow 2, and this stack has {lack}.",
            fix="Add it to the stack. To test the node alone: nbkit run horovod-cpu",
        )
        return
    assert tensorflow
    plan, gpus = plan_training(request, node, probe), len(node.gpus or ())
    if gpus and request.gpus != 0 and not tensorflow.cuda_build:
        report = CPU_BUILD.failed if request.gpus else CPU_BUILD.warned
        yield report(
            f"This node offers {count(gpus, 'GPU')}, but TensorFlow {tensorflow.version} is a CPU build.",
            components=("tensorflow",),
            fix=f'Use a CUDA build (conda-forge: "tensorflow={tensorflow.version}=cuda*"), '
            "or say --gpus 0 to test the CPUs.",
        )
    elif plan.device == "gpu" and request.gpus is None and plan.ranks > gpus:
        yield GPUS_ABSENT.left_open(
            f"{plan.ranks} ranks need a GPU each, but this node offers {gpus}.",
            fix=f"Use --ranks {gpus}, or --gpus 0 to put them on the CPUs.",
        )
    elif plan.device == "gpu" and not _built_with(tensorflow, "nccl"):
        yield NO_NCCL.warned(
            "Horovod was built without NCCL, so gradients travel over MPI, which is slower between GPUs.",
            fix="Build Horovod with HOROVOD_GPU_OPERATIONS=NCCL.",
        )


def judge_reach(plan: Plan, probe: Probe, has_cuda: bool) -> Iterator[Finding]:
    """PyPI's TensorFlow is always a CUDA build, so that alone does not make a CUDA stack."""
    tensorflow = probe.framework("tensorflow")
    if plan.device == "gpu" or not tensorflow or not tensorflow.cuda_build:
        return
    if has_cuda or _built_with(tensorflow, "cuda") or _built_with(tensorflow, "nccl"):
        yield GPU_UNTESTED.left_open(
            "This is a CUDA stack, and it ran on no GPU.", fix="Run it again on a GPU node."
        )


def _built_with(tensorflow: Framework, part: str) -> bool:
    return bool(tensorflow.horovod and part in tensorflow.horovod.built_with)


def _lack(tensorflow: Framework | None) -> str | None:
    if not tensorflow or not tensorflow.version:
        return "no TensorFlow"
    if numbers(tensorflow.version) < (2,):
        return f"TensorFlow {tensorflow.version}"
    if not tensorflow.horovod:
        return "no Horovod for TensorFlow"
    return None if _built_with(tensorflow, "mpi") else "a Horovod built without MPI"
