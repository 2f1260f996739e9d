"""What the commands say to bad input, and to requests that they cannot meet."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from helpers import finding, nbkit, nbkit_json, refusal, write

import nbkit as api


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["horovod-cpo"], "did you mean horovod-cpu?"),
        (["x" * 5000], "no stack, file or folder"),
        (["."], "no stack file and no Python code"),
        (["--ranks", "0"], "ranks must be a whole number from 1"),
        (["--ranks", "two"], "--ranks"),
        (["--ranks", "3", "--gpus", "2"], "each rank takes one GPU"),
        (["--timeout", "nan"], "timeout must be seconds"),
        (["--engine", "steam"], "engine must be one of"),
        (["--out", "/dev/null/run"], "cannot create the run folder"),
        (["--colour"], "No such option"),
    ],
)
def test_bad_usage_gets_one_line_and_no_run_folder(arguments, cause):
    assert cause in refusal(nbkit("run", *arguments))
    assert not Path("nbkit-runs").exists()


@pytest.mark.slow
def test_gpus_that_are_absent_are_incomplete_before_any_download():
    report = nbkit_json("run", "--gpus", 1, "--out", "run", CUDA_VISIBLE_DEVICES="")
    assert report["verdict"] == "incomplete"
    assert "this node offers none" in finding(report, "gpus-absent")["message"]
    assert "Nothing was trained" in Path("run/report.html").read_text()
    assert [path.name for path in Path("cache").iterdir()] == ["digests"]  # nbkit's own parsed tables


@pytest.mark.slow
def test_a_framework_that_does_not_import_fails_with_its_error():
    venv.create("env")
    site = next(Path().glob("env/lib/python*/site-packages"))
    write(
        site / "tensorflow/__init__.py",
        "raise ImportError('libcudart.so.11.0: cannot open\\n\\nSee the docs')",
    )
    run = api.Run("env", gpus=0)
    run.train()
    report = run.report()
    assert report.verdict == "fail"
    assert report.headline.startswith("libcudart.so.11.0 was not found")
    assert (
        report.findings.to_frame().message[1]
        == "TensorFlow does not import: ImportError: libcudart.so.11.0: cannot open"
    )
    with pytest.raises(api.NotReady):
        report.require_pass()


@pytest.mark.slow
def test_a_python_that_does_not_start_is_a_finding():
    Path("env/bin").mkdir(parents=True)
    Path("env/bin/python").symlink_to("/moved/away")
    run = api.Run("env", gpus=0)
    run.probe_stack()
    assert "No such file" in finding(run.report().to_dict(), "python-broken")["message"]


def test_no_secret_reaches_the_stack(monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", "0123456789abcdef")
    write("env/bin/python", "#!/bin/sh\nprintenv > ../../seen.txt").chmod(0o755)
    api.Run("env", gpus=0, out="run").probe_stack()
    assert "PATH=" in Path("seen.txt").read_text()
    assert "0123456789abcdef" not in Path("seen.txt").read_text()


def test_a_run_keeps_its_stack_and_once_it_is_over_its_options():
    api.Run("horovod-cpu", ranks=2, out="run")
    assert not api.Run("horovod-cpu", out="run").is_new
    with pytest.raises(api.InputError, match="another value of stack"):
        api.Run(write("other.yml", "dependencies: [python]"), out="run")
    api.Run(out="run").write_report()
    with pytest.raises(api.InputError, match="another value of ranks"):
        api.Run(ranks=4, out="run")


def test_runs_started_together_get_folders_of_their_own():
    assert len({api.Run("horovod-cpu").folder for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format": 99}', "run format 99"), ("{", "cannot read the run")]
)
def test_a_run_that_cannot_be_opened_says_why(text, cause):
    write("run/run.json", text)
    with pytest.raises(api.InputError, match=cause):
        api.Run(out="run")


def test_help_imports_nothing_heavy():
    code = "import sys, nbkit.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pandas", "matplotlib", "papermill", "rattler", "jinja2", "rich"}


@pytest.mark.slow
def test_output_survives_an_ascii_locale_and_a_name_that_is_not_utf_8():
    stack = write(os.fsdecode(b"caf\xe9.yml"), "name: café\ndependencies: [numpy=1.26]")
    ascii_only = dict(LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)
    assert nbkit_json("check", stack, "--arch=x86_64", **ascii_only)["stack"]["name"] == "café"
    assert "café" in nbkit("check", stack, "--arch=x86_64", **ascii_only).stdout
