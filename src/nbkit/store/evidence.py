"""Reads what the payload left in a run folder, however far it got."""

from pathlib import Path
from typing import Any

import msgspec

from nbkit.model.environment import Probe
from nbkit.model.node import Node
from nbkit.model.own_work import NotebookPass, ScriptPass
from nbkit.model.pairs import Pairs
from nbkit.model.training import Launch, Rank
from nbkit.payload.files import read
from nbkit.payload.journal import Facts, read_journal
from nbkit.payload.read_back import read_minded, read_probe
from nbkit.store.nccl_log import read_nccl_log
from nbkit.store.secrets import Redactor

MOST_LOG_BYTES = 4_000_000  # of each log; `nbkit explain` reads one of any size


def read_evidence(run: Path) -> dict[str, Any]:
    """As fields of a `RunRecord`."""
    redactor = Redactor()

    def typed(facts: Facts, kind: type, sign: str) -> Any:
        return msgspec.convert(redactor.data(facts), kind) if sign in facts else None

    def one_pass(folder: Path) -> dict[str, Any]:
        paths = [*sorted(folder.glob("logs/*.log")), *sorted(folder.glob("ranks/*.nccl"))]
        logs = {path.relative_to(folder).as_posix(): redactor.text(_start_of(path)) for path in paths}
        journals = (_rank_facts(path, logs) for path in sorted(folder.glob("ranks/*.jsonl")))
        ranks = filter(None, (typed(facts, Rank, "host") for facts in journals))
        return {
            "launch": typed(read_journal(folder / "launch.jsonl"), Launch, "plan"),
            "ranks": tuple(sorted(ranks, key=lambda rank: rank.number)),
            "logs": logs,
        }

    node, probe, script = read_journal(run / "probes/node.jsonl"), read_probe(run), one_pass(run / "script")
    return {
        **({"node": typed(node, Node, "name")} if node else {}),
        **one_pass(run),
        "probe": typed(probe, Probe, "python") or typed(probe, Probe, "error"),
        "pairs": typed(read_journal(run / "pairs.jsonl"), Pairs, "hosts"),
        "unseen": tuple(line.partition(" ")[::2] for line in read(run / "unseen.txt").splitlines()),
        "script_pass": script["launch"] and ScriptPass(**script),
        "notebook_pass": typed(read_journal(run / "notebook/outcome.jsonl"), NotebookPass, "in_stack"),
    }


def _rank_facts(journal: Path, logs: dict[str, str]) -> Facts:
    nccl = logs.get(f"ranks/{journal.stem}.nccl")
    return {**read_minded(journal), "nccl": msgspec.to_builtins(read_nccl_log(nccl)) if nccl else None}


def _start_of(log: Path) -> str:
    with log.open("rb") as file:
        return file.read(MOST_LOG_BYTES).decode(errors="replace")
