"""Judges a test of all nodes, from the jobs that have ended."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from nbkit.knowledge.schedulers import TERMS
from nbkit.model.all_nodes import AllNodes, AllNodesJudgement, NodeOutcome, Outcome, PairJob
from nbkit.model.finding import Check, Finding, worst_first
from nbkit.model.job import ClusterNode
from nbkit.model.node import Node
from nbkit.payload.pair_plan import NodeClasses
from nbkit.rules.all_nodes.plan import classes_of
from nbkit.rules.excerpts import first_lines
from nbkit.rules.node.differences import DIFFER, SYSTEM_TRAITS, judge_differences
from nbkit.rules.run.pairs import judge_pair_tests, outcome_text
from nbkit.rules.training.speed import STRAGGLER
from nbkit.rules.wording import count, deciding_sentence, listing, tally

UNUSABLE = Check(
    "nodes-unusable", "Some nodes are down or drained, or have too few GPUs, so they were not tested."
)
UNTESTED = Check(
    "nodes-untested", "Some usable nodes were not tested, for example since their jobs never started."
)
GPUS_LEFT_OUT = Check("node-gpus-untested", "The nodes have more GPUs than the jobs asked for.", ("gpu",))


def assess_all_nodes(facts: AllNodes) -> AllNodesJudgement:
    known, terms = classes_of(facts.nodes, facts.jobs), TERMS[facts.scheduler]
    nodes = tuple(_outcomes(facts, known))
    findings = worst_first(
        [
            *filter(None, [facts.stop]),
            *judge_pair_tests(known, [job.test for job in facts.jobs if job.test], terms, logs="jobs/"),
            *_untested(nodes, facts.jobs),
            *_gpus_left_out(facts),
            *judge_differences(nodes_seen(facts.jobs), SYSTEM_TRAITS, terms),
            *_concerns_of_runs(facts.jobs, known),
        ]
    )
    strict = facts.request.strict
    return AllNodesJudgement(
        deciding_sentence(findings, strict) + _what_was_tested(facts, nodes), findings, strict, nodes
    )


def nodes_seen(jobs: Sequence[PairJob]) -> list[Node]:
    latest = {str(node.name): node for job in jobs for node in job.nodes}
    return [latest[name] for name in sorted(latest)]


def _outcomes(facts: AllNodes, known: NodeClasses) -> Iterator[NodeOutcome]:
    jobs = defaultdict(list)
    for job in facts.jobs:
        for host in job.hosts:
            jobs[host].append(job)
    classes: dict[Outcome, list[str]] = {"good": known.good, "bad": known.bad, "suspect": known.suspects}
    outcomes = {host: outcome for outcome, hosts in classes.items() for host in hosts}
    for node in facts.nodes:
        own = jobs[node.name]
        detail = _detail(node, own, has_stopped=bool(facts.stop))
        outcome = outcomes.get(node.name, "untested")
        yield NodeOutcome(node.name, outcome, detail, node.is_usable, tuple(job.path for job in own))


def _detail(node: ClusterNode, jobs: Sequence[PairJob], has_stopped: bool) -> str:
    if tests := [job.test for job in jobs if job.test]:
        (partner,) = set(tests[-1].hosts) - {node.name}
        return f"with {partner}: {outcome_text(tests[-1])}"
    if not node.is_usable:
        return f"{node.state} ({node.reason})" if node.reason else node.state
    if jobs:
        return jobs[-1].note
    if has_stopped:
        return "the test ended before its turn"
    return (
        "no other node was free to pair it with"
        if node.is_idle
        else f"it was {node.state or 'busy'}, and not free in time"
    )


def _untested(nodes: Sequence[NodeOutcome], jobs: Sequence[PairJob]) -> Iterator[Finding]:
    untested = [node for node in nodes if node.outcome == "untested"]
    if missed := [node for node in untested if node.is_usable]:
        refusals = (each.fix for job in jobs if job.is_refused for each in job.concerns if each.prevents_pass)
        advice = next(refusals, "If the queue was busy, raise --wait.")
        yield UNTESTED.left_open(
            f"{count(len(missed), 'usable node')} got no test: {listing(node.name for node in missed)}.",
            evidence=_by_detail(missed),
            fix=f"{advice} To test only those nodes, repeat the command with the same --out.",
            hosts=tuple(node.name for node in missed),
        )
    if closed := [node for node in untested if not node.is_usable]:
        yield UNUSABLE.found(
            "unknown",
            f"{count(len(closed), 'node')} could not take a job: {listing(node.name for node in closed)}.",
            evidence=_by_detail(closed),
            fix="When they can, repeat the command with the same --out.",
            hosts=tuple(node.name for node in closed),
            leaves_open=len(closed) == len(nodes),
        )


def _by_detail(nodes: Sequence[NodeOutcome]) -> str:
    names = defaultdict(list)
    for node in nodes:
        names[node.detail].append(node.name)
    return first_lines([f"{listing(each)}: {detail}" for detail, each in names.items()])


def _gpus_left_out(facts: AllNodes) -> Iterator[Finding]:
    asked, most = facts.request.gpus, max((node.gpus for node in facts.nodes if node.is_usable), default=0)
    if asked != 0 and (asked or 0) < most and any(job.test for job in facts.jobs):
        yield GPUS_LEFT_OUT.warned(
            f"The nodes have up to {count(most, 'GPU')}, but each job asked for {asked or 'none'}.",
            fix=f"Give --gpus {most} to test them all, or --gpus 0 to test only the CPUs and the network.",
        )


def _concerns_of_runs(jobs: Sequence[PairJob], known: NodeClasses) -> Iterator[Finding]:
    """Report each finding of the pairs that passed once, with all the hosts that it names."""
    cases = defaultdict(list)
    for job in jobs:
        if job.test and known.is_healthy(job.test.result):
            # A busy node is expected to be slow, and `judge_pair_tests` reports it.
            for finding in (
                each for each in job.concerns if not (job.test.is_busy and each.id == STRAGGLER.id)
            ):
                cases[finding.id, finding.status].append((finding, job.path))
    for (example, path), *others in (each for (id, _), each in cases.items() if id != DIFFER.id):
        paths = {path, *(each for _, each in others)}
        yield replace(
            example,
            evidence="\n".join(
                filter(None, (example.evidence, f"In {count(len(paths), 'job')}; this is from {path}"))
            ),
            hosts=tuple(
                dict.fromkeys((*example.hosts, *(host for each, _ in others for host in each.hosts)))
            ),
            ranks=(),
        )


def _what_was_tested(facts: AllNodes, nodes: Sequence[NodeOutcome]) -> str:
    outcomes = tally(sorted((node.outcome for node in nodes), key=get_args(Outcome).index, reverse=True))
    partitions = listing(node.partition for node in facts.nodes)
    tests = [job for job in facts.jobs if job.test]
    device = f"{count(facts.request.gpus, 'GPU')} per node" if facts.request.gpus else "CPUs"
    reused = sum(job.is_reused for job in tests)
    earlier = f", {reused} of them earlier" if reused else ""
    return (
        f"{count(len(nodes), 'node')} of {partitions}: {outcomes}. "
        f"{count(len(tests), 'job')} ran {facts.stack} on {device}{earlier}."
    )
