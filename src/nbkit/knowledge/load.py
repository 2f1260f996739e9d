"""Loads the bundled tables and merges in a site's own rows, which take precedence."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from nbkit.knowledge.lookup import Knowledge
from nbkit.knowledge.rows import BadSignature, Signature, Tables, Wheel
from nbkit.knowledge.yaml_size import TooLarge, checked_size
from nbkit.model.errors import InputError
from nbkit.store.memos import remembered
from nbkit.store.settings import settings
from nbkit.system.text import decoded

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # keeps numbers as text, so 3.10 is not 3.1


def load_knowledge() -> Knowledge:
    return _knowledge(os.environ.get("NBKIT_KNOWLEDGE", ""), Path.cwd())


@cache
def _knowledge(named: str, cwd: Path) -> Knowledge:
    """`cwd` is only a key for the cache: a project's settings depend on the current folder."""
    site = [Path(each).absolute() for each in (*named.split(os.pathsep), *settings().knowledge) if each]
    return Knowledge(
        _merged(map(load_site_tables, site), "*.yml"),
        lambda: _merged(map(load_signatures, site), "signatures/*.yml"),
        msgspec.json.Decoder(Wheel).decode_lines(Path(__file__).with_name("wheels.jsonl").read_bytes()),
        msgspec.json.decode(Path(__file__).with_name("framework_users.json").read_bytes()),
    )


def _merged(site: Iterable[Tables], bundled: str) -> Tables:
    """Merge the site's tables with the bundled ones. The earlier file wins, as in $PATH."""
    return reduce(_overlay, [*site, *_bundled(bundled)])


@cache
def _bundled(glob: str) -> list[Tables]:
    return [_converted(path, _parsed_once(path)) for path in sorted(Path(__file__).parent.glob(glob))]


def _parsed_once(path: Path) -> dict[str, Any]:
    """Keep a parsed table in the cache as JSON, which is read many times as fast as YAML."""
    return remembered(path.read_bytes(), dict[str, Any], lambda: _parsed(path))


def load_site_tables(path: Path) -> Tables:
    """Load a site's tables and check their patterns. That is slow, so a test checks the bundled ones."""
    known = _converted(path, {key: rows for key, rows in _site_yaml(path).items() if key != "signatures"})
    try:
        packages = [*known.names, *(row for each in known.components for row in each.patterns)]
        for pattern in (
            row.pattern for rows in (known.gpus, known.ratings, known.channels, packages) for row in rows
        ):
            re.compile(pattern)
    except re.error as error:
        raise InputError(f"{path}: bad pattern: {error}") from None
    return known


def load_signatures(path: Path) -> Tables:
    """Load a site's signatures. Invalid rows are recorded and skipped, so that the others still work."""
    rows = _site_yaml(path).get("signatures") or []
    good, bad = [], []
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        try:
            signature = msgspec.convert(row, Signature, strict=False)
            for pattern in (*signature.patterns, signature.below, signature.within):
                re.compile(pattern, re.ASCII)
            good.append(signature)
        except (msgspec.ValidationError, re.error, ValueError, OverflowError) as error:
            bad.append(BadSignature(f"{path}, signature {number}: {error}"))
    return Tables(signatures=tuple(good), bad_signatures=tuple(bad))


def _site_yaml(path: Path) -> dict[str, Any]:
    with _reading(path):
        list(checked_size(yaml.parse(decoded(path.read_bytes()), _LOADER)))
        return msgspec.convert(_parsed(path), dict[str, Any])


def _parsed(path: Path) -> Any:
    return yaml.load(decoded(path.read_bytes()), _LOADER) or {}


def _converted(path: Path, facts: object) -> Tables:
    with _reading(path):
        return msgspec.convert(facts, Tables, strict=False)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}, named in NBKIT_KNOWLEDGE or nbkit.toml: {error.strerror}") from None
    except (yaml.YAMLError, msgspec.ValidationError, TooLarge) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def _overlay(upper: Tables, lower: Tables) -> Tables:
    merged = {}
    for name in Tables.__struct_fields__:
        if isinstance(rows := getattr(upper, name), tuple):
            taken = {row.key for row in rows}
            merged[name] = (*rows, *(row for row in getattr(lower, name) if row.key not in taken))
    return replace(lower, suggestions=lower.suggestions | upper.suggestions, **merged)
