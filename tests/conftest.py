import os
import socket
from pathlib import Path

import pytest
from helpers import HOROVOD_CPU, compile_library, nbkit, write

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    """No test sees the developer's cache, kernels, active environment or current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    for name in (
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "CUDA_VISIBLE_DEVICES",
        "NBKIT_KNOWLEDGE",
        "CONDA_OVERRIDE_CUDA",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def dead_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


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
    """A real stack, with a fault of faults/sitecustomize.py put in through its variables."""

    def stack_with(fault, stack=HOROVOD_CPU):
        path = tmp_path / f"{fault}.yml"
        variables = f"variables:\n  PYTHONPATH: {TESTS / 'faults'}\n  FAULT: {fault}\n"
        path.write_text(stack.read_text() + variables)
        return path

    return stack_with


@pytest.fixture(scope="session")
def fake_nvml_folder(tmp_path_factory):
    return compile_library(
        TESTS / "fake_nvml/nvml.c", tmp_path_factory.mktemp("nvml") / "libnvidia-ml.so.1"
    ).parent


@pytest.fixture
def fake_gpus(fake_nvml_folder, monkeypatch, tmp_path):
    """The real pynvml then finds the healthy node, under a scenario file or lines of the test's own."""

    def install(count=None, *changes):
        names = (
            TESTS / f"fake_nvml/scenarios/{change}.txt" if "=" not in change else change
            for change in ("healthy", *changes)
        )
        lines = [name.read_text() if isinstance(name, Path) else name for name in names]
        scenario = write(
            tmp_path / "scenario.txt", "\n".join([*lines, f"count={count}" * (count is not None)])
        )
        monkeypatch.setenv("LD_LIBRARY_PATH", str(fake_nvml_folder), prepend=os.pathsep)
        monkeypatch.setenv("FAKE_SCENARIO", str(scenario))

    return install


def pytest_collection_modifyitems(config, items):
    """Source builds take minutes each, so they run only when asked for."""
    if "build" not in config.option.markexpr:
        for item in (item for item in items if item.get_closest_marker("build")):
            item.add_marker(pytest.mark.skip("compiles Horovod; run it with `make test-builds`"))
