"""python -m nbkit_payload TASK ..."""

import argparse
import os
import socket
import sys
import traceback
from pathlib import Path

from .journal import Journal


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="nbkit_payload")
    parser.add_argument("task", choices=["node", "python", "framework", "train"])
    parser.add_argument("out", type=Path, help="the journal to write; for train, a folder of them")
    parser.add_argument("--timeout", type=float, default=600, help="seconds until this process ends itself")
    parser.add_argument("--disk", type=Path, default=Path(), help="node: the folder whose disk to measure")
    parser.add_argument("--name", default="tensorflow", help="framework: the one to import")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="train: where")
    return parser.parse_args()


def perform(arguments: argparse.Namespace, journal: Journal) -> None:
    # Each task imports its own modules: only `train` can count on NumPy, and only `node` on pynvml.
    if arguments.task == "node":
        from .node import probe_node

        probe_node(journal, arguments.disk)
    elif arguments.task == "python":
        from .stack import probe_python

        probe_python(journal)
    elif arguments.task == "framework":
        from .stack import probe_framework

        probe_framework(journal, arguments.name)
    else:
        journal.record(host=socket.gethostname(), pid=os.getpid(), phase="import", launcher_rank=own_rank())
        from .horovod_tensorflow import HorovodTensorFlow
        from .proofs import prove

        journal.record(phase="init")
        prove(HorovodTensorFlow(arguments.device), journal)


def own_rank() -> object:
    """The rank that the launcher gave this process, known even if MPI never starts."""
    given = (os.environ.get(name, "") for name in ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK"))
    return next((int(rank) for rank in given if rank.isdigit()), None)


def main() -> None:
    arguments = parse_arguments()
    path = arguments.out
    if arguments.task == "train":
        path /= f"{socket.gethostname()}-{os.getpid()}.jsonl"
    journal = Journal(path, arguments.timeout)
    try:
        perform(arguments, journal)
    except Exception:
        journal.record(error=traceback.format_exc())
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)  # a normal exit would wait in MPI_Finalize for ranks that are waiting for us


if __name__ == "__main__":
    main()
