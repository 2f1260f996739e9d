"""What nbkit records of the user's work, without being told."""

import hashlib
import json
import os
import socket
import subprocess
import threading
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import finding, ids, nbkit, trained, write
from test_own_work import notebook
from test_secrets import SECRET, holders

from nbkit.payload.record.copies import has_private_name, searchable
from nbkit.payload.record.files import revision_in
from nbkit.payload.record.hosts import outside_hosts
from nbkit.payload.record.secret_search import holds_secret
from nbkit.store.run_folder import RunFolder

COMMIT = "0123456789abcdef0123456789abcdef01234567"
KNOWN = "Known0nlyFromTheEnvironment"
TRAIN = f"""
    import argparse, json, os, random, socket, subprocess, sys, http.client
    from contextlib import suppress
    from pathlib import Path
    from tools import helper

    parser = argparse.ArgumentParser()
    parser.add_argument("--rate", type=float)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--password", default=Path("login.txt").read_text())
    print(parser.parse_args())

    for name in (".env", "mine.txt", "service.yaml", "known.txt", "large.bin", "../elsewhere/data.csv"):
        Path(name).read_bytes()
    Path("../hub/models--some--model/snapshots/{COMMIT}/config.json").read_text()
    for name in ("state.txt", "checkpoint.bin"):
        Path(name).write_bytes(Path(name).read_bytes() + b"later")
    Path("scratch.txt").write_text("made here")
    Path("scratch.txt").read_text()

    os.environ["SET_HERE"] = Path(".env").read_text()
    os.environ["MODE"], os.getenv("UNSET"), os.getenv("HOME"), os.getenv("MY_TOKEN"), os.getenv("SET_HERE")
    dict(os.environ), os.environ.copy()
    random.random()
    assert "MPLBACKEND" not in os.environ
    import datasets.data_files; datasets.data_files.resolve_pattern("*.jsonl")
    Path(os.environ["HF_HOME"], "cached.json").read_text()
    subprocess.run([sys.executable, "child.py"], check=True)

    with suppress(OSError):  # with this flag, nothing is looked up
        socket.getaddrinfo("direct.example.org", 443, flags=socket.AI_NUMERICHOST)
    socket.getaddrinfo("localhost", 80)
    with suppress(OSError):
        proxy = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
        proxy.set_tunnel("proxied.example.org", 443)
        proxy.connect()

    with open("out/metrics.csv", "a") as metrics:
        print("1,0.5\\n2,0.25", file=metrics)
    Path("out/model.txt").write_text("weights")
    Path("out/settings.txt").write_text("I used " + Path("login.txt").read_text())
"""
FILES = {
    "tools/helper.py": "WORD = 1\n",
    "saves_variables.py": "import os; [os.environ.get(name.upper()) for name in os.environ]",
    "child.py": """
        import saves_variables, sitecustomize
        assert sitecustomize.IS_MINE
        open("read_by_child.json").read()
    """,
    "read_by_child.json": "{}",
    "site/sitecustomize.py": "IS_MINE = True",
    "run.sh": '#!/bin/sh\n. ./common.sh\nPYTHONPATH=site python train.py --rate "$RATE" | tee out/log.txt\n',
    "common.sh": "cat native.dat >/dev/null",
    "native.dat": "read by cat",
    "named/a.dat": "given with --input",
    "unused.py": "",
    "datasets/data_files.py": "import glob; resolve_pattern = glob.glob",
    "found.jsonl": "{}",
    "hf/cached.json": "{}",
    ".env": f"A={SECRET}\n",
    "login.txt": f"{SECRET}0",
    "mine.txt": "closed to others",
    "service.yaml": "rate: 1\n",
    "known.txt": "nothing yet\n",
    "state.txt": "before",
    "out/metrics.csv": "step,loss\n1,nan\n",
    "out/log.txt": "of an earlier run",
    "out/old.txt": "of an earlier run",
    "../elsewhere/data.csv": "a,b\n",
    f"../hub/models--some--model/snapshots/{COMMIT}/config.json": "{}",
}


def git(*arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def refuse_one_request(server):
    with server, server.accept()[0] as client:
        client.recv(1000)
        client.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")


def lay_out_project():
    for name, text in {**FILES, "train.py": TRAIN}.items():
        write(name, text)
    Path("run.sh").chmod(0o755)
    git("init"), git("add", "."), git("commit", "-m", "Start")
    Path("mine.txt").chmod(0o600)
    write("tools/helper.py", "WORD = 2\n")
    write(".env", f"B={SECRET}\n")
    write("service.yaml", f"rate: 1\napi-key: {SECRET}0\n")
    write("known.txt", f"the word is {KNOWN}\n")
    Path("large.bin").write_bytes(bytes(11 * 10**6))
    Path("checkpoint.bin").write_bytes(bytes(2 * 10**6))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, path_without_schedulers):
    """One run of a shell script that starts Python, which starts another."""
    top, proxy = tmp_path_factory.mktemp("recorded"), socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=refuse_one_request, args=(proxy,), daemon=True).start()
    venv.create(top / "env")
    (top / "project").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(top / "project")
        for name in [name for name in os.environ if name.lower().endswith("_proxy") or "SLURM" in name]:
            patch.delenv(name)
        variables = dict(MODE="fast", RATE="0.5", NEVER_READ="1", MY_TOKEN=KNOWN, OMP_NUM_THREADS="3")
        variables |= dict(HF_HOME=top / "project/hf", MPLBACKEND="module://matplotlib_inline.backend_inline")
        variables |= dict(
            https_proxy=f"http://127.0.0.1:{proxy.getsockname()[1]}", PATH=path_without_schedulers
        )
        for name, value in (
            variables | dict(NBKIT_CACHE=top / "cache", NBKIT_SITE=write(top / "site.toml", ""))
        ).items():
            patch.setenv(name, str(value))
        lay_out_project()
        options = dict(command="./run.sh", metrics="out/*.csv", input="named", result="out", out=top / "run")
        report = trained(top / "env", **options)
        commit = git("rev-parse", "HEAD").strip()
    work = RunFolder(top / "run").load().work
    files = {(each.role, each.path): each for each in work.files}
    return SimpleNamespace(top=top, run=top / "run", report=report, work=work, files=files, commit=commit)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.slow
class TestACommand:
    def test_it_passes_and_the_headline_says_what_was_judged(self, recorded):
        assert (recorded.report["verdict"], recorded.report["headline"]) == (
            "pass",
            "`./run.sh` finished. No NaN or infinity in your 1 metric (loss). "
            "nbkit's own training test was not run.",
        )

    def test_the_files_of_every_process_are_listed_and_no_others(self, recorded):
        by_role = {
            role: {path for each, path in recorded.files if each == role} for role, _ in recorded.files
        }
        assert by_role == {
            "code": {
                "run.sh",
                "common.sh",
                "train.py",
                "tools/helper.py",
                "child.py",
                "site/sitecustomize.py",
                "datasets/data_files.py",
                "saves_variables.py",
            },
            "input": {
                *(
                    "read_by_child.json",
                    "native.dat",
                    "named/a.dat",
                    "found.jsonl",
                    "state.txt",
                    "checkpoint.bin",
                    "large.bin",
                ),
                *(".env", "login.txt", "mine.txt", "service.yaml", "known.txt"),
                str(recorded.top / "elsewhere/data.csv"),
            },
            "result": {"out/model.txt", "out/settings.txt", "out/metrics.csv", "out/log.txt"},
        }
        assert recorded.work.folders == ("out",)

    def test_a_copy_is_the_file_as_it_was_read(self, recorded):
        for file in (each for each in recorded.work.files if each.copy):
            assert sha256((recorded.run / file.copy).read_bytes()) == file.sha256
        assert recorded.files["input", "state.txt"].sha256 == sha256(b"before")
        assert recorded.files["input", "checkpoint.bin"].sha256 == sha256(bytes(2 * 10**6))
        assert os.access(recorded.run / recorded.files["code", "run.sh"].copy, os.X_OK)

    def test_large_private_and_outside_files_are_not_copied(self, recorded):
        withheld = {
            Path(each.path).name: (each.withheld, each.sha256)
            for each in recorded.work.files
            if not each.copy
        }
        assert withheld == {
            "large.bin": ("large", sha256(bytes(11 * 10**6))),
            "data.csv": ("outside", sha256(b"a,b\n")),
            **dict.fromkeys((".env", "mine.txt"), ("private", "")),
            **dict.fromkeys(
                ("login.txt", "service.yaml", "known.txt", "settings.txt", "log.txt"), ("secret", "")
            ),
        }

    def test_no_secret_is_in_the_run_folder(self, recorded):
        assert [holders(recorded.run, each) for each in (SECRET, KNOWN, "closed to others")] == [[], [], []]

    def test_the_commit_and_the_uncommitted_changes_are_kept(self, recorded):
        checkout = recorded.work.checkout
        patch = recorded.run / checkout.changes
        assert checkout.commit == recorded.commit
        assert "# '.env' has changed, but is left out" in patch.read_text()
        git("clone", recorded.top / "project", "clone"), git("-C", "clone", "apply", patch)
        assert Path("clone/tools/helper.py").read_text() == "WORD = 2\n"

    def test_variables_are_those_that_were_read_as_they_were_given(self, recorded):
        expected = dict(MODE="fast", RATE="0.5", OMP_NUM_THREADS="3", UNSET=None, SET_HERE=None)
        assert recorded.work.variables.items() >= expected.items()
        assert recorded.work.variables.keys().isdisjoint(["NEVER_READ", "HOME", "MY_TOKEN", "https_proxy"])

    def test_parameters_include_defaults(self, recorded):
        assert recorded.work.parameters == {"rate": 0.5, "epochs": 2}

    def test_rows_of_an_earlier_run_are_not_its_metrics(self, recorded):
        assert [(each.name, each.values) for each in recorded.work.metrics] == [("loss", (0.5, 0.25))]

    def test_models_hosts_and_conditions_are_noted(self, recorded):
        work = recorded.work
        assert work.revisions == {"some/model": COMMIT}
        assert work.hosts == ("direct.example.org", "proxied.example.org")
        assert work.unseeded == ("random",)
        assert work.conditions["OMP_NUM_THREADS"] == "3"

    def test_usage_has_one_row_for_a_program_and_its_children(self, recorded):
        (usage,) = recorded.work.usage
        assert 11 * 10**6 < usage.peak_bytes < 500 * 10**6
        assert min(usage.seconds, usage.cpu_seconds) > 0

    def test_without_its_record_it_is_no_pass(self, recorded):
        subprocess.run(["cp", "-r", recorded.run, "copy"], check=True)
        Path("copy/work/record.json").write_text("{")
        assert "the run lacks work/record.json" in RunFolder(Path("copy")).load().damage


@pytest.mark.slow
def test_outputs_left_by_an_earlier_run_do_not_count():
    venv.create("env")
    write("metrics.json", json.dumps({"loss": 1}))
    write("model.bin", "old")
    report = trained("env", command="true", metrics="metrics.json", result=["model.bin"])
    assert ids(report, "fail") == ["metrics-missing", "result-missing"]
    assert report["headline"].startswith("Your metrics file metrics.json was there before")
    assert "no Python process" in finding(report, "work-not-recorded")["message"]


@pytest.mark.slow
def test_a_key_written_in_a_script_or_a_notebook_is_in_no_file_of_the_run():
    venv.create("env")
    line = f'print(dict(key="{COMMIT}"))'
    report = trained("env", script=write("a.py", line), notebook=notebook(line), ranks=1, out="run")
    assert (report["verdict"], holders("run", COMMIT)) == ("pass", [])
    assert "did not copy a.py and mine.ipynb" in finding(report, "work-not-recorded")["message"]


@pytest.mark.slow
def test_a_repeat_reads_and_writes_its_own_project_and_never_the_original(monkeypatch):
    venv.create("project/.venv")
    write(next(Path().glob("project/.venv/lib/*/site-packages")) / "installed.py", "")
    code = """
        import installed, os, sys
        sys.path.append("../library")
        import helper
        for path in (sys.argv[1], "../out/b.txt", *open("paths.txt")):
            try:
                open(path, "w").write(helper.WORD)
            except PermissionError as error:
                print(error)
    """
    project = write("project/a.py", code).parent.resolve()
    write("library/helper.py", "WORD = 'first'")
    write("project/paths.txt", f"{project}/c.txt")
    outputs = [project / "a.txt", write("out/b.txt", "").resolve(), project / "c.txt"]
    with monkeypatch.context() as patch:
        patch.chdir(project)
        trained(".venv", command=f"python a.py {project}/a.txt", result=["a.txt", "../out"], out="../first")
    for path in (*outputs, Path("library/helper.py")):
        path.write_text("edited")

    again = nbkit("reproduce", "first", "--yes", "--env=project/.venv", "--out=again")
    assert again.returncode == 0, again.stdout + again.stderr
    assert f"does not let the work change the original project: {project}/c.txt" in again.stderr
    assert [path.read_text() for path in outputs] == ["edited"] * 3
    first, second = (RunFolder(Path(name).resolve()).load().work for name in ("first", "again"))
    assert second.files == first.files


@pytest.mark.slow
def test_latest_is_the_last_passing_run_of_the_same_work():
    venv.create("env")
    write("a.py", "import os, sys; print('{\"loss\": %s}' % os.environ['LOSS'], file=open('m.json', 'w'))")

    def run(name, loss, arguments="", **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LOSS", loss)
            return trained("env", script=f"a.py {arguments}", ranks=1, out=f"runs/{name}", **options)

    run("same", "1", metrics="m.json")
    run("other", "2", "--rate 2", metrics="m.json")
    assert run("failed", "NaN", metrics="m.json")["verdict"] == "fail"
    report = run("new", "1", baseline="latest")
    assert RunFolder(Path("runs/new")).load_notes().request.baseline == str(Path("runs/same").resolve())
    assert (report["verdict"], finding(report, "work-differs")["status"]) == ("pass", "pass")


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        "a/.env.local",
        "prod.env",
        "/home/a/.aws/config",
        "id_rsa",
        "tls.key",
        "hf_token.txt",
        "secrets.yaml",
    ],
)
def test_a_private_file_is_known_by_its_name(name):
    assert has_private_name(name)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokens.txt", "env.py", "environment.yml", "keys.csv"])
def test_an_ordinary_name_is_not_private(name):
    assert not has_private_name(name)


@pytest.mark.parametrize(
    ("text", "is_python", "is_secret"),
    [
        ('{"wandb": {"api_key": "0123456789abcdef0123"}}', False, True),
        ("db.password = correct-horse", False, True),
        ("0123456789abcdef0123456789abcdef\n", False, True),
        ("-----BEGIN RSA PRIVATE KEY-----", False, True),
        ("TOKEN = '0123456789abcdef0123'", True, True),
        ("wandb.login(key='0123456789abcdef0123456789abcdef01234567')", True, True),
        ("connect(password=options.password, url=f'https://{user}:{word}@example.org')", True, False),
        ("password = getpass.getpass()", True, False),
        ("api_key: ${oc.env:WANDB_API_KEY}", False, False),
        ('{"eos_token": "<|endoftext|>", "key": "encoder.layer.0.weight"}', False, False),
        ('{"mean_token_accuracy": 0.0833333358168602, "loss_per_token": 1.2333333358168602}', False, False),
        ("token_path: data/tokens-2024-01.bin", False, False),
    ],
)
def test_a_secret_in_a_file_is_told_from_an_ordinary_setting(text, is_python, is_secret):
    assert holds_secret(text, is_python) == is_secret


def test_only_the_text_in_a_binary_file_is_searched():
    assert not holds_secret(*searchable("model.bin", b"\0\x91://a\x93\x01b@\x80"))
    assert holds_secret(*searchable("model.bin", b"\0\x91hf_" + b"aB3" * 12 + b"\x80"))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (f"/hub/models--gpt2/snapshots/{COMMIT}/config.json", "gpt2"),
        (f"/hub/datasets--some--text/snapshots/{COMMIT}/README.md", "datasets/some/text"),
        (f"/datasets/some___text/default/0.0.0/{COMMIT}/dataset_info.json", "datasets/some/text"),
    ],
)
def test_a_revision_is_read_from_the_path_in_the_cache(path, name):
    assert revision_in(path) == {name: COMMIT}


def test_nodes_private_addresses_and_the_proxy_are_not_outside(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example.org:3128")
    names = [
        "Hub.Example.org.",
        "n1.example.org",
        "n2",
        "10.0.0.1",
        "::1",
        "",
        "a.local",
        "proxy.example.org",
    ]
    assert outside_hosts(names, ["n1"]) == ["hub.example.org"]
