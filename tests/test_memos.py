"""Results that are kept in the cache."""

import pytest
from helpers import nbkit, nbkit_json, refusal, write

from nbkit.store.memos import remembered
from nbkit.store.places import cache_folder


def test_work_is_done_once_for_each_key_and_again_if_its_result_is_damaged():
    results = iter(range(10))

    def ask(key):
        return remembered(key, int, lambda: next(results))

    assert [ask(b"a"), ask(b"a"), ask(b"b")] == [0, 0, 1]
    for memo in cache_folder().glob("digests/*"):
        memo.write_bytes(b"\xff{")
    assert [ask(b"a"), ask(b"a")] == [2, 2]


@pytest.mark.slow
def test_a_check_is_the_same_with_remembered_tables_and_without_a_cache():
    check = ("check", write("requirements.txt", "torch==1.13.1\n"), "--gpu-model=H100")
    first = nbkit_json(*check)
    assert first["verdict"] == "fail"
    assert any(cache_folder().glob("digests/*"))
    assert nbkit_json(*check) == first
    for unusable in ("requirements.txt/cache", "~no-such-user/cache"):
        assert nbkit_json(*check, NBKIT_CACHE=unusable) == first
    assert "set NBKIT_CACHE" in refusal(nbkit("create", "horovod-cpu", NBKIT_CACHE="~no-such-user/cache"))
