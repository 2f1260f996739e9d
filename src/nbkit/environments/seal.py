"""Records a digest of every file in a cached environment, to detect later edits."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from stat import S_ISLNK, S_ISREG

import msgspec
from tqdm import tqdm

from nbkit.model.inventory import Edits
from nbkit.payload.journal import read
from nbkit.store.files import file_sha256, write_atomically

RECEIPT = "nbkit.json"
_SEAL = "nbkit-files.msgpack"
_CHECKED = "var/nbkit-checked"  # holds the newest ctime from the last check that found no edits
# Normal use of an environment writes to var and conda-meta/history.
_UNWATCHED = {_SEAL.encode(), RECEIPT.encode(), b"var", b"conda-meta/history"}
_READER_THREADS = 4
_BATCH = 100  # files for one task; most are so small that a task each would cost more than reading them


def seal_files(prefix: Path) -> None:
    present = _files(prefix)
    (prefix / _SEAL).write_bytes(msgspec.msgpack.encode(_digests(prefix, list(present))))
    _record_clean_check(prefix, present)


def edits_of(prefix: Path) -> Edits | None:
    """The files that were added, removed or changed since the install. None if nbkit did not install it.

    Only files that were touched since the last clean check are read.
    """
    try:
        sealed = msgspec.msgpack.decode((prefix / _SEAL).read_bytes(), type=dict[bytes, str])
    except (OSError, msgspec.DecodeError):
        is_ours = os.path.lexists(prefix / _SEAL) or os.path.lexists(prefix / RECEIPT)
        return Edits(changed=(_SEAL,)) if is_ours else None
    # Unlike mtime, ctime cannot be set back. It also changes when another environment hard-links the file.
    recorded, present = read(prefix / _CHECKED), _files(prefix)
    clean_at = int(recorded) if re.fullmatch("[0-9]{1,19}", recorded) else 0
    touched = [name for name, ctime in present.items() if ctime >= clean_at and name in sealed]
    changed = {name for name, digest in _digests(prefix, touched).items() if digest != sealed[name]}
    groups = (present.keys() - sealed.keys(), sealed.keys() - present.keys(), changed)
    edits = Edits(*(tuple(name.decode(errors="replace") for name in sorted(group)) for group in groups))
    if not edits and max(present.values(), default=0) > clean_at:
        _record_clean_check(prefix, present)
    return edits


def _record_clean_check(prefix: Path, present: dict[bytes, int]) -> None:
    """Record the newest file's ctime. Any later time could hide an edit made in the same clock tick."""
    with suppress(OSError):  # a shared cache is read-only
        (prefix / _CHECKED).parent.mkdir(exist_ok=True)
        write_atomically(prefix / _CHECKED, str(max(present.values(), default=0)))


def _files(prefix: Path) -> dict[bytes, int]:
    """Map each file's path, relative to the prefix, to its ctime."""
    root, files = os.fsencode(prefix) + b"/", {}
    folders = [root]
    while folders:
        for entry in list(os.scandir(folders.pop())):
            name = entry.path[len(root) :]
            if name in _UNWATCHED or name.endswith(b"/__pycache__"):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                files[name] = entry.stat(follow_symlinks=False).st_ctime_ns
    return files


def _digests(prefix: Path, names: Sequence[bytes]) -> dict[bytes, str]:
    def digest(name: bytes) -> str:
        path = prefix / os.fsdecode(name)
        with suppress(OSError):
            mode = path.lstat().st_mode
            return ascii(path.readlink()) if S_ISLNK(mode) else file_sha256(path) if S_ISREG(mode) else ""
        return "unreadable"

    batches = (names[start : start + _BATCH] for start in range(0, len(names), _BATCH))
    with ThreadPoolExecutor(_READER_THREADS) as pool:
        each = chain.from_iterable(pool.map(lambda batch: list(map(digest, batch)), batches))
        digests = tqdm(each, "Checking files", len(names), leave=False, delay=2)
        return dict(zip(names, digests, strict=True))
