"""Finds the signatures in a job's log, of any size.

A pattern is tried only on lines that hold its words. Lines that differ just in their numbers, which is
most of a large log, have those words looked at once.
"""

import codecs
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import IO, NamedTuple

from msgspec import Struct

from nbkit.knowledge.keywords import required_words, words_only
from nbkit.knowledge.signature import Signature
from nbkit.model.origin import Origin
from nbkit.readers.log_passage import Passage
from nbkit.readers.log_prefixes import Speech, process_of, ranks_in, speeches

BLOCK_BYTES = 1 << 20
MOST_ALIKE = 50_000  # lines that differ only in their numbers; later ones are passed over
MOST_KINDS = 50  # of unknown errors
_LONGEST_SPEECH = 2000
_TRACEBACK, _MOST_TRACEBACKS = "traceback", 200
_COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
# By `set -x`, or in a traceback.
_QUOTED_CODE = re.compile(r"\++ | {2,}(raise|except|assert|print|if|return|logg\w+\.\w+)\b")

Process = tuple[str, str]


class Sighting(Struct):
    """All lines of one signature."""

    signature: Signature
    first: Origin
    groups: dict[str, str]
    frame: str  # of the traceback that the first line ends
    lines: int = 0
    speakers: set[tuple[int | None, Process | None]] = set()


class _Pattern(NamedTuple):
    order: int
    words: frozenset[bytes]
    regex: re.Pattern[str]
    signature: Signature


class LogReader:
    def __init__(self, signatures: Sequence[Signature]) -> None:
        self.lines = 0
        self._patterns = _by_longest_word(tuple(signatures))
        self._keywords = frozenset(self._patterns)
        self._sightings: dict[object, Sighting] = {}
        self._examined: Counter[int] = Counter()
        self._rank_of: dict[Process, int] = {}
        self._host_of: dict[int, str] = {}
        self._unknown_kinds = self._tracebacks = 0

    @property
    def sightings(self) -> list[Sighting]:
        """In the order of their first lines."""
        return list(self._sightings.values())

    def whereabouts(self, sighting: Sighting) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """Its ranks and hosts. A line often tells one, and another line how the two go together."""
        ranks, hosts = set(), set()
        for rank, process in sighting.speakers:
            rank = self._rank_of.get(process) if rank is None and process else rank
            ranks.add(rank)
            hosts.add(process[0] if process else None if rank is None else self._host_of.get(rank))
        known = sorted(rank for rank in ranks if rank is not None)
        # Some of the hosts would pass for all of them.
        is_partial = None in hosts and any(rank not in self._host_of for rank in known)
        return tuple(known), () if is_partial else tuple(sorted(filter(None, hosts)))

    def read(
        self, name: str, stream: IO[bytes], on_block: Callable[[int], object] = lambda size: None
    ) -> None:
        line, is_open = 1, False
        for block, is_last in _blocks(stream):
            on_block(len(block))
            self._read_block(name, line, _COLOUR.sub(b"", block).replace(b"\0", b""), is_last)
            line += block.count(b"\n")
            is_open = bool(block) and not block.endswith(b"\n")
        self.lines += line - 1 + is_open

    def read_text(self, name: str, text: str) -> None:
        self.read(name, io.BytesIO(text.encode(errors="replace")))

    def _read_block(self, name: str, first_line: int, block: bytes, is_last: bool) -> None:
        shapes = words_only(block).split(b"\n")
        suspects = {
            shape: (kind, patterns)
            for shape in set(shapes)
            if not self._keywords.isdisjoint(words := shape.split())
            and self._examined[kind := hash(tuple(words))] < MOST_ALIKE
            and (patterns := self._patterns_for(set(words)))
        }
        if not suspects:
            return
        if len(self._examined) > 200_000:
            self._examined.clear()
        lines = block.decode(errors="replace").split("\n")
        for index, shape in enumerate(shapes):
            if shape in suspects:
                kind, patterns = suspects[shape]
                self._examined[kind] += 1
                for speech in speeches(lines[index]):
                    self._examine(speech, patterns, Passage(name, first_line, lines, index, is_last))

    def _patterns_for(self, words: set[bytes]) -> list[_Pattern]:
        possible = (pattern for word in words & self._keywords for pattern in self._patterns[word])
        return sorted(
            (pattern for pattern in possible if pattern.words <= words), key=lambda each: each.order
        )

    def _examine(self, speech: Speech, patterns: list[_Pattern], passage: Passage) -> None:
        signature, groups = _first_match(speech.text, patterns)
        if signature and signature.id == _TRACEBACK:
            self._follow_traceback(signature, speech, passage)
        elif signature:
            self._note(signature, groups, speech, passage)

    def _follow_traceback(self, signature: Signature, start: Speech, passage: Passage) -> None:
        """To an exception that no pattern would notice, such as `queue.Empty`; or to the log's end."""
        self._tracebacks += 1
        if self._tracebacks > _MOST_TRACEBACKS:
            return
        if end := passage.end_of_traceback(start.rank):
            passage, last = end
            patterns = self._patterns_for(set(words_only(last.text.encode()).split()))
            if not _first_match(last.text, patterns)[0]:
                self._note(signature, {}, last, passage)
        elif passage.is_near_end:
            self._note(signature, {}, start, passage)

    def _note(self, signature: Signature, groups: dict[str, str], speech: Speech, passage: Passage) -> None:
        text, is_unknown = _shortened(speech.text), signature.role == "unknown"
        speakers = self._speakers(speech, groups)
        key = signature.id, words_only(text.encode()).replace(b" ", b"")[-80:] if is_unknown else None
        if key not in self._sightings:
            self._unknown_kinds += is_unknown
            if is_unknown and self._unknown_kinds > MOST_KINDS:
                return
            first = Origin(passage.file, passage.line, text.strip())
            self._sightings[key] = Sighting(signature, first, groups, passage.frame_above(speech.rank))
        if signature.below and (named := passage.named_below(signature.below)):
            speakers = self._speakers(Speech(None, ""), named)
        self._sightings[key].lines += 1
        if signature.role not in ("context", "harmless"):
            self._sightings[key].speakers |= speakers

    def _speakers(self, speech: Speech, groups: dict[str, str]) -> set[tuple[int | None, Process | None]]:
        """Those whom the line names; else whoever printed it."""
        printer = process_of(speech.text)
        if printer and speech.rank is not None:
            self._learn(speech.rank, printer)
        if "own_rank" in groups and printer and speech.rank is None:
            self._learn(int(groups["own_rank"]), printer)
        if "rank" not in groups and "host" not in groups:
            return {(speech.rank, printer)}
        process = (groups["host"], "") if "host" in groups else None
        ranks = ranks_in(groups.get("rank", ""))
        for rank in ranks if process else ():
            self._host_of[rank] = groups["host"]
        return {(rank, process) for rank in ranks} or {(None, process)}

    def _learn(self, rank: int, process: Process) -> None:
        self._host_of.setdefault(rank, process[0])
        if process[1]:
            self._rank_of.setdefault(process, rank)  # later communicators number their ranks afresh


def _shortened(text: str) -> str:
    half = _LONGEST_SPEECH // 2
    return f"{text[:half]} ... {text[-half:]}".rstrip() if len(text) > _LONGEST_SPEECH else text.rstrip()


def _first_match(text: str, patterns: list[_Pattern]) -> tuple[Signature | None, dict[str, str]]:
    text = _shortened(text)
    for pattern in patterns:
        if (found := pattern.regex.search(text)) and not _QUOTED_CODE.match(text):
            return pattern.signature, {name: value for name, value in found.groupdict().items() if value}
    return None, {}


@cache
def _by_longest_word(signatures: tuple[Signature, ...]) -> dict[bytes, list[_Pattern]]:
    patterns = defaultdict(list)
    every = ((signature, pattern) for signature in signatures for pattern in signature.patterns)
    for order, (signature, pattern) in enumerate(every):
        for words in required_words(pattern):
            longest = max(sorted(words), key=len)
            patterns[longest].append(_Pattern(order, words, re.compile(pattern, re.ASCII), signature))
    return dict(patterns)


def _blocks(stream: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """In UTF-8, and of whole lines, but for those that are longer than a block. True with the last."""
    block = stream.read(BLOCK_BYTES)
    encoding = (
        json.detect_encoding(block) if block.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "utf-8-sig"
    )
    decoder, rest = codecs.getincrementaldecoder(encoding)(errors="replace"), b""
    while block:
        text = rest + decoder.decode(block).replace("\xa0", " ").encode()
        cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if not cut and len(text) >= BLOCK_BYTES:
            cut = len(text)
        block = stream.read(BLOCK_BYTES)
        yield (text[:cut], False) if block else (text, True)
        rest = text[cut:]
