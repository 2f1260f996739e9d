"""Opening and repeating a run that somebody else made."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SCHEMA, nbkit, refusal, write


@pytest.fixture
def theirs():
    return shutil.copytree(ROOT / "tests/runs/format-1", Path("theirs"))


def edit(path, change):
    facts = json.loads(path.read_text())
    change(facts)
    path.write_text(json.dumps(facts))


@pytest.mark.parametrize("command", ["report", "reproduce", "lock", "diff theirs", "run --baseline"])
@pytest.mark.slow
def test_a_newer_format_is_refused(theirs, command):
    edit(theirs / "run.json", lambda facts: facts.update(format=2, request="of another shape"))
    assert "has run format 2; this nbkit reads format 1" in refusal(nbkit(*command.split(), theirs))


def test_the_published_schema_can_refuse():
    assert not SCHEMA.is_valid({"schema": 1, "verdict": "fine", "headline": "", "findings": []})


@pytest.mark.slow
def test_nothing_of_somebody_elses_run_is_executed_even_from_inside_it(theirs, monkeypatch, tmp_path):
    trap = f"open({str(tmp_path / 'sprung')!r}, 'w')"
    for name in ("payload/nbkit_payload/__init__.py", "nbkit/__init__.py", "zmq.py", "json.py", "rattler.py"):
        write(theirs / name, trap)
    cell = {"cell_type": "code", "source": trap, "metadata": {}, "outputs": [], "execution_count": None}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    for name in ("03_report.ipynb", "notebooks/03_report.ipynb"):
        write(theirs / name, notebook)
    monkeypatch.chdir(theirs)

    for command in ("report .", "diff . .", "summary .", "lock ."):
        assert nbkit(*command.split()).returncode == 0
    assert nbkit("reproduce", ".").returncode == 2
    assert not (tmp_path / "sprung").exists()


def test_reproduce_shows_what_it_would_fetch_and_run_and_does_nothing_unless_agreed(theirs):
    def plant(facts):
        facts["stack"]["recipe"]["activate"] = "echo one\necho \x1b[8mtwo"
        facts["stack"]["variables"] = {"LD_PRELOAD": "/their/hook.so"}
        facts["inventory"]["artifacts"][0]["url"] = "https://other.example.org/x/noarch/a-1-0.conda"
        facts["inventory"]["artifacts"].append({"name": "b", "version": "1", "manager": "pip"})
        facts["request"]["sbatch"] = "--wrap=theirs"

    edit(theirs / "run.json", plant)
    done = nbkit("reproduce", theirs)

    assert (done.returncode, done.stdout) == (2, "")
    for shown in (
        "MB) from https://example.org/conda-forge",
        "from https://other.example.org/x",
        "by pip from its index, with NO HASH",
        "on activation: echo two",
        "LD_PRELOAD='/their/hook.so'",
        "OWN CODE: " + str(theirs.absolute() / "script/train.py --steps 3"),
        "OWN CODE: " + str(theirs.absolute() / "notebook/mine.ipynb"),
        "on 2 ranks, here",
        "Go ahead?",
    ):
        assert shown in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["cache", "site", "theirs"]
    assert [path.name for path in Path("cache").iterdir()] == ["digests"]  # nbkit's own parsed tables


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda facts: facts.update(inventory=None), "no record of its packages"),
        (lambda facts: facts["script"].update(sha256="0"), "no longer the file that was run"),
        (lambda facts: facts["script"].update(path="/a/.."), "script"),
        (lambda facts: facts["stack"].update(variables={"-Sid": ""}), "variables"),
        (
            lambda facts: facts["inventory"]["artifacts"].append(
                {"name": "a\n-i b", "version": "1", "manager": "pip"}
            ),
            "cannot be the name of a package",
        ),
    ],
)
def test_a_record_that_cannot_be_repeated_is_refused(theirs, change, cause):
    edit(theirs / "run.json", change)
    assert cause in refusal(nbkit("reproduce", theirs, "--yes"))
