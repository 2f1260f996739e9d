"""Finding the bad node: the plan on simulated clusters, and the whole on a real Slurm."""

import itertools
import math
import random
from pathlib import Path

import msgspec
import pytest
from helpers import HOROVOD_TORCH, finding, ids
from msgspec.structs import replace
from records import HEALTH, gpu_node, gpu_rank, judged, judged_on_gpus, record

from nbkit import Report
from nbkit.knowledge.load import load_knowledge
from nbkit.model.job import Job
from nbkit.model.training import Pairs, PairTest, Rank
from nbkit.payload.journal import read_journal
from nbkit.payload.pair_plan import SCREENING_ROUNDS, next_round
from nbkit.rules.run.assess import assess_run
from nbkit.rules.training.load import other_work
from nbkit.store.run_folder import RunFolder


def searched(size, slow=(), broken=(), bad_links=(), fails=lambda pair, round: False):
    hosts, noise, tests = [f"n{number}" for number in range(size)], random.Random(size), []

    def gb_s(pair):
        if set(pair) & set(broken) or set(pair) in bad_links or fails(pair, rounds):
            return None
        return noise.uniform(20, 25) / (5 if set(pair) & set(slow) else 1)

    rounds = 0
    while pairs := next_round(hosts, [test.result for test in tests], rounds):
        rounds += 1
        assert len({host for pair in pairs for host in pair}) == 2 * len(pairs), "no node is in two at once"
        tests += [PairTest(rounds, pair, gb_s(pair)) for pair in pairs]
    whole = Pairs(tuple(hosts), tuple(tests), is_over=True)
    return whole.node_classes, whole, rounds


@pytest.mark.parametrize("size", [3, 4, 5])
def test_no_two_unlucky_rounds_and_no_outage_get_a_sound_node_named(size):
    for first, second in itertools.combinations_with_replacement(range(1, 9), 2):
        for fails in (
            lambda pair, round: round in (first, second),  # noqa: B023
            lambda pair, round: round in (first, second) and "n0" in pair,  # noqa: B023
            lambda pair, round: round >= second or (round == first and "n0" in pair),  # noqa: B023
        ):
            assert searched(size, fails=fails)[0].bad == []
            assert set(searched(size, slow=["n1"], fails=fails)[0].bad) <= {"n1"}


def test_a_node_that_is_slow_only_while_all_pairs_share_the_network_is_cleared():
    found, _, _ = searched(16, fails=lambda pair, round: round <= 3 and "n5" in pair)
    assert (found.bad, found.suspects) == ([], [])


@pytest.mark.parametrize(
    ("scheduler", "option"), [("slurm", "--exclude=n1,n5"), ("grid-engine", "-l 'hostname=!(n1|n5)'")]
)
def test_bad_nodes_are_left_out_with_the_option_of_the_jobs_scheduler(scheduler, option):
    report = judged(pairs=searched(8, broken=["n1", "n5"])[1], job=Job(7, "COMPLETED", scheduler=scheduler))
    assert finding(report, "bad-node")["fix"].endswith(f"submit with: {option}")


def test_a_node_that_breaks_after_it_has_passed_is_found():
    assert searched(8, fails=lambda pair, round: round > 2 and "n5" in pair)[0].bad == ["n5"]


@pytest.mark.parametrize("size", [3, 4, 5, 6, 7])
def test_any_one_bad_node_of_a_few_is_found(size):
    for host in (f"n{number}" for number in range(size)):
        assert searched(size, slow=[host])[0].bad == searched(size, broken=[host])[0].bad == [host]


@pytest.mark.parametrize(
    ("size", "faults"),
    [(16, 3), (64, 8), (256, 20), (1024, 0), (1024, 1), (1024, 100), (1024, 500), (1023, 40)],
)
def test_planted_faults_are_found_in_rounds_that_grow_no_faster_than_log_n(size, faults):
    planted = [f"n{number}" for number in random.Random(faults).sample(range(size), faults)]
    found, _, rounds = searched(size, slow=planted[::2], broken=planted[1::2])
    assert (sorted(found.bad), found.suspects) == (sorted(planted), [])
    assert rounds <= 6 + math.log2(size)


@pytest.mark.slow
def test_a_whole_rack_is_found_and_its_neighbours_are_cleared():
    rack = [f"n{number}" for number in range(480, 544)]
    _, pairs, _ = searched(1024, slow=rack)
    assert finding(judged(pairs=pairs), "bad-node")["fix"].endswith(f"--exclude={','.join(rack)}")
    assert (
        Report(assess_run(record(pairs=pairs), load_knowledge()))
        .plot("pairs")
        ._repr_png_()[0]
        .startswith(b"\x89PNG")
    )


@pytest.mark.parametrize(
    ("faults", "status", "id"),
    [
        (dict(size=4, bad_links=[{"n0", "n1"}]), "warn", "bad-link"),
        (dict(size=2, broken=["n1"]), "fail", "bad-node-not-found"),
        (dict(size=8), "pass", "bad-node"),
    ],
)
def test_no_node_is_blamed_without_proof(faults, status, id):
    report = judged(pairs=searched(**faults)[1])
    assert (finding(report, id)["status"], report["pairs"]["bad"]) == (status, [])


@pytest.mark.parametrize(("gb_s", "id"), [(4.4, "node-speed-not-judged"), (0.2, "bad-node-not-found")])
def test_a_node_that_is_slow_only_beside_other_work_is_not_named(gb_s, id):
    _, pairs, _ = searched(8, slow=["n3"])
    tests = [replace(test, gb_s=gb_s, is_busy=True) if "n3" in test.hosts else test for test in pairs.tests]
    report = judged(pairs=replace(pairs, tests=tuple(tests)))
    assert (finding(report, id)["hosts"], report["pairs"]["bad"]) == (["n3"], [])
    assert "--exclusive" in finding(report, id)["fix"]


def test_a_node_that_differs_from_the_rest_is_named():
    nodes = [
        gpu_node(HEALTH, HEALTH, name="n1"),
        gpu_node(HEALTH, name="n2"),
        replace(gpu_node(HEALTH, HEALTH, name="n3"), driver="535.1"),
    ]
    report = judged_on_gpus(*(gpu_rank(number, 3, node) for number, node in enumerate(nodes)))
    differences = [
        (each["components"], each["hosts"]) for each in report["findings"] if each["id"] == "nodes-differ"
    ]
    assert differences == [(["driver"], ["n3"]), (["gpu"], ["n2"])]


PAIRS = ("run", HOROVOD_TORCH, "--nodes=3", "--pairs", "--out=run", "--timeout=100")


def assert_named(report, host, fault):
    first = report["findings"][0]
    assert (ids(report, "fail"), first["hosts"]) == (["bad-node"], [host])
    assert (
        first["message"].startswith(f"{host} is {fault}"),
        first["fix"].endswith(f"--exclude={host}"),
    ) == (True, True)
    assert (host in report["training"]["hosts"], "weights-differ" in ids(report, "pass")) == (False, True)
    assert "heat map" in Path("run/report.html").read_text()


@pytest.mark.slow
def test_a_node_with_a_slow_link_is_named_unless_other_work_could_explain_it(cluster, torch_prefix):
    # Limit the good links too. Otherwise their speed is that of the CPUs, which other tests can halve.
    for host, rate in (("n1", "600mbit"), ("n2", "20mbit"), ("n3", "600mbit")):
        cluster.say(*f"tc qdisc add dev to-{host} root tbf rate {rate} burst 64kb latency 50ms".split())
    report = cluster.nbkit(*PAIRS)
    tests = RunFolder(Path("run")).load().pairs.tests
    for test in tests:
        folder = Path("run/pairs", "-".join([str(test.round), *test.hosts]))
        ranks = [msgspec.convert(read_journal(path), Rank) for path in folder.glob("ranks/*.jsonl")]
        assert test.is_busy == any(work.is_busy for work in other_work(ranks))
    # The tests that run beside this one are other work.
    if all(test.is_busy for test in tests if test.round > SCREENING_ROUNDS and "n2" in test.hosts):
        assert (finding(report, "bad-node-not-found")["hosts"], ids(report, "fail")) == (["n2"], [])
    else:
        assert_named(report, "n2", "slow")


@pytest.mark.slow
def test_a_node_that_is_cut_off_from_the_others_is_named(cluster, torch_prefix):
    for other in ("10.77.0.1", "10.77.0.2"):
        cluster.on("n3", "ip", "route", "add", "unreachable", other)
    assert_named(cluster.nbkit(*PAIRS, "--engine=torch-ddp"), "n3", "broken")


@pytest.mark.slow
def test_the_first_node_is_named_when_it_is_cut_off(cluster, torch_prefix):
    for other in ("10.77.0.2", "10.77.0.3"):
        cluster.on("n1", "ip", "route", "add", "unreachable", other)
    first = cluster.nbkit(*PAIRS, "--engine=torch-ddp")["findings"][0]
    assert (first["id"], first["status"], first["hosts"]) == ("first-node-cut-off", "fail", ["n1"])
