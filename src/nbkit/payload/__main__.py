"""python -m nbkit_payload run FOLDER: test this Python's stack on this machine, for `nbkit report`."""

import argparse
import json
import signal
import sys
import time
from pathlib import Path
from typing import List

from .journal import Facts, read_probe
from .supervise.descendants import ending_descendants

_KINDS = {"int": int, "float": float, "str": str}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nbkit_payload", description=__doc__)
    parser.add_argument(
        "task",
        choices=["run", "job", "list", "stack", "train", "rank"],
        help="use run; the other tasks are internal",
    )
    parser.add_argument("folder", type=Path, help="the run folder")
    names = _add_run_options(parser)
    parser.add_argument("--spent", type=float, default=0, help=argparse.SUPPRESS)  # seconds already used
    for flag in ("--plan", "--step"):
        parser.add_argument(flag, type=json.loads, help=argparse.SUPPRESS)
    for flag in ("--contained", "--skip-proofs"):
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
    for flag in ("--launcher", "--entry"):
        parser.add_argument(flag, type=json.loads, default=[], help=argparse.SUPPRESS)

    args = parser.parse_args()
    if args.task == "run" and (args.nodes != 1 or args.pairs):
        parser.error("run tests this machine only; for several nodes, use `nbkit run`")
    with ending_descendants():
        _do_task(args, {name: getattr(args, name) for name in names})


def _add_run_options(parser: argparse.ArgumentParser) -> List[str]:
    """Add the options in options.json, which nbkit writes when it copies the payload. Return their names."""
    names = []
    for flag, option in json.loads(Path(__file__).with_name("options.json").read_text()).items():
        kind = option.pop("kind")
        if kind == "bool":
            names.append(parser.add_argument(flag, action="store_true", help=option["help"]).dest)
        else:
            names.append(parser.add_argument(flag, type=_KINDS[kind], **option).dest)
    return names


def _do_task(args: argparse.Namespace, request: Facts) -> None:
    """Each task imports only what it needs, because the payload has no bytecode and is compiled each time."""
    folder, deadline = args.folder.absolute(), time.monotonic() + args.timeout - args.spent
    if args.task == "rank":
        from .measure.rank import run_rank

        sys.exit(run_rank(folder, args.plan))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if args.task == "list":
        from .probe.stack import list_stack

        list_stack(folder, args.engine)
    elif args.task == "stack":
        from .probe.stack import probe_stack

        probe_stack(folder, args.engine, args.timeout, deadline)
    elif args.task == "train":
        _train(folder, args.plan, args.timeout, deadline)
    elif args.task == "job":
        from .standalone import probe_and_train
        from .supervise.launchers import Cluster, Step

        cluster = Cluster(args.launcher, args.entry, args.contained, args.step and Step(**args.step))
        probe_and_train(folder, dict(request, skip_proofs=args.skip_proofs), cluster)
    else:
        from .standalone import run_standalone

        run_standalone(folder, request)


def _train(folder: Path, plan: Facts, timeout: float, deadline: float) -> None:
    from .supervise.job import Job, train

    probe = read_probe(folder)
    if plan.get("expected"):
        probe["frameworks"] = [plan["expected"]]
    if plan["is_script"]:
        from .work.passes import run_own_work

        run_own_work(folder, plan, Job(probe, timeout), deadline)
    else:
        train(folder, plan, Job(probe, timeout), deadline)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
