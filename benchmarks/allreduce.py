"""nbkit's allreduce times beside those of a bare loop in the same stack."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from statistics import fmean

from benchmarks.measuring import NBKIT, ROOT, Figure

ROUNDS = 9
STACKS = {
    "horovod-tensorflow": "horovod-cpu",
    "torch-ddp": str(ROOT / "tests/stacks/horovod-torch.yml"),
}
SET_UP = {
    "horovod-tensorflow": """
import horovod.tensorflow as hvd, tensorflow as tf
hvd.init()
ones, allreduce = tf.ones, lambda tensor: hvd.allreduce(tensor, op=hvd.Sum)
""",
    "torch-ddp": """
import os, torch
torch.set_num_threads(1)
store = f"file://{os.getcwd()}/store"
torch.distributed.init_process_group("gloo", store, rank=int(os.environ["PMI_RANK"]), world_size=2)
ones, allreduce = torch.ones, torch.distributed.all_reduce
""",
}
BARE_LOOP = """
import json, os, statistics, sys, time
medians = []
for size in json.loads(sys.argv[1]):
    tensor, times = ones(size // 4), []
    for _ in range(22 if size > 1 << 20 else 102):
        started = time.perf_counter()
        allreduce(tensor)
        times.append(time.perf_counter() - started)
    medians.append((size, statistics.median(times[2:])))
if os.environ["PMI_RANK"] == "0":
    print(json.dumps(medians))
"""


def output_of(command: list[str], env: dict[str, str] | None = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True).stdout


def by_nbkit(engine: str) -> dict[int, float]:
    said = output_of([NBKIT, "run", STACKS[engine], f"--engine={engine}", "--gpus=0", "--format=json"])
    return {each["bytes"]: each["seconds"] for each in json.loads(said)["training"]["allreduce"]}


def by_bare_loop(engine: str, sizes: list[int]) -> dict[int, float]:
    prefix = output_of([NBKIT, "create", STACKS[engine]]).strip()
    command = ["mpiexec", "-n", "2", "python", "-c", SET_UP[engine] + BARE_LOOP, json.dumps(sizes)]
    return dict(json.loads(output_of(command, {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"})))


def figures() -> Iterator[Figure]:
    for engine in STACKS:
        rounds = []
        for _ in range(ROUNDS):
            ours = by_nbkit(engine)
            rounds.append((ours, by_bare_loop(engine, list(ours))))
        for size in min((ours for ours, _ in rounds), key=len):
            timed, bare = ([times[size] * 1000 for times in side] for side in zip(*rounds, strict=True))
            spread = f"the bare loop from {min(bare):.2f} to {max(bare):.2f}"
            yield Figure(f"{engine}, {size:,} bytes", fmean(timed), fmean(bare), "ms", note=spread)
