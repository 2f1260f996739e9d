"""File helpers: atomic writes, logs with secrets masked, SHA-256 digests and JSON decoding."""

import errno
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from nbkit.store.secrets import Redactor

T = TypeVar("T")


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def write_atomically(path: Path, text: str) -> None:
    write_bytes_atomically(path, text.encode(errors="replace"))


def write_bytes_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Write a file so that no reader sees it half written.

    A symlink at `path` is replaced, not followed. The umask applies to `mode`.
    """
    draft = path.with_name(f".{path.name[:200]}.{os.urandom(8).hex()}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def log_to(path: Path) -> Iterator[Callable[[str], None]]:
    """Yield a function that appends one line to a log, with secrets masked."""
    redactor = Redactor()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", errors="replace") as log:
        yield lambda line: print(redactor.text(line), file=log, flush=True)


def file_sha256(path: Path, on_progress: Callable[[int], object] = lambda size: None) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
            on_progress(len(chunk))
    return digest.hexdigest()


def code_sha256(folder: Path) -> str:
    """A digest of the names and contents of the Python files in a folder."""
    files = sorted(folder.rglob("*.py"))
    listing = "".join(f"{file_sha256(path)}  {path.relative_to(folder).as_posix()}\n" for path in files)
    return hashlib.sha256(listing.encode()).hexdigest()


def decode_json(data: bytes | str, kind: type[T]) -> T | None:
    """Decode JSON as `kind`. Return None if it is invalid or does not match that type."""
    try:
        return msgspec.json.decode(data, type=kind)
    except (UnicodeError, RecursionError, msgspec.DecodeError):
        return None
