"""`nbkit explain` on logs of 1 GB, beside a Python loop that only reads their lines."""

import random
import string
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import measured

SIZE = 10**9
DISTINCT_BYTES = 20 * 10**6  # then it repeats, long after the reader has forgotten
RANDOM = random.Random(1)
WORDS = ["".join(RANDOM.choices(string.ascii_lowercase, k=RANDOM.randint(2, 9))) for _ in range(20_000)]
READ_LINES = "import sys\nfor line in open(sys.argv[1], errors='replace'): pass"
LAST_LINE = "[1,7]<stderr>:torch.OutOfMemoryError: CUDA out of memory.\n"


def training(rank: int) -> str:
    return RANDOM.choices(
        [
            f"step {RANDOM.randrange(10**6)} - loss: {RANDOM.random():.4f} - val_error: "
            f"{RANDOM.random():.4f} - 41ms/step",
            f"n{rank // 8}:{rank}:7 [{rank % 8}] NCCL INFO Channel 03/0 : {rank}[1] -> 9[2] via P2P/IPC",
            f"[n{rank // 8}:04410] Read -1, expected {RANDOM.randrange(10**6)}, errno = 1",
        ],
        weights=(8, 1, 1),
    )[0]


KINDS: dict[str, Callable[[int], str]] = {
    "training, with NCCL's chatter": training,
    "an error on every line": lambda rank: (
        f"RuntimeError: Connection reset by peer [192.0.2.1]:{RANDOM.randrange(9999)}"
    ),
    "text that never repeats": lambda rank: " ".join(RANDOM.choices(WORDS, k=14)),
}


def write_log(path: Path, line_of: Callable[[int], str]) -> None:
    part = bytearray()
    while len(part) < DISTINCT_BYTES:
        rank = RANDOM.randrange(512)
        part += f"[1,{rank}]<stdout>:{line_of(rank)}\n".encode()
    with path.open("wb") as log:
        log.writelines([*[part] * (SIZE // DISTINCT_BYTES), LAST_LINE.encode()])


def main() -> None:
    print(f"{'1 GB of':32}explain (under 30 s)   reading   ratio   memory (under 200 MB)")
    for kind, line_of in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_log(log := Path(folder, "job.log"), line_of)
            reading, *_ = measured([sys.executable, "-c", READ_LINES, str(log)])
            seconds, memory, said = measured([sys.executable, "-m", "nbkit", "explain", str(log)])
        if "gpu-out-of-memory" not in said:
            sys.exit(f"the cause on the last line was missed:\n{said}")
        print(f"{kind:32}{seconds:18.1f} s {reading:7.1f} s {seconds / reading:7.1f} {memory:8.0f} MB")


if __name__ == "__main__":
    main()
