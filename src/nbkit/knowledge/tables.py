"""Loads the bundled tables, under a site's own rows."""

import os
import re
from functools import cache, reduce
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from nbkit.knowledge.rows import Tables
from nbkit.knowledge.signature import Signature
from nbkit.model.errors import InputError
from nbkit.store.settings import settings


def tables() -> Tables:
    return _merged(os.environ.get("NBKIT_KNOWLEDGE", ""), os.getcwd(), ".")  # noqa: PTH109


def signatures() -> tuple[Signature, ...]:
    """Of those that match a line, the first counts. They are loaded apart, since `check` needs none."""
    return _merged(os.environ.get("NBKIT_KNOWLEDGE", ""), os.getcwd(), "signatures").signatures  # noqa: PTH109


@cache
def _merged(named: str, cwd: str, folder: str) -> Tables:
    """The earlier file wins, as in $PATH. The settings depend on `cwd`, and are too slow to ask each time."""
    site = map(Path, filter(None, (*named.split(os.pathsep), *settings().knowledge)))
    bundled = sorted((Path(__file__).parent / folder).glob("*.yml"))
    return reduce(_over, [*map(load_checked, site), *map(_load, bundled)])


def load_checked(path: Path) -> Tables:
    """Compiling every pattern takes longer than a check does, so the bundled ones are left to a test."""
    known = _load(path)
    try:
        for rows in (known.gpus, known.channels, known.names):
            for row in rows:
                re.compile(row.pattern)
    except re.error as error:
        raise InputError(f"{path}: bad pattern: {error}") from None
    return known


def _load(path: Path) -> Tables:
    """YAML makes no numbers here, so 3.10 stays 3.10."""
    try:
        facts = yaml.load(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return msgspec.convert(facts or {}, Tables, strict=False)
    except OSError as error:
        raise InputError(f"{path}, named in NBKIT_KNOWLEDGE or nbkit.toml: {error.strerror}") from None
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def _over(upper: Tables, lower: Tables) -> Tables:
    merged = {}
    for name in Tables.__struct_fields__:
        if isinstance(rows := getattr(upper, name), tuple):
            taken = {row.key for row in rows}
            merged[name] = (*rows, *(row for row in getattr(lower, name) if row.key not in taken))
    return replace(lower, suggestions=lower.suggestions | upper.suggestions, **merged)
