"""`nbkit check` on a conda file of 130 packages, beside importing the libraries that it needs.

Give the path of a stack file to time that one.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 15
LIBRARIES = (
    "msgspec",
    "packaging.ranges",
    "packaging.requirements",
    "platformdirs",
    "psutil",
    "rattler",
    "rich.console",
    "typer",
    "yaml",
)
SAMPLE = Path(__file__).parent.parent / "tests/stacks/power9.yml"


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return time.perf_counter() - started


def main() -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        file.write(
            SAMPLE.read_text() + "".join(f"  - other{n}=1.{n}.0=py38h0abc123_{n}\n" for n in range(121))
        )
        file.flush()
        check = ["-m", "nbkit", "check", sys.argv[1] if sys.argv[1:] else file.name]
        commands = {
            "importing the libraries": ["-c", f"import {', '.join(LIBRARIES)}"],
            "check, this machine": check,
            "check --target bede-v100": [*check, "--target=bede-v100"],
            "check --gpu-model H100": [*check, "--gpu-model=H100"],  # fails, and so searches for a fix
        }
        rounds = [[seconds(*command) for command in commands.values()] for _ in range(REPEATS)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:26}{median:5.2f} s  ratio {median / medians[0]:.2f}")


if __name__ == "__main__":
    main()
