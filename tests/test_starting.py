"""How the private kernel and MPICH's launcher start and end."""

import subprocess
import sys

import pytest

from nbkit.kernels.private import KernelDied, execute, private_kernel
from nbkit.payload.supervise.gforker import gforker_command
from nbkit.store.places import bundled

pytestmark = pytest.mark.slow


def test_a_kernel_that_dies_while_it_starts_is_noticed(tmp_path):
    command = [sys.executable, "-c", "import time; time.sleep(2)"]
    with pytest.raises(KernelDied), private_kernel(command, tmp_path / "kernel.log") as kernel:
        execute(bundled("notebooks") / "03_report.ipynb", tmp_path / "executed.ipynb", {}, kernel)


def test_gforker_waits_for_a_rank_that_has_closed_its_files(horovod_prefix):
    """Left alone, gforker spins for two seconds once the files are closed, and then exits with 0."""
    rank = [sys.executable, "-c", "import os, time; os.closerange(0, 1024); time.sleep(3); os._exit(7)"]
    command = gforker_command(f"{horovod_prefix}/bin/mpiexec.gforker", "2", rank)
    assert subprocess.run(command, stdout=subprocess.DEVNULL, timeout=60).returncode == 7
