"""`nbkit fix`: what it changes, how it edits a file, and how it searches."""

import signal
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from helpers import (
    NBKIT,
    Child,
    checked,
    conda_file,
    nbkit,
    nbkit_json,
    refusal,
    wait_until,
    write,
)
from index import PYTHON

from nbkit import InputError, fix
from nbkit.environments.pypi import resolve
from nbkit.workflows.fix.draft import Draft, Key
from nbkit.workflows.fix.search import first_that

slow = pytest.mark.slow


def fixed(text, **options):
    return fix(write("requirements.txt", text), python=PYTHON, arch="x86_64", **options)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"# top\r\na==1  # why\r\nb", b"# top\r\na==2  # why\r\nb\r\nc>1,<3  # reason\r\n"),
        (b"\xef\xbb\xbfa==1\n# r\xe9sum\xe9\n", b"\xef\xbb\xbfa==2\nc>1,<3  # reason\n# r\xe9sum\xe9\n"),
        ("a==1\n".encode("utf-16"), "a==2\nc>1,<3  # reason\n".encode("utf-16")),
        (
            b"dependencies:\n- python=3.10\n- pip:\n  - 'a==1' # why\nvariables: {}\n",
            b"dependencies:\n- python=3.10\n- pip:\n  - 'a==2' # why\n  - c>1,<3  # reason\nvariables: {}\n",
        ),
        (
            b"dependencies: [python=3.10, {pip: [a==1]}]",
            b'dependencies: [python=3.10, {pip: [a==2, "c>1,<3"]}]',
        ),
    ],
)
def test_only_the_changed_lines_are_touched(before, after):
    Path("stack").write_bytes(before)
    draft = Draft.read(Path("stack"), None, None).with_constraint(Key("pip", "a"), "==2", "")
    draft = draft.with_line(Key("pip", "c"), "c>1,<3", "reason: details")
    assert draft.text.encode(draft.encoding, "surrogateescape") == after
    assert {"a": "==2", "c": "<3,>1"}.items() <= {
        each.name: ",".join(sorted(each.spec.split(","))) for each in draft.stack.packages
    }.items()


@pytest.mark.parametrize(
    ("line", "bounded"),
    [
        ("a", "a<2"),
        ("a>=1,<5", "a>=1,<2"),
        ("A[x] >= 1 ; os_name == 'posix'", "A[x]>= 1,<2; os_name == 'posix'"),
    ],
)
def test_a_bound_keeps_the_rest_of_its_line(line, bounded):
    assert Draft.read(write("r.txt", line), None, None).with_bound(Key("pip", "a"), "<2", "").text == bounded


def test_a_line_that_holds_several_requirements_is_not_overwritten():
    draft = Draft.read(write("r.txt", "a==1 b==1"), None, None).with_line(Key("pip", "a"), "a==2", "")
    with pytest.raises(InputError, match="one line of its own"):
        assert draft.stack


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("a==1 --hash=sha256:00", [], "lock"),
        ("CUDA_VERSION=11.2\nNCCL_VERSION=2.8", [], "edits requirements files"),
        ("a==1", ["--keep", "b"], "does not list b"),
        ("a==1", ["--write", "--out", "x"], "either"),
        ("a==1", ["--prove", "--arch", "ppc64le"], "that kind of CPU"),
    ],
)
@slow
def test_what_cannot_be_fixed_is_refused(text, arguments, words):
    assert words in refusal(nbkit("fix", write("stack", text), *arguments))


@pytest.mark.parametrize(
    ("changed", "found"), [({0, 1}, 0), (set(range(9, 40)), 9), ({5, 6, 7, 8}, 5), (set(), None)]
)
def test_the_search_finds_the_nearest_change_even_if_older_releases_fail_again(changed, found):
    assert first_that(changed.__contains__, 40) == found


@slow
def test_a_file_is_fitted_to_a_node_even_with_no_index(dead_port, index, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{dead_port}")
    stack = write("r.txt", "# model\ntorch==2.1.0  # keep\ntorchvision==0.16.0\n")
    index.add("torch", "2.1.0", "nvidia-cuda-runtime-cu12")
    index.add("torchvision", "0.16.0", "torch==2.1.0")
    index.add("nvidia-cuda-runtime-cu12", "12.1.105")
    node = ("--arch=x86_64", "--gpu-model=A100", "--driver=470")
    before, report = stack.read_text(), nbkit_json("fix", stack, *node, "--python=3.11")
    assert (report["verdict"], stack.read_text(), "+torch==2.1.0+cu118  # keep" in report["diff"]) == (
        "pass",
        before,
        True,
    )
    assert nbkit("fix", stack, *node, "--python=3.11", "--write").returncode == 0
    assert "/whl/cu118\ntorch==2.1.0+cu118" in stack.read_text()
    assert nbkit_json("check", stack, *node)["verdict"] == "pass"


@slow
def test_a_conflict_or_a_deleted_release_moves_the_nearest_pin_that_is_not_kept(index):
    for number in range(1, 6):
        index.add("app", f"{number}.0", f"base=={number}.0")
        index.add("base", f"{number}.0")
    assert fixed("app==2.0\nbase==3.0\n", keep=["app"]).text == "app==2.0\nbase==2.0\n"
    assert fixed("app==2.0\nbase==3.0\n", keep=["base"]).text == "app==3.0\nbase==3.0\n"
    assert fixed("app==2.5\n").text == "app==3.0\n"
    assert fixed("app==2.0\nbase==3.0\n", keep=["app", "base"]).verdict == "fail"


@pytest.fixture
def decayed(index):
    """`base` lost `old` in 1.2.1, and `app` stopped using it in 3.0."""
    for version in ("1.0", "1.1", "1.2", "1.2.1", "1.2.2", "2.0"):
        index.add("base", version, code="old = 1" * (version in ("1.1", "1.2")))
    for version in ("1.0", "2.0", "3.0", "4.0"):
        index.add("app", version, "base", code="from base import old" * (version < "3"))


@slow
@pytest.mark.usefixtures("decayed")
def test_judging_and_trying_a_draft_resolve_it_from_wheels_only_once():
    with mock.patch.object(resolve, "_compile", wraps=resolve._compile) as resolved:
        assert fixed("app==1.0\n", prove=True).verdict == "pass"
    asked = [call.args[0].lines for call in resolved.call_args_list]
    assert len(asked) == len(set(asked)) > 1


@slow
@pytest.mark.usefixtures("decayed")
def test_one_bound_cures_an_import_and_names_the_release_that_broke_it():
    result = fixed("app==1.0  # ours\n", prove=True)
    assert result.text == "app==1.0  # ours\nbase<1.2.1  # base 1.2.1 breaks import app\n"
    assert result.edits.to_frame()["reason"][0].endswith("cannot import name 'old' from 'base'")
    assert "base&lt;1.2.1" in result._repr_html_()
    again = fixed(result.text, prove=True)
    assert (again.verdict, again.text, again.diff) == ("pass", result.text, "")


@slow
@pytest.mark.usefixtures("decayed")
def test_if_both_are_pinned_the_one_that_is_not_kept_moves():
    assert fixed("app==1.0\nbase==2.0\n", prove=True).text == "app==3.0\nbase==2.0\n"
    assert fixed("app==1.0\nbase==2.0\n", prove=True, keep=["app"]).text == "app==1.0\nbase==1.2\n"


@slow
def test_a_package_that_never_had_wheels_moves_to_a_release_that_builds(index):
    index.add_source("arcade", "1.0", "raise SystemExit('error in arcade setup command: bad extras')")
    index.add_source_that_builds("arcade", "2.0")
    assert fixed("arcade==1.0\n", prove=True).text == "arcade==2.0\n"
    kept = fixed("arcade==1.0\n", prove=True, keep=["arcade"]).to_dict()
    assert "does not build: error in arcade setup command: bad extras" in kept["headline"]
    assert not any("nbkit fix" in each["fix"] for each in kept["findings"] if each["fix"])


@slow
def test_an_undeclared_module_is_added_only_if_it_is_well_known(index):
    for name, module in (("pyyaml", "yaml"), ("stranger", "stranger")):
        index.add(name, "1.0", module=module)
        index.add(f"uses-{module}", "1.0", code=f"import {module}")
    assert fixed("uses-yaml==1.0\n", prove=True).text.splitlines()[1].startswith("pyyaml  #")
    assert fixed("uses-stranger==1.0\n", prove=True).verdict == "fail"


@slow
def test_a_pin_stays_when_the_traceback_shows_only_the_caller_of_a_changed_function(index):
    index.add("base", "1.0", code="def call(a): pass", days_old=400)
    index.add("base", "2.0", code="def call(a, b): pass", days_old=20)
    index.add("app", "1.0", "base", code="import base; base.call(1)")
    index.add("app", "2.0", "base", code="import base; base.call(1, 2)")
    assert fixed("app==1.0\n", prove=True).text.startswith("app==1.0\nbase<2")


@slow
def test_a_changed_default_with_no_traceback_is_found_by_date(index):
    for version, days_old in (("1.0", 400), ("1.1", 100), ("1.2", 95), ("2.0", 20)):
        index.add("quiet", version, code=f"default = {int(version >= '1.2')}", days_old=days_old)
        index.add("innocent", version, days_old=days_old)
    result = fixed("innocent\nquiet\n", test="python -c 'import quiet; exit(quiet.default)'")
    assert (result.verdict, result.text) == ("pass", "innocent\nquiet<1.2\n")


@slow
@pytest.mark.parametrize(
    ("command", "verdict", "id"),
    [
        ("exit 1", "fail", "command-fails"),
        ("rm flag || { touch flag; false; }", "incomplete", "command-flaky"),
    ],
)
def test_a_command_that_always_or_only_sometimes_fails_is_called_so(index, command, verdict, id):
    index.add("base", "1.0")
    stack = write("r.txt", "base\n")
    report = nbkit_json("fix", stack, "--python", PYTHON, "--test", command, "--write")
    assert (report["verdict"], report["findings"][0]["id"], stack.read_text()) == (verdict, id, "base\n")


@slow
@pytest.mark.usefixtures("decayed")
def test_an_interrupted_search_goes_on_where_it_stopped():
    command = [NBKIT, "fix", write("r.txt", "base\n"), "--python", PYTHON, "--test", "python use.py"]
    pause = "os.path.exists('paused') or (open('paused', 'w'), time.sleep(600))"
    write("use.py", f"import os, time\nfrom base import old\n{pause}")
    with Child(command, stderr=subprocess.PIPE, text=True) as first:
        wait_until(Path("paused").exists)
        first.send_signal(signal.SIGTERM)
        assert "again to continue" in first.communicate(timeout=60)[1]
    second = subprocess.run(command, capture_output=True, text=True)
    assert (second.returncode, "+base<1.2.1" in second.stdout) == (0, True)
    assert ("Continuing from" in second.stderr, "the file as it is" in second.stderr) == (True, False)
    assert not [*Path().glob("cache/*/tries-*"), *Path().glob("cache/*/sandbox-*")]


@slow
@pytest.mark.usefixtures("real_cache")
def test_a_real_decayed_conda_file_is_repaired():
    stack = conda_file("python=3.9 pip", "flask==2.0.1")
    result = fix(stack, prove=True)
    assert (result.verdict, [each["after"] for each in result.to_dict()["edits"]]) == ("pass", ["werkzeug<3"])
    assert checked(result.write("fixed.yml"))["verdict"] == "pass"
