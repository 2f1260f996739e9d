"""Records the git commit of the user's project, and its uncommitted changes."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from nbkit.model.own_work import Copy
from nbkit.model.work import Checkout
from nbkit.payload.record.copies import has_private_name, is_hidden_from_others
from nbkit.payload.record.secret_search import holds_secret
from nbkit.store.run_folder import RunFolder
from nbkit.store.secrets import Redactor

CHANGES = "work/changes.patch"
MAX_CHANGE_BYTES = 1_000_000  # for one file
MAX_CHANGED_FILES = 200
_TIMEOUT_SECONDS = 20
_UNKNOWN = "# git failed or took too long, so it is not known whether files have changed.\n"
_DIFF = (
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)


def record_checkout(project: str, folder: RunFolder) -> Checkout | None:
    """Return None unless git tracks a file in `project`. Changes outside that folder are left out."""
    if not shutil.which("git") or not _git(project, "ls-tree", "HEAD", "."):
        return None
    commit = (_git(project, "rev-parse", "HEAD") or "").strip()
    names = _git(project, *_DIFF, "--relative", "--name-only", "-z", "HEAD")
    if patch := _UNKNOWN if names is None else "".join(_changes(project, names.split("\0")[:-1])):
        folder.keep_copy(CHANGES, Copy(patch.encode(errors="surrogateescape")))
    return Checkout(commit, CHANGES if patch else None)


def _changes(project: str, names: list[str]) -> Iterator[str]:
    """Yield the change to each file, or a comment that says why it is left out. `git apply` skips those."""
    redactor = Redactor()
    for name in names[:MAX_CHANGED_FILES]:
        path = Path(project, name)
        status = path.stat() if os.path.isfile(path) else None
        if has_private_name(name) or (status and is_hidden_from_others(status.st_mode)):
            yield _left_out(name, "it is private")
            continue
        is_small = not status or status.st_size <= MAX_CHANGE_BYTES
        change = _git(project, *_DIFF, "HEAD", "--", name) if is_small else None
        if change is None or len(change) > MAX_CHANGE_BYTES:
            yield _left_out(name, "it is too large")
        elif redactor.text(change) != change or _shows_secret(change, is_python=name.endswith(".py")):
            yield _left_out(name, "its change shows something that looks like a secret")
        else:
            yield change
    if len(names) > MAX_CHANGED_FILES:
        yield f"# {len(names) - MAX_CHANGED_FILES:,} more files have changed.\n"


def _shows_secret(change: str, is_python: bool) -> bool:
    lines = change.partition("\n@@")[2].splitlines()[1:]
    sides = ("\n".join(line[1:] for line in lines if re.match(f"[ {sign}]", line)) for sign in "+-")
    return any(holds_secret(side, is_python) for side in sides)


def _left_out(name: str, reason: str) -> str:
    return f"# {name!r} has changed, but is left out: {reason}.\n"


def _git(project: str, *arguments: str) -> str | None:
    """Return what git prints, byte for byte, or None if it fails. It does not write to the repository."""
    command = [
        "git",
        "--no-optional-locks",
        "--literal-pathspecs",
        "-c",
        "core.fsmonitor=false",
        "-C",
        project,
    ]
    try:
        done = subprocess.run(
            [*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="surrogateescape")
