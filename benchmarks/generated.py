"""Inputs of any size. Each function writes one into a folder, and gives its path."""

import json
import random
import shutil
import string
from collections.abc import Callable
from pathlib import Path

import records
from msgspec.structs import replace

import nbkit
from benchmarks.measuring import ROOT

RANDOM = random.Random(1)
WORDS = ["".join(RANDOM.choices(string.ascii_lowercase, k=RANDOM.randint(2, 9))) for _ in range(20_000)]
DISTINCT_LINES = 200_000  # then a log repeats, long after the reader has forgotten
CAUSE = "[1,7]<stderr>:torch.OutOfMemoryError: CUDA out of memory.\n"


def conda_file(folder: Path, packages: int) -> Path:
    real = (ROOT / "tests/stacks/power9.yml").read_text()
    others = (f"  - other{n}=1.{n}.0=py38h0abc123_{n}\n" for n in range(packages - 9))
    (path := folder / "environment.yml").write_text(real + "".join(others))
    return path


def requirements(folder: Path, packages: int) -> Path:
    others = (f"other{n}==1.{n}.0\n" for n in range(packages - 2))
    (path := folder / "requirements.txt").write_text("tensorflow==2.10.0\nnumpy==2.0.0\n" + "".join(others))
    return path


def environment(folder: Path, packages: int) -> Path:
    """The metadata of one that holds most of `conda_file`, some of it at other versions."""
    (meta := folder / "prefix/conda-meta").mkdir(parents=True)
    for n in range(packages):
        record = {"name": f"other{n}", "version": f"1.{n}.{int(n % 3 == 0)}", "build": f"py38h0abc123_{n}"}
        (meta / f"other{n}.json").write_text(json.dumps({**record, "depends": [f"other{n // 2}"]}))
    return meta.parent


def training_line(rank: int) -> str:
    step, loss = RANDOM.randrange(10**6), RANDOM.random()
    lines = [
        f"step {step} - loss: {loss:.4f} - val_error: {loss / 2:.4f} - 41ms/step",
        f"n{rank // 8}:{rank}:7 [{rank % 8}] NCCL INFO Channel 03/0 : {rank}[1] -> 9[2] via P2P/IPC",
        f"[n{rank // 8}:04410] Read -1, expected {step}, errno = 1",
    ]
    return RANDOM.choices(lines, weights=(8, 1, 1))[0]


def error_line(rank: int) -> str:
    return f"RuntimeError: Connection reset by peer [192.0.2.1]:{RANDOM.randrange(9999)}"


def random_line(rank: int) -> str:
    return " ".join(RANDOM.choices(WORDS, k=14))


def log(folder: Path, lines: int, line_of: Callable[[int], str] = training_line) -> Path:
    """From 512 ranks, with the cause on its last line."""
    ranks = RANDOM.choices(range(512), k=min(lines, DISTINCT_LINES))
    part = "".join(f"[1,{rank}]<stdout>:{line_of(rank)}\n" for rank in ranks)
    with (path := folder / "job.log").open("w") as file:
        file.writelines([*[part] * (lines // len(ranks)), CAUSE])
    return path


def gpu_run(folder: Path, ranks: int, **changes: object) -> Path:
    """On nodes of eight GPUs. `changes` are to every second rank."""
    nodes = [records.gpu_node(*[records.HEALTH] * 8, name=f"n{n}") for n in range(-(-ranks // 8))]
    sound = (records.gpu_rank(number, ranks, nodes[number // 8]) for number in range(ranks))
    changed = (replace(rank, **changes) if rank.number % 2 else rank for rank in sound)
    return records.saved(records.gpu_record(*changed), folder / f"run-{ranks}")


def failed_run(folder: Path, ranks: int) -> Path:
    return gpu_run(folder, ranks, phase="training", error="RuntimeError: CUDA error: out of memory")


def runs(folder: Path, number: int, reported: bool = True) -> Path:
    """Of 1 to 8 ranks. A quarter have failed."""
    kinds = [gpu_run(folder, 1), failed_run(folder, 2), gpu_run(folder, 4), gpu_run(folder, 8)]
    for kind in kinds if reported else ():
        nbkit.Run(out=kind).write_report()
    for copy in range(number - len(kinds)):
        shutil.copytree(kinds[copy % len(kinds)], folder / f"copy-{copy}")
    return folder
