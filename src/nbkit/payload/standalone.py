"""A whole run with no nbkit at hand: `nbkit report` judges the folder afterwards, on any machine."""

import json
import os
import sys
from datetime import datetime
from pathlib import Path

from .job import train
from .journal import Facts, Journal
from .launchers import uses_mpi
from .node import describe_node
from .plan import make_plan
from .stack import probe_stack, read_probe


def run_standalone(run: Path, request: Facts, deadline: float) -> None:
    if run.exists() and any(run.iterdir()):
        sys.exit(f"{run} is not empty; give each run a new folder")
    (run / "logs").mkdir(parents=True)
    _write_record(run, request)
    os.environ["PATH"] = f"{sys.prefix}/bin{os.pathsep}{os.environ.get('PATH', os.defpath)}"  # for mpiexec
    with (run / "logs/training.log").open("ab") as log:
        probe_and_train(run, request, deadline, log.fileno())
    print(f"Now, here or anywhere: nbkit report {run}")


def probe_and_train(run: Path, request: Facts, deadline: float, output: int) -> None:
    node = describe_node(run)
    Journal(run / "probes/node.jsonl").record(**node)
    probe_stack(run, request["engine"], request["timeout"], deadline)
    probe = read_probe(run)
    plan = make_plan(request, node.get("gpus", []), probe["frameworks"])
    if plan and (probe["launcher"] or not uses_mpi(plan["engine"], probe["frameworks"])):
        train(run, plan, request["timeout"], deadline, output)


def _write_record(run: Path, request: Facts) -> None:
    record = {
        "format": 1,
        "nbkit": "payload",
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "request": request,
        "stack": {"name": Path(sys.prefix).name, "path": sys.prefix, "format": "installed", "packages": []},
        "environment": {"prefix": sys.prefix, "cached": False},
    }
    (run / "run.json").write_text(json.dumps(record, indent=1))
