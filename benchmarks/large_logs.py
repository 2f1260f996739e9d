"""`nbkit explain` on ten million lines, beside a Python loop that only reads them."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.generated import error_line, log, random_line, training_line
from benchmarks.measuring import NBKIT, Figure, measured, seconds

READ_LINES = "import sys\nfor line in open(sys.argv[1], errors='replace'): pass"
KINDS = {
    "training, with NCCL's chatter": training_line,
    "an error on every line": error_line,
    "text that never repeats": random_line,
}


def figures() -> Iterator[Figure]:
    for kind, line_of in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = log(Path(folder), 10_000_000, line_of)
            reading = seconds([sys.executable, "-c", READ_LINES, path])
            took, memory, said = measured([NBKIT, "explain", path])
            assert "gpu-out-of-memory" in said, f"the cause on the last line was missed:\n{said}"
            yield Figure(
                f"{kind}, {path.stat().st_size / 1e9:.2f} GB", took, reading, note=f"{memory:.0f} MB"
            )
