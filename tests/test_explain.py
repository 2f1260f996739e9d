"""`nbkit explain` on logs as jobs leave them."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
from helpers import NBKIT, finding, ids, nbkit, nbkit_json, refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st

from nbkit import InputError
from nbkit.knowledge.keywords import required_words, words_only
from nbkit.knowledge.tables import signatures
from nbkit.readers import job_log
from nbkit.readers.job_log import LogReader
from nbkit.report.as_json import json_data, judgement_object
from nbkit.steps.explain import explain_logs

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
SHUT_DOWN = "UnknownError: Horovod has been shut down. This was caused by an exception on one of the ranks"


def explained(*lines):
    Path("job.log").write_bytes(
        b"\n".join(line if isinstance(line, bytes) else line.encode() for line in lines)
    )
    return json_data(judgement_object(explain_logs(["job.log"], strict=False)))


def root(report):
    first = report["findings"][0]
    return first["id"], first["ranks"], first["hosts"]


def test_every_signature_has_a_source_and_is_the_one_to_match_its_examples():
    assert len({row.id for row in signatures()}) == len(signatures())
    for row in signatures():
        assert (row.source.startswith("https://"), bool(row.examples)) == (True, True), row.id
        assert set(row.only_with) <= {each.id for each in signatures()}
        for example in row.examples:
            log = LogReader(signatures())
            log.read_text("", f"[1,7]<stderr>:{example}")
            assert [each.signature.id for each in log.sightings] == [row.id], example
            assert "$" not in explained(example)["headline"], example


@pytest.mark.slow
@settings(max_examples=10)
@given(st.data())
def test_the_quick_search_for_words_misses_no_line_that_a_pattern_matches(data):
    for pattern in data.draw(
        st.lists(
            st.sampled_from([each for row in signatures() for each in row.patterns]), min_size=30, max_size=30
        )
    ):
        if "(?!" not in pattern and "(?<" not in pattern.replace("(?P<", "") and r"\b" not in pattern:
            line = data.draw(
                st.from_regex(
                    pattern, fullmatch=True, alphabet=st.characters(min_codepoint=32, max_codepoint=126)
                )
            )
            words = set(words_only(line.encode()).split())
            assert any(needed <= words for needed in required_words(pattern)), (pattern, line)


@pytest.mark.parametrize(
    "line",
    [
        f"[1,3]<stderr>:{OOM}",
        f"[prterun-n2-991@1,3]<stderr>: {OOM}",
        f"Fri Jan  2 03:04:05 2026[3]<stderr>:{OOM}",
        f"  3: {OOM}",
        f"[3] {OOM}".replace(" ", "\N{NO-BREAK SPACE}"),
        f"0: [rank3]: {OOM}",
        f"[1,0]<stdout>:step 41 lo[1,3]<stderr>:{OOM}",
        f"[rank3]: \x1b[1;31m{OOM[:20]}\x1b[0m{OOM[20:]}\r",
        f"[rank3]:  10%|█  | 4/40\r 12%|█▏ | 5/40\r{OOM}",
        b"[rank3]: \xff\xfe\x00\x00" + OOM.encode() + b"\xc3",
        f"[rank3]: {'=' * 50_000}{OOM}",
    ],
    ids=range(11),
)
def test_the_rank_and_line_are_found_under_any_prefix_and_litter(line):
    report = explained("starting", "[rank3]: n2:71:80 [3] NCCL INFO Using network IB", line)
    assert root(report) == ("gpu-out-of-memory", [3], ["n2"])
    assert report["findings"][0]["evidence"].startswith("job.log:3 ")


def test_one_error_on_512_ranks_is_one_finding():
    report = explained(*(f"{rank:3}: {OOM} on GPU {rank % 8}" for rank in range(512)))
    assert (len(report["findings"]), root(report)[1]) == (1, list(range(512)))
    assert report["headline"].startswith("Ranks 0-511: The GPU ran out of memory")


def test_the_victims_may_speak_first_and_last():
    report = explained(f"[1,0]<stderr>:{SHUT_DOWN}", f"[1,5]<stderr>:{OOM}", f"[1,1]<stderr>:{SHUT_DOWN}")
    assert root(report) == ("gpu-out-of-memory", [5], [])
    victim = finding(report, "horovod-shut-down")
    assert (victim["is_consequence"], victim["ranks"], ids(report, "fail")) == (
        True,
        [],
        ["gpu-out-of-memory"],
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["0: RuntimeError: Connection reset by peer", "srun: error: n2: tasks 4-5: Killed"],
            ("killed", [4, 5], ["n2"]),
        ),
        (
            ["srun: error: n2: task 4: Killed", "srun: error: n2: task 4: Out Of Memory"],
            ("host-out-of-memory", [4], ["n2"]),
        ),
        (
            [
                "[1,0]<stderr>:Missing ranks:",
                "[1,0]<stderr>:6: [grad_1, grad_2]",
                "*** JOB 1 ON n1 CANCELLED AT 12:00 DUE TO TIME LIMIT ***",
            ],
            ("horovod-stalled", [6], []),
        ),
        (
            [
                "n3:41:52 [1] NCCL INFO comm 0x1 rank 9 nranks 16 cudaDev 1 - Init COMPLETE",
                "n3:41:60 [1] NCCL WARN Call to ibv_reg_mr failed",
            ],
            ("locked-memory-limit", [9], ["n3"]),
        ),
        (
            [
                "Could not load dynamic library 'libcudnn.so.8'; dlerror: no",
                "Skipping registering GPU devices...",
            ],
            ("tensorflow-lacks-cuda-library", [], []),
        ),
        (
            [
                "[1,1]<stderr>:KeyError: 'label'",
                "[1,0]<stderr>:ncclCommInitRank failed: unhandled system error",
            ],
            ("unknown-error", [1], []),
        ),
    ],
)
def test_the_root_cause_comes_first(lines, expected):
    assert root(explained(*lines)) == expected


def test_an_unknown_error_is_shown_and_leaves_the_question_open():
    frame = '  File "train.py", line 12, in step'
    report = explained(
        "2: Traceback (most recent call last):",
        f"2: {frame}",
        "0: step 3",
        "2:     go()",
        "2: my.ShapeError: 3 is not 4",
        f"0: {SHUT_DOWN}",
    )
    assert (report["verdict"], root(report)) == ("incomplete", ("unknown-error", [2], []))
    assert "does not know: my.ShapeError: 3 is not 4" in report["headline"]
    assert frame.strip() in report["findings"][0]["evidence"]


@pytest.mark.parametrize("ending", [["1: queue.Empty"], ["0: step 4", "1: socket.timeout: timed out"], []])
def test_a_traceback_is_no_pass_whatever_it_ends_in(ending):
    report = explained("1: Traceback (most recent call last):", '1:   File "a.py", line 1', *ending)
    assert (report["verdict"], root(report)) == ("incomplete", ("unknown-error", [1], []))
    assert report["headline"].endswith((ending or ["1: most recent call last):"])[-1][3:])


@pytest.mark.parametrize(("lines", "id"), [([SHUT_DOWN], "cause-not-in-log"), ([], "empty-log")])
def test_a_log_that_tells_too_little_is_no_pass(lines, id):
    report = explained(*lines)
    assert (report["verdict"], root(report)[0]) == ("incomplete", id)


@pytest.mark.parametrize(
    "line",
    [
        "Epoch 1 - mean_squared_error: 0.31 - val_error: 1e-3",
        "Error: 0.25, top-5 error: 12%",
        "train error: 0.31",
        "MeanAbsoluteError: 0.31 - lr: 0.1",
        "0 errors, 0 failed; max error = 3e-7",
        "#SBATCH --error=job.err",
        "+ echo 'CUDA out of memory'",
        '    raise RuntimeError("CUDA out of memory")',
        "n1:7:9 [0] NCCL INFO Bootstrap : Using lo:127.0.0.1<0>",
        "NCCL_ASYNC_ERROR_HANDLING=1 TF_CPP_MIN_LOG_LEVEL=ERROR",
        "UserWarning: this will be an error in a future release",
        "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open "
        "shared object file",
        "loss: 0.41 - infer_time: 2s - nanoseconds: 4",
    ],
)
def test_a_healthy_line_raises_no_alarm(line):
    report = explained(line)
    assert (report["verdict"], ids(report, "warn")) == ("pass", [])


def test_lines_keep_their_numbers_and_stay_whole_across_blocks(monkeypatch):
    monkeypatch.setattr(job_log, "BLOCK_BYTES", 100)
    report = explained(*["naïve step"] * 1000, f"7: {OOM}", *["done"] * 50)
    assert (root(report)[1], report["findings"][0]["evidence"][:13]) == ([7], "job.log:1001 ")


def test_files_in_any_form_and_standard_input_give_the_same():
    text = f"fine\r\n4: {OOM}\r\n"
    Path("a.gz").write_bytes(gzip.compress(text.encode()))
    Path("b.txt").write_bytes(text.encode("utf-16"))
    piped = subprocess.run([NBKIT, "explain", "--format=json"], input=text, capture_output=True, text=True)
    reports = [
        json.loads(piped.stdout),
        nbkit_json("explain", "a.gz"),
        nbkit_json("explain", write("c.out", "fine"), "b.txt"),
    ]
    assert [root(report) for report in reports] == [("gpu-out-of-memory", [4], [])] * 3
    assert piped.returncode == 1


def test_what_cannot_be_read_is_refused():
    assert "No such file" in refusal(nbkit("explain", "absent.log"))
    write("run/run.json", "{}")
    Path("cut.gz").write_bytes(gzip.compress(b"text" * 100)[:-9])
    for name, cause in (("run", "use `nbkit report`"), ("cut.gz", "ended before")):
        with pytest.raises(InputError, match=cause):
            explain_logs([name], strict=False)


def test_a_log_cannot_steer_the_terminal_or_give_away_a_token():
    log = write(
        "job.log", "ValueError: [bold]x \x1b]0;title\x07 at https://me:pa55w0rd@example.org/a $name {0}"
    )
    for shown in (nbkit("explain", log).stdout, nbkit("explain", log, "--format=json").stdout):
        assert ("[bold]x" in shown, "$name {0}" in shown, "\x1b" in shown, "pa55w0rd" in shown) == (
            True,
            True,
            False,
            False,
        )


def test_a_sites_own_signatures_come_first(monkeypatch):
    site = """
        signatures:
          - {id: scratch-purged, patterns: ['No such file.*(?P<path>/scratch/\\w+)'], components: [disk],
             message: $path has been purged., fix: Copy it again., source: our wiki}
    """
    monkeypatch.setenv("NBKIT_KNOWLEDGE", str(write("site.yml", site).absolute()))
    report = explained("FileNotFoundError: [Errno 2] No such file or directory: '/scratch/data'")
    assert report["headline"] == "/scratch/data has been purged."


@pytest.mark.parametrize(("pattern", "cause"), [("(", "bad pattern"), (r"\\d+", "whole word")])
def test_a_bad_signature_is_refused(monkeypatch, tmp_path, pattern, cause):
    site = write(
        tmp_path / "site.yml",
        f'signatures: [{{id: a, patterns: ["{pattern}"], message: b, fix: c, source: d}}]',
    )
    monkeypatch.setenv("NBKIT_KNOWLEDGE", str(site))
    with pytest.raises(InputError, match=cause):
        explained("text")
