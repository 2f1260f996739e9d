"""Reads what the payload left in a run folder, however far it got."""

from pathlib import Path
from typing import Any

import msgspec

from nbkit.model.environment import Probe
from nbkit.model.job import Pairs
from nbkit.model.node import Node
from nbkit.model.training import Launch, Rank
from nbkit.payload.files import read
from nbkit.payload.journal import Facts, read_journal
from nbkit.payload.minder import read_minded
from nbkit.payload.stack import read_probe
from nbkit.store.nccl_log import read_nccl_log
from nbkit.store.secrets import Redactor

MOST_LOG_BYTES = 4_000_000  # of each log; `nbkit explain` reads one of any size


def read_evidence(run: Path) -> dict[str, Any]:
    """As fields of a `RunRecord`."""
    redactor = Redactor()

    def typed(facts: Facts, kind: type) -> Any:
        return msgspec.convert(redactor.data(facts), kind)

    node, launch, probe = (
        read_journal(run / "probes/node.jsonl"),
        read_journal(run / "launch.jsonl"),
        read_probe(run),
    )
    pairs = read_journal(run / "pairs.jsonl")
    journals = map(_rank_facts, sorted(run.glob("ranks/*.jsonl")))
    ranks = (typed(facts, Rank) for facts in journals if "host" in facts)
    logs = [*sorted(run.glob("logs/*.log")), *sorted(run.glob("ranks/*.nccl"))]
    return {
        **({"node": typed(node, Node)} if node else {}),
        "probe": typed(probe, Probe) if "python" in probe or "error" in probe else None,
        "launch": typed(launch, Launch) if "plan" in launch else None,
        "ranks": tuple(sorted(ranks, key=lambda rank: rank.number)),
        "pairs": typed(pairs, Pairs) if "hosts" in pairs else None,
        "unseen": tuple(line.partition(" ")[::2] for line in read(run / "unseen.txt").splitlines()),
        "logs": {str(path.relative_to(run)): redactor.text(_start_of(path)) for path in logs},
    }


def _rank_facts(journal: Path) -> Facts:
    nccl = read(journal.with_suffix(".nccl"))
    return {**read_minded(journal), "nccl": msgspec.to_builtins(read_nccl_log(nccl)) if nccl else None}


def _start_of(log: Path) -> str:
    with log.open("rb") as file:
        return file.read(MOST_LOG_BYTES).decode(errors="replace")
