"""Reads a job's logs, and says why it failed."""

import gzip
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

from tqdm import tqdm

from nbkit.knowledge.tables import signatures
from nbkit.model.assessment import Judgement
from nbkit.model.errors import InputError
from nbkit.readers.job_log import LogReader
from nbkit.rules.diagnosis import judge_log


def explain_logs(names: Sequence[str], strict: bool) -> Judgement:
    """`-` is standard input."""
    log = LogReader(signatures())
    with tqdm(desc="Reading", unit="B", unit_scale=True, delay=2, mininterval=1, leave=False) as progress:
        for name in dict.fromkeys(names):
            try:
                with _opened(name) as stream:
                    log.read("(input)" if name == "-" else name, stream, progress.update)
            except (OSError, EOFError, zlib.error) as error:
                hint = "; for a run folder, use `nbkit report`" if Path(name, "run.json").is_file() else ""
                raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}{hint}") from None
    return judge_log(log, strict)


def _opened(name: str) -> IO[bytes]:
    if name != "-":
        return cast(IO[bytes], gzip.open(name)) if name.endswith(".gz") else Path(name).open("rb")
    if not sys.stdin or sys.stdin.isatty():
        raise InputError("give a log file, or pipe a log in: nbkit explain slurm-1234.out")
    return sys.stdin.buffer
