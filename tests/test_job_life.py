"""What can become of a job, on a real Slurm without accounting."""

import json
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from cluster import SYSTEM_PATH
from helpers import HOROVOD_TORCH, NBKIT, ids, wait_until, write

from nbkit.store.run_folder import RunFolder

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch_prefix")]

TWO_NODES = ("run", HOROVOD_TORCH, "--nodes=2", "--engine=torch-ddp", "--out=run")
STUCK = (*TWO_NODES, "--inject=hang", "--timeout=9000", "--walltime=30")  # so the watchdog waits for minutes
HELD = (*TWO_NODES, "--sbatch=--hold")


def outcome(report):
    return report["verdict"], report["findings"][0]["id"]


def ended(process):
    said = process.communicate(timeout=200)[1]
    assert "Traceback" not in said
    return json.loads(Path("run/report.json").read_text()), said


def wait_for_training():
    wait_until(lambda: sum("steps+" in path.read_text() for path in Path().glob("run/ranks/*.jsonl")) == 2)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--partition=none", "invalid partition"),
        ("--nodes=5", "PartitionNodeLimit"),
        ("--walltime=2-0", "PartitionTimeLimit"),
    ],
)
def test_a_request_that_can_never_start_is_told_and_not_left_in_the_queue(cluster, option, words):
    report = cluster.nbkit(*TWO_NODES, option)
    assert (outcome(report), words in report["headline"].replace("Invalid", "invalid")) == (
        ("incomplete", "job-cannot-start"),
        True,
    )
    assert "PENDING" not in cluster.jobs()


def test_a_detached_run_is_picked_up_later(cluster):
    assert outcome(cluster.nbkit(*HELD, "--detach")) == ("incomplete", "job-not-finished")
    assert "pending (JobHeld" in cluster.nbkit("report", "run")["headline"]
    cluster.say("scontrol", "release", "1")
    wait_until(lambda: cluster.jobs() == ["COMPLETED"])
    Path("run/03_report.ipynb").unlink()

    report = cluster.nbkit("report", "run")

    assert (report["verdict"], report["job"]["state"]) == ("pass", "COMPLETED")
    assert report == json.loads(Path("run/report.json").read_text())
    assert "Trains on 2 CPU ranks on 2 nodes" in Path("run/03_report.ipynb").read_text()


def test_watching_and_cleaning_leave_a_job_that_can_never_start_and_its_folder_alone(cluster):
    cluster.nbkit(*HELD, "--detach")
    cluster.say("scontrol", "update", "PartitionName=debug", "MaxNodes=1")
    cluster.say("scontrol", "release", "1")
    wait_until(lambda: cluster.say("squeue", "--noheader", "--format=%r") == "PartitionNodeLimit")
    before = Path("run/run.json").read_bytes()
    watch = """
        import pathlib, threading
        from nbkit.store.run_folder import RunFolder
        from nbkit.workflows.stacks import environments_in_use
        from nbkit.workflows.watch import snapshots

        folder = RunFolder(pathlib.Path("run").resolve())
        print(next(snapshots(folder, threading.Event())).run.job.reason, bool(environments_in_use()))
    """
    assert cluster.say(sys.executable, write("watch.py", watch)) == "PartitionNodeLimit True"
    assert (cluster.jobs(), Path("run/run.json").read_bytes()) == (["PENDING"], before)
    assert outcome(cluster.nbkit("report", "run")) == ("incomplete", "job-cannot-start")


def test_nbkit_cancel_ends_a_running_job(cluster):
    cluster.nbkit(*STUCK, "--detach")
    wait_for_training()
    assert cluster.say(NBKIT, "cancel", "run") == "Cancelled job 1."
    wait_until(lambda: cluster.jobs() == ["CANCELLED"])
    report = cluster.nbkit("report", "run")
    assert (outcome(report), ids(report, "fail")) == (("incomplete", "job-cancelled"), [])


def test_waiting_shows_the_reason_and_a_cancellation_while_pending_is_no_pass(cluster):
    with cluster.start(NBKIT, *HELD) as waiting:
        wait_until(lambda: Path("run/run.json").exists() and "JobHeld" in Path("run/run.json").read_text())
        cluster.say("scancel", "1")
        report, said = ended(waiting)
    assert (waiting.returncode, outcome(report)) == (3, ("incomplete", "job-cancelled"))
    assert "Job 1: pending (JobHeld" in said


@pytest.mark.parametrize("has_id", [True, False], ids=["while it waits", "before sbatch has answered"])
def test_ctrl_c_cancels_the_job(cluster, has_id):
    sbatch = shutil.which("sbatch", path=SYSTEM_PATH)
    delay = "" if has_id else '[[ "$1" != --parsable ]] || sleep 8'  # longer than a kernel gets to exit
    write("bin/sbatch", f'#!/bin/bash\nanswer=$({sbatch} "$@") || exit\n{delay}\necho "$answer"').chmod(0o755)
    with cluster.start(NBKIT, *HELD, PATH=f"{Path('bin').absolute()}:{SYSTEM_PATH}") as waiting:
        wait_until(cluster.jobs)
        wait_until(lambda: bool(RunFolder(Path("run")).load_notes().job) == has_id)
        psutil.Process(waiting.pid).children()[0].send_signal(signal.SIGINT)
        report, _ = ended(waiting)
    assert (waiting.returncode, outcome(report), cluster.jobs()) == (
        130,
        ("incomplete", "interrupted"),
        ["CANCELLED"],
    )


def test_the_time_limit_is_an_outcome_of_its_own(cluster):
    with cluster.start(NBKIT, *STUCK) as waiting:
        wait_for_training()
        cluster.say("scontrol", "update", "job=1", "EndTime=now+1")
        report, _ = ended(waiting)
    assert (outcome(report), ids(report, "fail")) == (("incomplete", "job-time-limit"), [])


def test_a_node_that_goes_down_is_named(cluster):
    with cluster.start(NBKIT, *STUCK) as waiting:
        wait_for_training()
        cluster.say("scontrol", "update", "node=n2", "state=down", "reason=test")
        report, _ = ended(waiting)
    assert (ids(report, "fail"), report["findings"][0]["hosts"]) == (["job-node-failed"], ["n2"])


def test_an_unreachable_controller_is_told_from_a_refusal(cluster):
    cluster.nbkit(*HELD, "--detach")
    cluster.stop_controller()
    assert "state of job 1 is not known" in cluster.nbkit("report", "run")["headline"]
    assert outcome(cluster.nbkit(*TWO_NODES, "--out=second")) == ("incomplete", "slurm-unreachable")


@pytest.mark.parametrize(
    ("log", "id"),
    [("*** JOB 99 ON n1 CANCELLED AT 12:00 DUE TO TIME LIMIT ***", "job-time-limit"), ("", "job-vanished")],
)
def test_a_job_that_slurm_has_forgotten_is_judged_by_its_log(cluster, log, id):
    cluster.nbkit(*HELD, "--detach")
    record = json.loads(Path("run/run.json").read_text())
    record["job"]["id"] = 99
    write("run/run.json", json.dumps(record))
    write("run/logs/training.log", log)
    assert outcome(cluster.nbkit("report", "run")) == ("incomplete", id)
