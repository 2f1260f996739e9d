"""Reads an environment's binaries. For one that nbkit installed, it remembers what it read."""

import os
import platform
from contextlib import suppress
from pathlib import Path

from nbkit.environments.seal import RECEIPT
from nbkit.model.evidence import PackageBinaries
from nbkit.readers import binaries
from nbkit.readers.binaries.links import read_binaries
from nbkit.readers.stacks.contents import Contents
from nbkit.store.files import code_sha256
from nbkit.store.memos import remembered


def binaries_of(prefix: Path, contents: Contents | None = None) -> tuple[PackageBinaries, ...]:
    contents = contents or Contents(prefix)
    if not os.path.isfile(prefix / RECEIPT):
        return read_binaries(contents)
    return remembered(_fingerprint(contents), tuple[PackageBinaries, ...], lambda: read_binaries(contents))


def _fingerprint(contents: Contents) -> bytes:
    """All that the result depends on: the files, the system's libraries and the reader."""
    parts: list[object] = [
        platform.node(),
        os.environ.get("LD_LIBRARY_PATH"),
        code_sha256(Path(binaries.__file__).parent),
    ]
    for path in ("/etc/ld.so.cache", *contents.libraries):
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            parts.append((path, status.st_size, status.st_mtime_ns))
    return ascii(parts).encode()
