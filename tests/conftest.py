import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import HOROVOD_CPU, nbkit

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    """No test sees the developer's cache, kernels, active environment or current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_VISIBLE_DEVICES", "NBKIT_KNOWLEDGE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def lasting_cache(pytestconfig):
    """Kept between test runs, so that the real stacks are downloaded once."""
    return pytestconfig.cache.mkdir("nbkit")


@pytest.fixture
def real_cache(lasting_cache, monkeypatch):
    monkeypatch.setenv("NBKIT_CACHE", str(lasting_cache))


@pytest.fixture(scope="session")
def horovod_prefix(lasting_cache):
    made = nbkit("create", HOROVOD_CPU, NBKIT_CACHE=lasting_cache)
    assert made.returncode == 0, made.stderr
    return Path(made.stdout.strip())


@pytest.fixture
def faulty(horovod_prefix, real_cache, tmp_path):
    """The real stack, with a fault of faults/sitecustomize.py put in through its variables."""

    def stack_with(fault):
        path = tmp_path / f"{fault}.yml"
        variables = f"variables:\n  PYTHONPATH: {TESTS / 'faults'}\n  FAULT: {fault}\n"
        path.write_text(HOROVOD_CPU.read_text() + variables)
        return path

    return stack_with


@pytest.fixture(scope="session")
def fake_nvml_folder(tmp_path_factory):
    if not (compiler := shutil.which("cc")):
        pytest.skip("the fake NVML needs a C compiler")
    folder = tmp_path_factory.mktemp("nvml")
    source = TESTS / "fake_nvml/nvml.c"
    subprocess.run([compiler, "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True)
    return folder


@pytest.fixture
def fake_gpus(fake_nvml_folder, monkeypatch):
    """The real pynvml then finds this many A100s, or meets this trouble."""

    def install(count, trouble=""):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(fake_nvml_folder), prepend=os.pathsep)
        monkeypatch.setenv("FAKE_GPUS", str(count))
        monkeypatch.setenv("FAKE_TROUBLE", trouble)

    return install
