"""`nbkit summary` and `nbkit report` on generated records, beside only parsing their JSON."""

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import measured

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
import records

import nbkit

NBKIT = [sys.executable, "-m", "nbkit"]
PARSE_ALL = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json*"):
    text = path.read_text()
    list(map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text]))
"""


def gpu_run(ranks: int, sick: bool = False) -> object:
    health = records.replace(records.HEALTH, ecc_uncorrected=int(sick))
    nodes = [records.gpu_node(*[health] * 8, name=f"n{number}") for number in range(-(-ranks // 8))]
    return records.gpu_record(
        *(records.gpu_rank(number, ranks, nodes[number // 8]) for number in range(ranks))
    )


def many_runs(folder: Path, reported: bool) -> None:
    kinds = [
        records.saved(gpu_run(ranks, sick=ranks == 2), folder / f"run-{ranks}") for ranks in (1, 2, 4, 8)
    ]
    for kind in kinds * reported:
        nbkit.Run(out=kind).write_report()
    for number in range(1000 - len(kinds)):
        shutil.copytree(kinds[number % len(kinds)], folder / f"copy-{number}")


def show(work: str, folder: Path, *arguments: str) -> None:
    parsing, *_ = measured([sys.executable, "-c", PARSE_ALL, str(folder)])
    seconds, memory, said = measured([*NBKIT, *arguments, str(folder)])
    if not said:
        sys.exit(f"{work}: nbkit gave no result")
    print(f"{work:52}{seconds:5.1f} s {parsing:7.1f} s {seconds / parsing:7.1f} {memory:6.0f} MB")


def main() -> None:
    print(f"{'Under 10 s and 500 MB':52}  nbkit   parsing   ratio    memory")
    with tempfile.TemporaryDirectory() as temporary:
        reported, unreported, large = (Path(temporary, name) for name in ("reported", "unreported", "large"))
        many_runs(reported, reported=True)
        show("Summary of 1,000 runs", reported, "summary", "--format=html")
        many_runs(unreported, reported=False)
        show("The same, if none has been reported", unreported, "summary", "--format=html")
        records.saved(gpu_run(1024), large)
        show("Summary of one run of 1,024 ranks, not reported", large, "summary", "--format=html")
        show("Its report, through papermill", large, "report")


if __name__ == "__main__":
    main()
