"""Finds the metrics and results that the work wrote, and tells them from those of an earlier run."""

import glob
import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Dict, Iterator, List, Set

from ..journal import Facts
from ..secrets import masked
from .copies import has_private_name, text_of, write_copy
from .project import Project, is_below, signature
from .secret_search import holds_secret

METRICS = "work/metrics"
MAX_METRICS_BYTES = 50 * 10**6


def files_at(project: Project, pattern: str) -> Iterator[str]:
    """Yield the files that a path, a folder or a pattern with wildcards stands for."""
    exact, base = project.locate(pattern), project.locate(".")
    # The project's own name may hold characters that glob gives a meaning.
    wildcards = glob.escape(base) + exact[len(base) :] if is_below(exact, [base]) else exact
    for path in [exact] if os.path.exists(exact) else sorted(glob.glob(wildcards, recursive=True)):
        if project.is_run_file(path):
            continue
        if os.path.isfile(path):
            yield path
        for parent, folders, names in os.walk(path):
            folders[:] = sorted(each for each in folders if not is_skipped(os.path.join(parent, each)))
            yield from filter(os.path.isfile, (os.path.join(parent, name) for name in sorted(names)))


def is_skipped(folder: str) -> bool:
    """Whether this is a run folder, an environment or a cache."""
    marks = (".report-stamp", ".reserve", "pyvenv.cfg", "conda-meta")
    is_marked = any(os.path.exists(f"{folder}/{mark}") for mark in marks)
    return is_marked or os.path.basename(folder) in (".git", "__pycache__")


class Outputs:
    """Create this before the work starts."""

    def __init__(self, project: Project) -> None:
        self._project, self._metrics = project, project.orders["metrics"]
        patterns = filter(None, [self._metrics, *project.orders["results"]])
        self._before = {path: signature(path) for each in patterns for path in files_at(project, each)}
        self._old_metrics: Dict[str, bytes] = {}
        for path in files_at(project, self._metrics) if self._metrics else ():
            with suppress(OSError):
                if os.path.getsize(path) <= MAX_METRICS_BYTES:
                    self._old_metrics[path] = hashlib.sha256(Path(path).read_bytes()).digest()

    def written(self, pattern: str) -> List[str]:
        return [
            path for path in files_at(self._project, pattern) if signature(path) != self._before.get(path)
        ]

    def keep_metrics(self, replaced: Set[str]) -> Facts:
        """Copy what the work added to its metrics file. `replaced` are the files that it wrote anew."""
        if not self._metrics:
            return {}
        written = self.written(self._metrics)
        if not written:
            is_stale = any(files_at(self._project, self._metrics))
            return {
                "metrics_error": "was there before, and the work did not write to it"
                if is_stale
                else "was not written"
            }
        path = max(written, key=lambda each: os.stat(each).st_mtime_ns)
        if os.path.getsize(path) > MAX_METRICS_BYTES:
            return {"metrics_error": f"is larger than the limit of {MAX_METRICS_BYTES // 10**6} MB"}
        if has_private_name(path):
            return {"metrics_error": "has the name of a private file"}
        content = Path(path).read_bytes()
        text = masked(text_of(content if path in replaced else self._without_old_rows(path, content)))
        if holds_secret(text):
            return {"metrics_error": "holds something that looks like a secret"}
        write_copy(Path(self._project.run, METRICS), text.encode(), 0o666)
        return {}

    def _without_old_rows(self, path: str, content: bytes) -> bytes:
        before = self._before.get(path)
        old = content[: before["size"]] if before else b""
        if len(old) == len(content) or hashlib.sha256(old).digest() != self._old_metrics.get(path):
            return content
        header, new = b"".join(old.splitlines(keepends=True)[:1]), content[len(old) :]
        is_json = text_of(header).lstrip().startswith(("{", "["))
        return new if is_json or new.startswith(header) else header + new
