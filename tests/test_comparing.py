"""Holding one run against another: numbers, speed, findings, and what was different."""

import math
import struct
from pathlib import Path

import pytest
from helpers import finding, ids, nbkit, nbkit_json, refusal
from msgspec.structs import replace
from records import NODE, judged, launch, rank, record, saved

from nbkit.model.inventory import Artifact, Edits, Inventory
from nbkit.model.measurements import KerasTrial, Load, Pace
from nbkit.model.node import Target
from nbkit.model.request import Request
from nbkit.workflows.run.prepare import prepare_run


def numpy(version="1.26.4", sha256="a" * 64):
    return Inventory((Artifact("numpy", version, "conda", "0", "https://example.org/c/n/numpy", sha256),))


def nudged(at, by, weight=0.5):
    """From that step on the weights are others, and from the next so are the losses."""

    def changed(number, step):
        return replace(
            step, loss=step.loss + (by if number > at else 0), weights=step.weights + "x" * (number >= at)
        )

    steps = tuple(changed(number, step) for number, step in enumerate(rank(0).steps, 1))
    return rank(0, steps=steps, weights=struct.pack("<3f", weight, -1, 2)), rank(1, steps=steps)


def slowed(factor, noise=0.05):
    return tuple(
        replace(each, speed=replace(each.speed, step_pace=Pace(0.003 * factor, noise)))
        for each in record().ranks
    )


@pytest.mark.parametrize(
    ("ranks", "outcome", "first_bit", "parting", "verdict"),
    [
        (record().ranks, "bit-identical", None, None, "pass"),
        (nudged(3, 1e-7, 0.5000001), "within-tolerance", 3, None, "pass"),
        (nudged(7, 1e-2, 0.6), "different", 7, 7, "fail"),
        (nudged(7, math.nan, math.nan), "different", 7, 7, "fail"),
        (nudged(40, 0, 0.6), "different", 40, 40, "fail"),
        (
            tuple(
                replace(each, first_weights="x", own_weights=f"x{'y' * each.rank}")
                for each in nudged(0, 0.01)
            ),
            "different",
            0,
            0,
            "fail",
        ),
    ],
)
def test_the_outcome_and_the_step_at_which_two_runs_part(ranks, outcome, first_bit, parting, verdict):
    report = judged(ranks=ranks, baseline=record())
    numbers = report["comparison"]["numbers"]
    assert (numbers["outcome"], numbers["first_bit_step"], numbers["parting_step"]) == (
        outcome,
        first_bit,
        parting,
    )
    assert finding(report, "results-differ")["status"] == verdict


def test_two_runs_that_meet_the_same_nan_are_identical():
    ranks = nudged(7, math.nan, math.nan)
    assert (
        judged(ranks=ranks, baseline=record(ranks=ranks))["comparison"]["numbers"]["outcome"]
        == "bit-identical"
    )


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (dict(request=Request(seed=0)), "seed: 2718 -> 0"),
        (dict(inventory=numpy("2.0.0")), "numpy: 1.26.4 (0) -> 2.0.0 (0)"),
        (
            dict(inventory=numpy(sha256="b" * 64)),
            "numpy: 1.26.4, sha256 aaaaaaaaaaaa -> 1.26.4, sha256 bbbbbbbbbbbb",
        ),
        (
            dict(inventory=replace(numpy(), edits=Edits(changed=("lib/a.py",)))),
            "edited files: (absent) -> lib/a.py",
        ),
        (dict(node=replace(NODE, cpu="Other")), "CPU: (absent) -> Other"),
    ],
)
def test_the_likeliest_reason_is_named_before_one_that_matters_less(changes, reason):
    facts = dict(inventory=numpy(), ranks=nudged(7, 1e-2), nbkit="9.9") | changes
    report = judged(**facts, baseline=record(inventory=numpy()))
    assert f"The most likely reason is {reason}." in finding(report, "results-differ")["message"]
    assert finding(report, "results-differ")["evidence"].endswith("nbkit: 0.1.0 -> 9.9")


def test_a_changed_package_is_told_even_where_the_bits_agree():
    report = judged(inventory=numpy("2.0.0"), baseline=record(inventory=numpy()))
    assert report["headline"].startswith(
        "nbkit's test model is bit-identical to the baseline in all 40 steps, although these differed: numpy."
    )


def test_other_numbers_of_ranks_leave_the_question_open():
    report = judged(launch=launch(3), ranks=tuple(rank(number, 3) for number in range(3)), baseline=record())
    assert report["verdict"] == "incomplete"
    assert "2 and 3 ranks train on different batches" in report["headline"]


@pytest.mark.parametrize(
    ("ranks", "status"),
    [
        (slowed(0.4), "pass"),
        (slowed(1.3), "pass"),
        (slowed(2), "fail"),
        (slowed(1.7), "fail"),
        (slowed(1.7, 0.4), "pass"),
    ],
)
def test_only_a_slowdown_beyond_the_noise_fails(ranks, status):
    assert finding(judged(ranks=ranks, baseline=record()), "slower-than-baseline")["status"] == status


def beside(others, ranks, cores=2, own=0.5):
    """The ranks, on a node where other processes use this many cores."""
    load = Load("speed", "shared", cores, own * len(ranks) + others, own)
    return tuple(replace(each, loads=(replace(load, phase="sweep", busy=own), load)) for each in ranks)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (beside(0, slowed(1)), beside(1, slowed(4.6)), "unknown"),
        (beside(0, slowed(1)), beside(0.1, slowed(4.6)), "fail"),
        (beside(0, slowed(1)), beside(1, slowed(1)), "pass"),
        (beside(1, slowed(4)), beside(0, slowed(3)), "unknown"),
        (beside(1, slowed(1)), beside(0, slowed(3)), "fail"),
        (slowed(1), beside(10, slowed(3), cores=64), "fail"),
        (slowed(1), beside(20, slowed(3), cores=64), "unknown"),
        (slowed(1), beside(0, slowed(3), cores=64, own=30), "fail"),
        (slowed(1), beside(0.4, slowed(3)), "unknown"),
    ],
)
def test_speed_is_not_judged_where_other_work_could_explain_it(before, after, status):
    report = judged(ranks=after, baseline=record(ranks=before))
    found = finding(report, "slower-than-baseline")
    assert (found["status"], report["verdict"]) == (status, "fail" if status == "fail" else "pass")
    assert ("Speed could not be judged" in report["headline"]) == (status == "unknown")
    assert found["hosts"] == (["n1"] if status == "unknown" else [])


@pytest.mark.parametrize(
    ("factor", "fastest", "is_virtual", "device", "status"),
    [
        (1.3, 1, True, "cpu", "pass"),
        (2, 1.7, True, "cpu", "unknown"),
        (2, 1.9, True, "cpu", "fail"),
        (2, None, True, "cpu", "unknown"),
        (2.9, 1, True, "cpu", "unknown"),
        (3.1, 1, True, "cpu", "fail"),
        (2, 1, False, "cpu", "fail"),
        (2, 1, True, "gpu", "fail"),
    ],
)
def test_on_virtual_cores_a_slowdown_fails_if_it_is_large_or_in_every_step(
    factor, fastest, is_virtual, device, status
):
    def timed(factor, fastest):
        loads = (Load("speed", "shared", 2, 1, 0.5, is_virtual),)
        pace = Pace(0.002, 0.05, fastest and fastest / 1000)
        return tuple(
            replace(each, loads=loads, speed=replace(each.speed, compute_pace=pace))
            for each in slowed(factor)
        )

    ranks, baseline = timed(factor, fastest), record(ranks=timed(1, 1), launch=launch(device=device))
    report = judged(ranks=ranks, baseline=baseline, launch=baseline.launch)
    assert finding(report, "slower-than-baseline")["status"] == status
    assert ("other virtual machines" in report["headline"]) == (status == "unknown")


def test_a_repeat_is_not_judged_by_its_speed():
    report = judged(ranks=slowed(5), baseline=record(), is_repeat=True)
    assert (report["verdict"], report["comparison"]["speed"][0]["ratio"]) == ("pass", pytest.approx(5))


def test_an_optimizer_that_worked_in_the_baseline_must_still_work():
    refused = (KerasTrial("default", error="ValueError: no"), KerasTrial("legacy", 0.75, 0.75))
    ranks = rank(0, keras=refused), rank(1, keras=refused)
    assert ids(judged(ranks=ranks, baseline=record()), "fail") == ["worked-in-baseline"]
    assert judged(ranks=ranks, baseline=record(ranks=ranks))["verdict"] == "pass"
    assert judged(baseline=record(ranks=ranks))["verdict"] == "pass"


@pytest.mark.slow
def test_a_diff_of_runs_counts_only_what_the_second_brings_in():
    wrong = rank(0, reference_gap=0.1), rank(1)
    good, bad = saved(record(), "good"), saved(record(ranks=wrong, node=replace(NODE, glibc="2.36")), "bad")
    worse = nbkit_json("diff", good, bad)
    assert ids(worse, "fail") == ["differs-from-one-process"]
    assert worse["comparison"]["circumstances"] == [{"name": "glibc", "before": None, "after": "2.36"}]
    assert nbkit_json("diff", bad, bad)["verdict"] == "pass"
    assert [each["id"] for each in nbkit_json("diff", bad, good)["cleared"]] == ["differs-from-one-process"]
    for format in ("text", "markdown"):
        assert all(word in nbkit("diff", good, bad, "--format", format).stdout for word in ("glibc", "Speed"))
    assert "target or variant cannot be used" in refusal(nbkit("diff", good, bad, "--arch=x86_64"))


def test_a_baseline_lends_its_shape_and_seed_unless_others_are_given():
    three = record(request=Request(seed=7), launch=launch(3), ranks=tuple(rank(each, 3) for each in range(3)))
    options = {"baseline": saved(three, "three")}
    request = prepare_run("horovod-cpu", options, Target()).request
    assert (request.ranks, request.gpus, request.seed, request.engine) == (3, None, 7, None)
    request = prepare_run("horovod-cpu", options | {"gpus": 4, "seed": 1}, Target()).request
    assert (request.ranks, request.gpus, request.seed) == (None, 4, 1)


@pytest.mark.slow
def test_a_baseline_that_is_no_whole_run_is_refused_before_anything_starts():
    assert "not a run folder" in refusal(nbkit("run", "--baseline", "nothing"))
    assert "did not finish training" in refusal(nbkit("run", "--baseline", saved(record(ranks=()), "empty")))
    assert not Path("nbkit-runs").exists()


def test_ranks_that_share_cores_are_allowed_more_noise():
    before, after = (
        tuple(replace(each, node=replace(NODE, cores=1)) for each in slowed(by)) for by in (1, 2)
    )
    assert (
        finding(judged(ranks=after, baseline=record(ranks=before)), "slower-than-baseline")["status"]
        == "pass"
    )
