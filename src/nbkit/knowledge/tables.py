"""Loads the bundled tables, under a site's own rows."""

import os
import re
from functools import cache, reduce
from pathlib import Path

import msgspec
from msgspec.structs import replace

from nbkit.knowledge.rows import Tables
from nbkit.knowledge.signature import Signature
from nbkit.model.errors import InputError
from nbkit.store.settings import settings


def tables() -> Tables:
    return _merged(_site_files(), ".")


def signatures() -> tuple[Signature, ...]:
    """Of those that match a line, the first counts. They are loaded apart, since `check` needs none."""
    return _merged(_site_files(), "signatures").signatures


def _site_files() -> tuple[str, ...]:
    """As in $PATH, the earlier one wins."""
    named = filter(None, os.environ.get("NBKIT_KNOWLEDGE", "").split(os.pathsep))
    return (*named, *_in_settings(os.getcwd()))  # noqa: PTH109


@cache
def _in_settings(folder: str) -> tuple[str, ...]:
    """Once for each current folder: the rules ask for the tables thousands of times."""
    return settings().knowledge


@cache
def _merged(site_files: tuple[str, ...], folder: str) -> Tables:
    site = map(Path, site_files)
    return reduce(_over, map(_load, [*site, *sorted((Path(__file__).parent / folder).glob("*.yml"))]))


def _load(path: Path) -> Tables:
    try:
        return msgspec.yaml.decode(path.read_bytes(), type=Tables | None) or Tables()
    except OSError as error:
        raise InputError(f"{path}, named in NBKIT_KNOWLEDGE or nbkit.toml: {error.strerror}") from None
    except msgspec.DecodeError as error:
        hint = "; put versions in quotes" if re.search("`str.*got `(float|int)", str(error)) else ""
        raise InputError(f"{path}: {' '.join(str(error).split())}{hint}") from None


def _over(upper: Tables, lower: Tables) -> Tables:
    merged = {}
    for name in Tables.__struct_fields__:
        if isinstance(rows := getattr(upper, name), tuple):
            taken = {row.key for row in rows}
            merged[name] = (*rows, *(row for row in getattr(lower, name) if row.key not in taken))
    return replace(lower, suggestions=lower.suggestions | upper.suggestions, **merged)
