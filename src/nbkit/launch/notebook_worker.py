"""The process in which papermill executes the user's notebook."""

import json
import sys
from pathlib import Path

import papermill
from nbclient.exceptions import DeadKernelError

from nbkit.launch.kernel import execute, own_kernel, private_kernel
from nbkit.payload.journal import Journal


def main() -> None:
    place = Path(sys.argv[1])
    orders, journal = json.loads((place / "orders.json").read_bytes()), Journal(place / "outcome.jsonl")
    source = Path(orders["notebook"])
    try:
        with private_kernel(orders["kernel"] or own_kernel(), place.parent / "logs/notebook.log") as kernel:
            execute(
                source,
                source.with_suffix(".executed.ipynb"),
                orders["parameters"],
                kernel,
                on_cell_execute=lambda cell, cell_index: print(f"cell {cell_index + 1}", flush=True),
            )
    except papermill.PapermillExecutionError as error:
        journal.record(error=f"{error.ename}: {error.evalue}", cell=error.exec_count, source=error.source)
    except DeadKernelError:
        journal.record(error="Its kernel died, as on a crash in native code or when memory runs out.")
    else:
        journal.record(is_done=True)
