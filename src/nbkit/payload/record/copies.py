"""Hashes a file of the user's work, and copies it to the run folder unless it is large or private."""

import codecs
import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Optional, Tuple

from ..journal import Facts, read
from .project import Project
from .secret_search import holds_secret

MAX_COPY_BYTES = {"code": 10**8, "input": 10**7, "result": 10**8}
GUESSABLE_BYTES = 200  # the digest of a secret file below this size would help to guess it

_PRIVATE_NAME = re.compile(
    r"(^|/)(\.(ssh|aws|azure|gnupg|kube|docker|secrets?)/.*"
    r"|\.env(rc|[._-].*)?|[^/]*\.env|[._]netrc|\.pgpass|\.pypirc|\.npmrc|\.git-credentials|\.s3cfg|\.boto"
    r"|id_(rsa|dsa|ecdsa|ed25519)|kaggle\.json|[^/]*\.(pem|key|p12|pfx|jks|keytab|secret|token)"
    r"|([^/]*[._-])?(secrets?|credentials?|passwords?|token|api[_-]?keys?)(\.(txt|json|ya?ml|toml|ini|cfg|py))?)$",
    re.IGNORECASE,
)
_BLOCK = 1 << 20


def has_private_name(path: str) -> bool:
    return bool(_PRIVATE_NAME.search(path))


def copy_name(name: str, role: str) -> str:
    """Return the path of a file's copy in the run folder."""
    folder = "results" if role == "result" else "files"
    return f"work/{folder}/{'_root' if name.startswith('/') else ''}{name}"


def record_file(
    project: Project,
    path: str,
    role: str,
    withheld: Optional[str] = None,
    deadline: float = float("inf"),
    name: str = "",
) -> Facts:
    """Return the facts of a `WorkFile`. `withheld` is the caller's reason not to copy it, if it has one."""
    name, status = name or project.name_of(path), os.stat(path)
    facts: Facts = {"path": name, "role": role, "sha256": "", "size": status.st_size}
    if has_private_name(name) or has_private_name(os.path.basename(os.path.realpath(path))):
        return dict(facts, withheld="private")
    if role == "input" and is_hidden_from_others(status.st_mode):
        withheld = "private"
    elif status.st_size > MAX_COPY_BYTES[role]:
        withheld = "large"
    if withheld and status.st_size >= GUESSABLE_BYTES:
        return dict(facts, sha256=_sha256(path, deadline), withheld=withheld)
    content = Path(path).read_bytes()
    if withheld != "private" and holds_secret(*searchable(name, content)):
        withheld = "secret"
    if withheld in ("private", "secret") and len(content) < GUESSABLE_BYTES:
        return dict(facts, withheld=withheld)
    facts.update(sha256=hashlib.sha256(content).hexdigest(), size=len(content))
    if withheld:
        return dict(facts, withheld=withheld)
    write_copy(Path(project.run, copy_name(name, role)), content, status.st_mode)
    return dict(facts, copy=copy_name(name, role))


def searchable(name: str, content: bytes) -> Tuple[str, bool]:
    """Return the text in which to look for secrets, and whether it is Python code."""
    text = text_of(content)
    if name.endswith(".ipynb"):  # its code is inside JSON strings
        text = text.replace('\\"', '"').replace('\\n"', "")
    return text, name.endswith((".py", ".ipynb"))


def text_of(content: bytes) -> str:
    """Decode a file. Of a binary file, return only the runs of text: random bytes can match anything."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_utf16 and b"\0" in content:
        return b"\n".join([b"", *re.findall(rb"[ -~]{16,}", content), b"."]).decode()
    return content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="ignore")


def write_copy(copy: Path, content: bytes, mode: int) -> None:
    """Write a copy that is no more open to others than the original. Several ranks may do so at once."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    draft = copy.with_name(f".{os.urandom(8).hex()}")
    try:
        with open(os.open(str(draft), os.O_WRONLY | os.O_CREAT, mode & 0o777 | 0o600), "wb") as file:
            file.write(content)
        draft.replace(copy)
    finally:
        with suppress(FileNotFoundError):
            draft.unlink()


def is_hidden_from_others(mode: int) -> bool:
    """Whether the owner closed this file to others, although their other files are open."""
    umask = re.search(r"Umask:\s*(\d+)", read(Path("/proc/self/status")))
    return not mode & 0o044 and not (umask and int(umask.group(1), 8) & 0o044 == 0o044)


def _sha256(path: str, deadline: float) -> str:
    """Return the file's digest, or an empty string if the deadline passes first."""
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(_BLOCK), b""):
            if time.monotonic() > deadline:
                return ""
            digest.update(block)
    return digest.hexdigest()
