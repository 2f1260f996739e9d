"""Tests the nodes of a job in pairs. The pairs of each round run in parallel."""

import itertools
import threading
import time
from pathlib import Path
from typing import Dict, List, Optional

from ..competition import competition
from ..journal import Facts, Journal, read, read_journal
from ..pair_plan import SCREENING_ROUNDS, UNREACHED, Pair, Result, classify_nodes, next_round
from ..plan import TOLERANCE, bus_bandwidth_factor
from .job import Job, train_in_subfolder
from .watchdog import announce


def find_good_nodes(run: Path, hosts: List[str], plan: Facts, job: Job) -> List[str]:
    journal = Journal(run / "pairs.jsonl")
    journal.record(hosts=hosts)
    results: List[Result] = []
    seen: Dict[str, Facts] = {}
    for number in itertools.count():
        pairs = next_round(hosts, results, number)
        if not pairs:
            break
        announce(
            f"round {number + 1}: {' and '.join(pairs[0]) if len(pairs) == 1 else f'{len(pairs)} pairs'}"
        )
        folders = {pair: run / "pairs" / f"{number + 1}-{'-'.join(pair)}" for pair in pairs}
        # Use daemon threads, so that a cancelled job does not wait for them.
        threads = [
            threading.Thread(target=_test, args=(folders[pair], pair, plan, job), daemon=True)
            for pair in pairs
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for pair, folder in folders.items():
            ranks = [read_journal(path) for path in sorted(folder.glob("ranks/*.jsonl"))]
            trouble = _failure_of(folder, ranks, size=2 * plan["ranks"] // plan["nodes"])
            gb_s, is_busy = (None, False) if trouble else (_bus_gb_s(ranks), _was_busy(ranks))
            results.append(Result(pair, gb_s, is_screening=number < SCREENING_ROUNDS, is_busy=is_busy))
            journal.append("tests", round=number + 1, hosts=pair, gb_s=gb_s, trouble=trouble, is_busy=is_busy)
            for node in (rank["node"] for rank in ranks if "node" in rank):
                if seen.setdefault(node["name"], node) is node:
                    journal.append("nodes", **node)
    journal.record(is_over=True)
    return classify_nodes(hosts, results).good


def on_hosts(plan: Facts, hosts: List[str]) -> Facts:
    return dict(plan, hosts=hosts, nodes=len(hosts), ranks=len(hosts) * plan["ranks"] // plan["nodes"])


def _test(folder: Path, pair: Pair, plan: Facts, job: Job) -> None:
    brief_plan = dict(on_hosts(plan, list(pair)), brief=True, inject=None)
    train_in_subfolder(folder, brief_plan, job, time.monotonic() + job.timeout)


def _failure_of(folder: Path, ranks: List[Facts], size: int) -> Optional[str]:
    if len(ranks) == size and all(rank.get("phase") == "done" and rank["size"] == size for rank in ranks):
        return None if _is_correct(ranks) else "they got a wrong answer"
    if read_journal(folder / "launch.jsonl").get("ending") in ("hang", "deadline"):
        return "they hung"
    log = read(folder / "logs/training.log")
    # A launcher that cannot reach a node says so first, and then reports how it ended the other ranks.
    unreached = [line for line in log.splitlines() if UNREACHED.search(line)]
    errors = [*unreached, *(rank["error"] for rank in ranks if "error" in rank), log]
    return str(errors[0].strip().rpartition("\n")[2][:300]) or "they exited with no message"


def _is_correct(ranks: List[Facts]) -> bool:
    """Return whether a pair's results are correct. The next round needs this before nbkit's rules run."""
    checks = [rank[name] for rank in ranks for name in ("allreduce", "broadcast", "allgather")]
    checks += [timing["result"] for rank in ranks for timing in rank["sweep"]]
    return (
        not any(check["wrong"] for check in checks)
        and len({rank["last_weights"] for rank in ranks}) == 1
        and all(rank.get("reference_gap", 0) <= TOLERANCE for rank in ranks)
    )


def _bus_gb_s(ranks: List[Facts]) -> float:
    """Return the best bus bandwidth over all message sizes, since a slow pair tests fewer sizes."""
    best: float = max(timing["bytes"] / timing["seconds"] for timing in ranks[0]["sweep"])
    return best / 1e9 * bus_bandwidth_factor(len(ranks))


def _was_busy(ranks: List[Facts]) -> bool:
    loads = ((rank["host"], load) for rank in ranks for load in rank["loads"])
    return any(each.is_busy for each in competition(loads))
