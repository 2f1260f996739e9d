"""SHA-256 of files and folders."""

import hashlib
from collections.abc import Callable
from pathlib import Path


def file_sha256(path: Path, on_progress: Callable[[int], object] = lambda size: None) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
            on_progress(len(chunk))
    return digest.hexdigest()


def code_sha256(folder: Path) -> str:
    """Of the names and contents of its Python files."""
    files = sorted(folder.rglob("*.py"))
    listing = "".join(f"{file_sha256(path)}  {path.relative_to(folder).as_posix()}\n" for path in files)
    return hashlib.sha256(listing.encode()).hexdigest()
