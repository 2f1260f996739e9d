"""The payload under a real Python 3.6."""

import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import finding, ids, write

import nbkit
from nbkit.store.journal import read_journal

pytestmark = pytest.mark.slow

# conda-forge has no Horovod for Python 3.6, so the proofs are driven by one rank of plain NumPy.
ONE_RANK = """
    from pathlib import Path
    import numpy as np
    from nbkit_payload.engine import Engine, Model
    from nbkit_payload.journal import Journal
    from nbkit_payload.proofs import prove

    class Softmax(Model):
        device = "CPU:0"
        def __init__(self, weights): self.dense = weights[4]
        def level(self): pass
        def weights(self): return [self.dense]
        def step(self, images, labels):
            pixels = images.reshape(len(images), -1)
            odds = np.exp(pixels @ self.dense)
            odds /= odds.sum(1, keepdims=True)
            self.dense = self.dense - 0.05 * pixels.T @ (odds - labels) / len(images)
            return float(-np.log(odds[labels > 0]).mean())

    class Alone(Engine):
        rank, size, backend = 0, 1, "none"
        def allreduce(self, values): return values
        def broadcast(self, values, root): return values
        def allgather(self, values): return values
        def model(self, weights, distributed): return Softmax(weights)

    prove(Alone(), Journal(Path("alone.jsonl"), 60))
"""


def test_the_payload_runs_under_python_3_6(real_cache, fake_gpus):
    run = nbkit.Run(write("old.yml", "channels: [conda-forge]\ndependencies: [python=3.6, numpy]"), gpus=0)
    run.train()
    report = run.report().to_dict()
    assert report["stack"]["components"]["python"]["version"].startswith("3.6.")
    assert (report["verdict"], ids(report, "fail")) == ("incomplete", [])
    assert "no TensorFlow" in finding(report, "no-engine")["message"]

    def python(*arguments):
        subprocess.run([f"{report['environment']['prefix']}/bin/python", *arguments], check=True)

    shutil.copytree(run.folder / "payload", ".", dirs_exist_ok=True)
    python("-m", "compileall", "-q", "nbkit_payload")

    fake_gpus(2)
    python("-m", "nbkit_payload", "node", "node.jsonl")
    assert len(read_journal(Path("node.jsonl"))["gpus"]) == 2

    python(write("alone.py", ONE_RANK))
    facts = read_journal(Path("alone.jsonl"))
    assert (facts["phase"], facts["allgather"]["wrong"], facts["reference_gap"]) == ("done", 0, 0)
    assert facts["steps"][-1]["loss"] < facts["steps"][0]["loss"] / 2
