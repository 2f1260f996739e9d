"""The payload by itself, under a real Python 3.6."""

import subprocess
from pathlib import Path

import pytest
from helpers import ids, nbkit, nbkit_json, refusal, write

from nbkit.launch.payload import stage

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_cache")]

OLD = "name: old-torch\ndependencies: [python=3.6, pytorch=1.9.1=cpu*, mkl<2024.1, numpy]"


def test_the_payload_runs_without_nbkit_and_is_judged_elsewhere(fake_gpus):
    python = Path(nbkit("create", write("old.yml", OLD)).stdout.strip(), "bin/python")
    stage(Path("bare"))
    subprocess.run([python, "-m", "compileall", "-q", "bare"], check=True)
    fake_gpus(None, "ecc-errors")
    command = [python, "-m", "nbkit_payload", "run", "there"]
    subprocess.run(command, cwd="bare", check=True)
    assert "not empty" in subprocess.run(command, cwd="bare", capture_output=True, text=True).stderr
    Path("bare/there").rename("here")

    report = nbkit_json("report", "here")

    assert report["stack"]["components"]["python"]["version"].startswith("3.6.")
    assert (report["training"]["engine"], len(report["node"]["gpus"])) == ("torch-ddp", 8)
    assert ids(report, "fail") == ["gpu-ecc-errors"]
    assert {"differs-from-one-process", "wrong-allreduce-of-some-size"} <= set(ids(report, "pass"))
    assert all(Path("here", name).exists() for name in ("report.html", "junit.xml", "03_report.ipynb"))
    assert "not a run folder" in refusal(nbkit("report", "bare"))
