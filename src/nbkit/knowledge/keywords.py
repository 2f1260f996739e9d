"""The words that a line must hold in order to match a pattern. Looking for those is far faster."""

import re
from collections.abc import Iterator
from functools import cache

_LETTERS = re.sub(rb"[^a-z\n]", b" ", bytes(range(256)).lower())
_ANYTHING = "\0"  # stands for what may be letters
_REPEAT = r"(?:[*+]|\{[\d,]*\})\??"
_INNERMOST_GROUP = re.compile(rf"\((\?<?[=!]|\?P<\w+>|\?\w*:)?([^()]*)\)(\?|{_REPEAT})?")


def words_only(text: bytes) -> bytes:
    """Lower-case words and line ends. `ValueError` becomes two words, so that `error` finds it."""
    return text.translate(_LETTERS).replace(b"error", b" error ").replace(b"exception", b" exception ")


@cache
def required_words(pattern: str) -> frozenset[frozenset[bytes]]:
    """A set for each way through the pattern."""
    plain = re.sub(
        r"(\\[bsdW\W])|\\.|\[\^?\]?(?:\\.|[^\]])*\]|\.",
        lambda found: " " if found[1] else _ANYTHING,
        pattern.removeprefix("(?i)"),
    )
    plain = re.sub(rf"[^)]{_REPEAT}", lambda found: " " if found[0] == " +" else _ANYTHING, plain)
    plain = re.sub(r"([^()])\?", r"(\1)?", plain)
    return frozenset(map(_whole_words, _ways(f"({plain})")))


def _ways(text: str) -> Iterator[str]:
    group = _INNERMOST_GROUP.search(text)
    if not group:
        yield text
        return
    kind, choices, quantifier = group[1] or "", group[2].split("|"), group[3]
    if kind.endswith(("=", "!")):  # it only looks ahead or behind
        choices = [""]
    elif quantifier:
        choices = [*choices, ""] if quantifier == "?" else [_ANYTHING]
    for choice in choices:
        yield from _ways(text[: group.start()] + choice + text[group.end() :])


def _whole_words(text: str) -> frozenset[bytes]:
    """Those at the ends only if need be, since a line may go on from them without a space."""
    text = re.sub("error|exception", r" \g<0> ", text.lower())
    word = rf"(?<![a-z{_ANYTHING}])[a-z]+(?![a-z{_ANYTHING}])"
    found = re.findall(word, f"{_ANYTHING}{text}{_ANYTHING}")
    # Short words alone would make suspects of too many lines.
    found = found if max(map(len, found), default=0) > 6 else re.findall(word, text)
    return frozenset(each.encode() for each in found)
