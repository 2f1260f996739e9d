"""The facts of a sound run, for tests to spoil one at a time."""

from msgspec.structs import replace

from nbkit.model.environment import Environment, Framework, HorovodBuild, Mpi, Probe
from nbkit.model.node import Gpu, Node
from nbkit.model.run import Request, RunRecord
from nbkit.model.stack import Stack
from nbkit.model.training import Collective, Launch, Plan, Rank, Step
from nbkit.report.report import Report
from nbkit.rules.runs import assess_run

NODE = Node("n1", arch="x86_64", cores=8, memory_mib=16000, shm_free_mib=8000, disk_free_mib=90000, gpus=())
GPU_NODE = replace(NODE, driver="550.54.14", gpus=(Gpu("NVIDIA A100", "8.0"),) * 2)
HOROVOD = HorovodBuild("0.28.1", ("mpi",), "2.15.0", Mpi("/stack/lib/libmpi.so.12", "MPICH Version: 4.3.1"))
TENSORFLOW = Framework("tensorflow", "2.15.0", horovod=HOROVOD)
CUDA_TENSORFLOW = replace(TENSORFLOW, cuda_build=True, horovod=replace(HOROVOD, built_with=("mpi", "nccl")))
HYDRA = Mpi("/stack/bin/mpiexec", "HYDRA build details: Version: 4.3.1")


def probe(framework=TENSORFLOW, launcher=HYDRA):
    return Probe("3.9.23", launcher=launcher, has_horovod=True, frameworks=(framework,))


def rank(number, /, size=2, **changes):
    exact = Collective(4099, 0)
    sound = Rank(
        "n1", 100 + number, "done", number, number, size, "mpi", exact, exact, exact,
        own_weights=f"start-{number}",
        first_weights="start-0",
        batch=32,
        steps=tuple(Step(1.4 * 0.9**step, 0.004) for step in range(40)),
        device="CPU:0",
        last_weights="end",
        reference_gap=6e-8 if number == 0 else None,
    )  # fmt: skip
    return replace(sound, **changes)


def launch(ranks=2, device="cpu", exit_code=0):
    return Launch(Plan("horovod-tensorflow", ranks, device), ("mpiexec",), exit_code)


def record(**changes):
    sound = RunRecord(
        "0.1.0",
        "2026-12-01T09:00:00+00:00",
        Request(),
        Stack("demo", "/stack", "installed", ()),
        node=NODE,
        environment=Environment("/stack", cached=False),
        probe=probe(),
        launch=launch(),
        ranks=(rank(0), rank(1)),
    )
    return replace(sound, **changes)


def judged(**changes):
    return Report(assess_run(record(**changes))).to_dict()


def judged_before_training(**changes):
    return Report(assess_run(record(launch=None, ranks=(), **changes), expect_training=False)).to_dict()
