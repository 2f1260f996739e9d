"""Finds slow or broken nodes from the results of testing the nodes in pairs."""

from collections.abc import Iterator, Sequence, Sized
from statistics import median

from nbkit.knowledge.schedulers import Terms
from nbkit.model.finding import Check, Finding
from nbkit.model.training import PairTest
from nbkit.payload.pair_plan import UNREACHED, NodeClasses
from nbkit.rules.run.case import RunCase
from nbkit.rules.wording import count, figure, listing

BAD_NODE = Check("bad-node", "A node is slow or fails, even when paired with good nodes.", ("network",))
BAD_NODE_NOT_FOUND = Check(
    "bad-node-not-found", "Some pairs were slow or failed, but the faulty node is not clear.", ("network",)
)
BAD_LINK = Check(
    "bad-link", "Two nodes were slow or failed together, but each works with others.", ("network",)
)
FIRST_CUT_OFF = Check(
    "first-node-cut-off", "The job's first node cannot connect to any of its other nodes.", ("network",)
)
BUSY = Check("node-speed-not-judged", "Other work used the cores of some nodes during their tests.")
_ON_WHOLE_NODES = "Test them on whole nodes. Under Slurm, add --sbatch=--exclusive."


def judge_pairs(case: RunCase) -> Iterator[Finding]:
    pairs = case.run.pairs
    if not pairs or not pairs.is_over:
        return
    first, *others = pairs.hosts
    if len(others) > 1 and all(UNREACHED.search(test.trouble or "") for test in pairs.tests):
        yield FIRST_CUT_OFF.failed(
            f"{first} cannot connect to any of the job's {len(others)} other nodes. It starts all ranks, "
            "so no pair could train.",
            evidence=_evidence(pairs.tests),
            fix=f"Run it again with {case.terms.excluding([first])}. If the next first node fails in the "
            "same way, a firewall is blocking all nodes. `--nodes all` tests each pair in a job of its own.",
            hosts=(first,),
        )
    else:
        yield from judge_pair_tests(pairs.node_classes, pairs.tests, case.terms, logs="pairs/")


def judge_pair_tests(
    nodes: NodeClasses, tests: Sequence[PairTest], terms: Terms, logs: str
) -> Iterator[Finding]:
    """`logs` is the folder that holds each pair's log."""
    poor_tests = [test for test in tests if not nodes.is_healthy(test.result)]
    if nodes.bad:
        yield _bad_nodes(nodes, _involving(nodes.bad, poor_tests), terms)
    if nodes.suspects:
        has_passed = any(test.gb_s is not None for test in tests)
        yield _suspects(nodes.suspects, _involving(nodes.suspects, poor_tests), has_passed, logs)
    good = set(nodes.good)
    if links := [test for test in poor_tests if good.issuperset(test.hosts)]:
        yield BAD_LINK.warned(
            f"{count(len(links), 'pair')} of nodes failed or ran slowly, but each node passed a later test.",
            evidence=_evidence(links),
            fix="If a second run shows the same pairs, have an administrator check their switch and cables.",
            hosts=tuple(dict.fromkeys(host for test in links for host in test.hosts)),
        )
    if nodes.good and not nodes.bad and not nodes.suspects:
        yield BAD_NODE.passed(
            f"In {count(len(tests), 'test')} of pairs, all {len(good)} nodes passed. The usual bandwidth was "
            f"{figure(nodes.usual_gb_s)} GB/s."
        )
    yield from _only_while_busy(nodes, tests)


def _only_while_busy(nodes: NodeClasses, tests: Sequence[PairTest]) -> Iterator[Finding]:
    quiet = [test.result for test in tests if not test.is_busy]
    judged = {host for result in quiet for host in result.hosts if nodes.clears(result, host)}
    if hosts := [host for host in nodes.good if host not in judged]:
        yield BUSY.unknown(
            f"{listing(hosts)} trained correctly, but beside other work, which can hide a slow node.",
            fix=_ON_WHOLE_NODES,
            hosts=tuple(hosts),
        )


def _involving(hosts: Sequence[str], tests: Sequence[PairTest]) -> list[PairTest]:
    """Each host's latest test comes first, so that a short list covers as many hosts as it can."""
    wanted = set(hosts)
    latest = {host: test for test in tests for host in test.hosts if host in wanted}
    return list(
        dict.fromkeys([*latest.values(), *(test for test in tests if wanted.intersection(test.hosts))])
    )


def _bad_nodes(nodes: NodeClasses, tests: Sequence[PairTest], terms: Terms) -> Finding:
    trained = [test for test in tests if test.gb_s is not None]
    stragglers = [host for host in nodes.bad if any(host in test.stragglers for test in trained)]
    slow = [host for host in nodes.bad if host not in stragglers and _involving([host], trained)]
    broken = [host for host in nodes.bad if host not in (*stragglers, *slow)]
    parts = []
    if broken:
        parts.append(
            f"{listing(broken)} {_is(broken)} broken: no good node could train with "
            f"{'it' if len(broken) == 1 else 'them'}"
        )
    if slow:
        rate = median(test.gb_s or 0 for test in _involving(slow, trained))
        figures = f"{figure(rate)} GB/s, where good pairs reach {figure(nodes.usual_gb_s)}"
        parts.append(f"{listing(slow)} {_is(slow)} slow: {figures}")
    if stragglers:
        parts.append(f"{listing(stragglers)} {_is(stragglers)} slow to compute a step")
    return BAD_NODE.failed(
        f"{'; '.join(parts)}.",
        evidence=_evidence(tests),
        fix=f"Tell an administrator. Meanwhile submit with: {terms.excluding_on_submit(nodes.bad)}",
        hosts=tuple(nodes.bad),
    )


def _suspects(hosts: Sequence[str], tests: Sequence[PairTest], has_passed: bool, logs: str) -> Finding:
    if has_passed:
        doubt, fix = "too few tests had a good partner to be sure", "Test them again among more good nodes."
        retests = [test for test in tests if not test.result.is_screening]
        if retests and all(test.is_busy for test in retests):
            doubt, fix = "other work on the same cores could explain that", _ON_WHOLE_NODES
        return BAD_NODE_NOT_FOUND.left_open(
            f"{listing(hosts)} failed or ran slowly, but {doubt}.",
            evidence=_evidence(tests),
            fix=fix,
            hosts=tuple(hosts),
        )
    return BAD_NODE_NOT_FOUND.failed(
        "No pair of nodes could train together, so the faulty node cannot be identified.",
        evidence=_evidence(tests),
        fix=f"The fault may be in the stack, or on all nodes. Each pair's log is in {logs}. It takes two "
        "good nodes to identify a bad one.",
    )


def _is(hosts: Sized) -> str:
    return "is" if len(hosts) == 1 else "are"


def _evidence(tests: Sequence[PairTest]) -> str:
    return "\n".join(f"{' with '.join(test.hosts)}: {outcome_text(test)}" for test in tests[:8])


def outcome_text(test: PairTest) -> str:
    slow = f", and {listing(test.stragglers)} computed slowly" if test.stragglers else ""
    busy = ", beside other work" if test.is_busy else ""
    return test.trouble or f"{figure(test.gb_s or 0)} GB/s{slow}{busy}"
