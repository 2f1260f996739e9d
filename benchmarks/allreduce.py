"""nbkit's allreduce times beside those of a bare loop in the same stack."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROUNDS = 5
NBKIT = [sys.executable, "-m", "nbkit"]
BARE_LOOP = """
import json, statistics, sys, time
import horovod.tensorflow as hvd, tensorflow as tf
hvd.init()
medians = {}
for size in json.loads(sys.argv[1]):
    tensor, times = tf.ones(size // 4), []
    for _ in range(22):
        started = time.perf_counter()
        hvd.allreduce(tensor, op=hvd.Sum)
        times.append(time.perf_counter() - started)
    medians[size] = statistics.median(times[2:])
if hvd.rank() == 0:
    print(json.dumps(list(medians.items())))
"""


def by_nbkit() -> dict[int, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*NBKIT, "run", "horovod-cpu", "--gpus=0", "--format=json"]
        said = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    return {each["bytes"]: each["seconds"] for each in json.loads(said)["training"]["allreduce"]}


def by_bare_loop(prefix: Path, sizes: list[int]) -> dict[int, float]:
    command = ["mpiexec", "-n", "2", "python", "-c", BARE_LOOP, json.dumps(sizes)]
    activated = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    return dict(json.loads(subprocess.run(command, env=activated, check=True, capture_output=True).stdout))


def main() -> None:
    prefix = Path(subprocess.check_output([*NBKIT, "create", "horovod-cpu"], text=True).strip())
    rounds = []
    for _ in range(ROUNDS):
        ours = by_nbkit()
        rounds.append((ours, by_bare_loop(prefix, list(ours))))
    print("      bytes   nbkit, ms   bare loop, ms   ratio (0.85 to 1.15)")
    for size in min((ours for ours, _ in rounds), key=len):
        ours, bare = (median(times[size] for times in side) for side in zip(*rounds, strict=True))
        print(f"{size:11,} {ours * 1000:11.2f} {bare * 1000:15.2f} {ours / bare:7.2f}")


if __name__ == "__main__":
    main()
