"""Measuring how much other work competes for a rank's cores."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from helpers import Child
from records import rank

from nbkit.model.measurements import Load
from nbkit.payload.journal import read_journal
from nbkit.rules.training.load import other_work

WORK = """
import pathlib, time
from nbkit.payload.journal import Journal
from nbkit.payload.measure.load import record_load
with record_load("speed", Journal(pathlib.Path("rank.jsonl"))):
    while time.process_time() < 0.5:
        pass
"""


@pytest.mark.slow
def test_a_real_process_on_the_same_core_makes_the_node_busy():
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), sys.executable, "-c"]
    with Child([*pinned, "while True: pass"]) as rival:
        subprocess.run([*pinned, WORK], check=True)
        rival.kill()
    (load,) = msgspec.convert(read_journal(Path("rank.jsonl"))["loads"], list[Load])
    (work,) = other_work([rank(0, loads=(load,))])
    assert (work.cores, work.is_busy) == (1, True)
    assert load.own > 0
    assert load.is_virtual == ("Hypervisor vendor" in subprocess.check_output("lscpu", text=True))
    assert work.used + load.own == pytest.approx(1, abs=0.15)


def test_ranks_on_the_same_cores_are_not_other_work_even_under_two_host_names():
    def hosts(*core_sets):
        ranks = [rank(n, host=f"n{n}", loads=(Load("speed", x, 2, 2, 1),)) for n, x in enumerate(core_sets)]
        return [(each.host, each.used, each.is_busy) for each in other_work(ranks)]

    assert hosts("one machine", "one machine") == [("n0", 0, False), ("n1", 0, False)]
    assert hosts("this machine", "that machine") == [("n0", 1, True), ("n1", 1, True)]
