"""Notes the values of the work's parameters, including the defaults that nobody typed."""

import argparse
import functools
import json
import math
import os
from typing import Any, Callable, Mapping

from ..journal import Facts
from ..secrets import is_secret_pair, is_worth_masking
from .secret_search import holds_secret

_MAX_LENGTH = 1000
_SET_BY_LAUNCHERS = ("local_rank", "rank", "node_rank")


def watch_argparse(on_parsed: Callable[[Facts], None]) -> None:
    parse = argparse.ArgumentParser.parse_known_args

    @functools.wraps(parse)
    def parse_known_args(*arguments: Any, **options: Any) -> Any:
        parsed = parse(*arguments, **options)
        on_parsed(getattr(parsed[0], "__dict__", {}))
        return parsed

    setattr(argparse.ArgumentParser, "parse_known_args", parse_known_args)  # noqa: B010


def plain_parameters(values: Mapping[str, object]) -> Facts:
    """Return the values that JSON can hold, and that are neither long nor secret."""
    parameters = {}
    for name, value in values.items():
        plain = os.fspath(value) if isinstance(value, os.PathLike) else value
        if _is_plain(plain) and name not in _SET_BY_LAUNCHERS and not _must_be_left_out(name, plain):
            parameters[name] = plain
    return parameters


def _is_plain(value: Any, depth: int = 3) -> bool:
    if type(value) is dict:
        return all(type(key) is str for key in value) and _is_plain(list(value.values()), depth)
    if type(value) in (list, tuple):
        return depth > 0 and len(value) < _MAX_LENGTH and all(_is_plain(each, depth - 1) for each in value)
    return math.isfinite(value) if type(value) is float else value is None or type(value) in (bool, int, str)


def _must_be_left_out(name: str, value: object) -> bool:
    if isinstance(value, str) and (is_secret_pair(name, value) or is_worth_masking(name, value)):
        return True
    text = json.dumps({name: value})
    return len(text) > _MAX_LENGTH or holds_secret(text)
