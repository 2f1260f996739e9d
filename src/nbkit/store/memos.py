"""Keeps the results of slow work in the cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from nbkit.model.errors import InputError
from nbkit.payload.journal import read
from nbkit.store.files import decode_json, write_bytes_atomically
from nbkit.store.places import cache_folder

T = TypeVar("T")


def remembered(key: bytes, kind: type[T], work: Callable[[], T]) -> T:
    """Return what `work` gave for this key before, or else do it. The key must cover all that it reads."""
    try:
        memo = cache_folder() / "digests" / hashlib.sha256(key).hexdigest()
    except InputError:  # commands that install nothing must work without a cache
        return work()
    if (result := decode_json(read(memo), kind)) is None:
        result = work()
        with suppress(OSError):  # the cache may be read-only or full
            memo.parent.mkdir(parents=True, exist_ok=True)
            write_bytes_atomically(memo, msgspec.json.encode(result))
    return result
