"""The digest of every file in a cached environment, by which a later edit shows."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
from tqdm import tqdm

from nbkit.model.inventory import Edits
from nbkit.store.checksums import file_sha256

_SEAL = "nbkit-files.msgpack"
_UNWATCHED = {
    _SEAL.encode(),
    b"nbkit.json",
    b"var",
    b"conda-meta/history",
}  # using an environment writes to these
_READERS = 4


def seal_files(prefix: Path) -> None:
    names = list(_files(prefix))
    (prefix / _SEAL).write_bytes(msgspec.msgpack.encode(_digests(prefix, names)))


def edits_of(prefix: Path) -> Edits | None:
    """None if it has no seal. Only files that were touched since it was last found whole are read."""
    seal = prefix / _SEAL
    try:
        sealed = msgspec.msgpack.decode(seal.read_bytes(), type=dict[bytes, str])
    except (OSError, msgspec.DecodeError):
        return None
    # Unlike the date of writing, ctime cannot be set back. It also moves when a sibling links to the file.
    whole_at, present = seal.stat().st_mtime_ns, _files(prefix)
    touched = [name for name, ctime in present.items() if ctime >= whole_at and name in sealed]
    changed = {name for name, digest in _digests(prefix, touched).items() if digest != sealed[name]}
    groups = (present.keys() - sealed.keys(), sealed.keys() - present.keys(), changed)
    edits = Edits(*(tuple(name.decode(errors="replace") for name in sorted(group)) for group in groups))
    if touched and not edits:
        with suppress(OSError):  # a shared cache is read-only
            os.utime(seal, ns=(max(present.values()),) * 2)  # no later: an edit may fall in the same tick
    return edits


def _files(prefix: Path) -> dict[bytes, int]:
    """Each file's path in the prefix, and when it was last touched."""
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
            return (
                ascii(path.readlink()) if path.is_symlink() else file_sha256(path) if path.is_file() else ""
            )
        return "unreadable"

    with ThreadPoolExecutor(_READERS) as pool:
        digests = tqdm(pool.map(digest, names), "Checking files", len(names), leave=False, delay=2)
        return dict(zip(names, digests, strict=True))
