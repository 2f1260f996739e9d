"""uv does most of an install, and the result is the one that pip would give."""

import os
import py_compile
import sys
import venv
from importlib.util import cache_from_source
from pathlib import Path

import pytest
from helpers import write
from index import served_index

from nbkit.environments.bytecode import compile_bytecode
from nbkit.environments.errors import no_log
from nbkit.environments.pypi.locked import install_locked
from nbkit.environments.pypi.pip import install_with_pip
from nbkit.environments.pypi.pip_list import install_pip_list
from nbkit.environments.pypi.settings import needs_pip
from nbkit.environments.pypi.uv_install import install_requirements
from nbkit.model.environment import Environment
from nbkit.readers.stacks.inventory import read_artifacts
from nbkit.readers.stacks.site_packages import metadata_folders, site_folders


def new_environment(name, **variables):
    venv.create(name, symlinks=True)
    return Environment(str(Path(name).absolute()), cached=True, variables=variables)


def installers(environment):
    folders = metadata_folders(Path(environment.prefix))
    return {each.stem: (each / "INSTALLER").read_text().strip() for each in folders}


def packages(environment):
    return set(read_artifacts(Path(environment.prefix)))


@pytest.mark.slow
def test_uv_adds_the_wheels_and_pip_builds_and_replaces_and_the_lock_is_the_same(index, monkeypatch):
    for version in ("1.0", "2.0"):
        index.add("kept", version)
        index.add("replaced", version, "helper" if version == "2.0" else "kept")
    index.add("helper", "1.0")
    index.add("app", "1.0", "kept", "replaced>=2")
    index.add("app", "1.0", "kept", "replaced>=2", tag=f"py3{sys.version_info.minor}-none-any")
    index.add_source_that_builds("built", "1.0")
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.address}/empty")  # the stack's own variable must win
    ours, pips, again = (new_environment(name, PIP_INDEX_URL=index.address) for name in "abc")
    for environment, install in ((ours, install_pip_list), (pips, install_with_pip)):
        install_with_pip(environment, ["kept==1.0", "replaced==1.0"], Path.cwd(), no_log)
        install(environment, ["app", "built"], Path.cwd(), no_log)

    by_pip = dict.fromkeys(("kept-1.0", "replaced-2.0", "built-1.0"), "pip")
    assert installers(ours) == by_pip | {"app-1.0": "uv", "helper-1.0": "uv"}
    assert packages(ours) == packages(pips)
    assert all(each.has_hash for each in packages(ours))

    install_locked(again, list(packages(pips)), no_log, built=False)
    assert packages(again) == packages(pips)
    assert [name for name, installer in installers(again).items() if installer == "pip"] == ["built-1.0"]


@pytest.mark.slow
@pytest.mark.parametrize("is_a_setting", [True, False])
def test_of_two_indexes_the_one_with_the_more_specific_wheel_wins_as_with_pip(
    index, monkeypatch, is_a_setting
):
    specific = f"py3{sys.version_info.minor}-none-any"
    with served_index() as extra:
        for name, on_main, on_extra in (("a", specific, "py3-none-any"), ("b", "py3-none-any", specific)):
            index.add(name, "1.0", "shared", tag=on_main)
            extra.add(name, "1.0", "shared", tag=on_extra)
        index.add("shared", "1.0")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra.address if is_a_setting else "")
        lines = ["a", "b"] if is_a_setting else [f"--extra-index-url {extra.address}", "a", "b"]
        install_pip_list(ours := new_environment("ours"), lines, Path.cwd(), no_log)
        install_with_pip(pips := new_environment("pips"), lines, Path.cwd(), no_log)
    assert packages(ours) == packages(pips)
    assert all(specific in each.url for each in packages(ours) if each.name != "shared")
    assert installers(ours)["shared-1.0"] == "uv"


@pytest.mark.slow
def test_pip_installs_what_uv_refuses(index, monkeypatch):
    index.add("app", "1.0")
    monkeypatch.setenv("UV_OFFLINE", "1")
    install_pip_list(environment := new_environment("env"), ["app"], Path.cwd(), no_log)
    assert installers(environment) == {"app-1.0": "pip"}


@pytest.mark.slow
def test_a_requirements_file_can_allow_prereleases_and_name_a_folder_beside_it(index):
    for version in ("1.0", "2.0rc1"):
        index.add("app", version)
    index.add("near", "1.0")
    wheel = Path("project/my wheels/near-1.0-py3-none-any.whl")
    write(wheel, "").write_bytes(index.answer(f"/files/{wheel.name}")[1])
    wheel = wheel.absolute()
    lines = ["--pre", "--find-links 'my wheels'", "app", "near"]
    install_requirements(environment := new_environment("env"), lines, Path("project").absolute(), no_log)
    found = {each.name: each for each in packages(environment)}
    assert (found["app"].version, found["near"].url) == ("2.0rc1", wheel.as_uri())


@pytest.mark.parametrize(
    ("settings", "lines", "expected"),
    [
        ({"index-url": "https://example.org", "timeout": "9"}, ["--find-links wheels", "pre"], False),
        ({"prefer-binary": "true"}, ["six"], True),
        ({}, ["--no-binary mpi4py", "mpi4py"], True),
    ],
)
def test_options_that_change_the_choice_of_files_are_left_to_pip(settings, lines, expected):
    assert needs_pip(settings, lines) == expected


@pytest.mark.slow
def test_bytecode_is_kept_only_if_its_source_was_merely_unpacked_with_a_rounded_time():
    environment = new_environment("env")
    (site,) = site_folders(Path("env"))
    length = len(environment.prefix)
    cases = {"rounded": (1, "b" * length), "later": (2, "b" * length), "edited": (1, environment.prefix)}
    for name, (seconds, text) in cases.items():
        source = write(site / f"{name}.py", f"A = '{'packaged':{length}}'")
        os.utime(source, (1000, 1000))
        timestamp = py_compile.PycInvalidationMode.TIMESTAMP
        os.link(py_compile.compile(source, invalidation_mode=timestamp), f"{name}.download")
        os.utime(write(source, f"A = '{text}'"), (1000 + seconds,) * 2)
    download = Path("rounded.download").read_bytes()
    new, suite = (write(site / "library" / name, "") for name in ("new.py", "tests/test_new.py"))

    compile_bytecode(environment)

    compiled = {name: Path(cache_from_source(site / f"{name}.py")).read_bytes() for name in cases}
    assert [name for name in cases if b"packaged" in compiled[name]] == ["rounded"]
    assert Path("rounded.download").read_bytes() == download
    assert [os.path.exists(cache_from_source(each)) for each in (new, suite)] == [True, False]
