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
from dataclasses import dataclass, field
from functools import cache
from typing import IO, NamedTuple

from nbkit.knowledge.keywords import required_words, words_only
from nbkit.knowledge.signature import Signature
from nbkit.model.origin import Origin
from nbkit.readers.log_prefixes import Speech, process_of, ranks_in, speeches

BLOCK_BYTES = 1 << 20
MOST_ALIKE = 50_000  # lines that differ only in their numbers; later ones are passed over
MOST_KINDS = 50  # of unknown errors
_LONGEST_SPEECH = 2000
_LOOK_AROUND = 8  # lines
_COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
_FRAME = re.compile(r' *File "[^"]+", line \d+')
_QUOTED_CODE = re.compile(
    r"\++ | {2,}(raise|except|assert|print|if|return|logg\w+\.\w+)\b"
)  # set -x, or a traceback's

Process = tuple[str, str]


@dataclass
class Sighting:
    """All lines of one signature."""

    signature: Signature
    first: Origin
    groups: dict[str, str]
    frame: str  # of the traceback that the first line ends
    lines: int = 0
    speakers: set[tuple[int | None, Process | None]] = field(default_factory=set)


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
        self._unknown_kinds = 0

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
        for block in _blocks(stream):
            on_block(len(block))
            self._read_block(name, line, _COLOUR.sub(b"", block).replace(b"\0", b""))
            line += block.count(b"\n")
            is_open = bool(block) and not block.endswith(b"\n")
        self.lines += line - 1 + is_open

    def read_text(self, name: str, text: str) -> None:
        self.read(name, io.BytesIO(text.encode(errors="replace")))

    def _read_block(self, name: str, first_line: int, block: bytes) -> None:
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
                    self._examine(speech, patterns, Origin(name, first_line + index, ""), lines, index)

    def _patterns_for(self, words: set[bytes]) -> list[_Pattern]:
        possible = (pattern for word in words & self._keywords for pattern in self._patterns[word])
        return sorted(
            (pattern for pattern in possible if pattern.words <= words), key=lambda each: each.order
        )

    def _examine(
        self, speech: Speech, patterns: list[_Pattern], at: Origin, lines: list[str], index: int
    ) -> None:
        text = speech.text.rstrip()
        if len(text) > _LONGEST_SPEECH:
            text = f"{text[: _LONGEST_SPEECH // 2]} ... {text[-_LONGEST_SPEECH // 2 :]}"
        matches = ((pattern.signature, pattern.regex.search(text)) for pattern in patterns)
        signature, found = next((pair for pair in matches if pair[1]), (None, None))
        if not signature or not found or _QUOTED_CODE.match(text):
            return
        groups = {name: value for name, value in found.groupdict().items() if value}
        speakers = self._speakers(speech, groups)
        key = (
            signature.id,
            words_only(text.encode()).replace(b" ", b"")[-80:] * (signature.role == "unknown"),
        )
        if key not in self._sightings:
            self._unknown_kinds += signature.role == "unknown"
            if signature.role == "unknown" and self._unknown_kinds > MOST_KINDS:
                return
            frame = _frame_above(lines, index, speech.rank)
            self._sightings[key] = Sighting(signature, Origin(at.file, at.line, text.strip()), groups, frame)
        if signature.below and (named := _named_below(signature.below, lines, index)):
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


@cache
def _by_longest_word(signatures: tuple[Signature, ...]) -> dict[bytes, list[_Pattern]]:
    patterns = defaultdict(list)
    for order, signature in enumerate(signatures):
        for pattern in signature.patterns:
            for words in required_words(pattern):
                longest = max(sorted(words), key=len)
                patterns[longest].append(_Pattern(order, words, re.compile(pattern, re.ASCII), signature))
    return dict(patterns)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """In UTF-8, and of whole lines, but for those that are longer than a block."""
    block = stream.read(BLOCK_BYTES)
    encoding = (
        json.detect_encoding(block) if block.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "utf-8-sig"
    )
    decoder, rest = codecs.getincrementaldecoder(encoding)(errors="replace"), b""
    while block:
        text = rest + decoder.decode(block).encode()
        cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 or len(text) * (len(text) >= BLOCK_BYTES)
        block = stream.read(BLOCK_BYTES)
        yield text[:cut] if block else text
        rest = text[cut:]


def _frame_above(lines: list[str], index: int, rank: int | None) -> str:
    above = (
        speech for line in reversed(lines[max(0, index - _LOOK_AROUND) : index]) for speech in speeches(line)
    )
    for speech in (speech for speech in above if speech.rank == rank):
        if _FRAME.match(speech.text) or not speech.text.startswith(" "):
            return speech.text.strip()[:300] if _FRAME.match(speech.text) else ""
    return ""


def _named_below(pattern: str, lines: list[str], index: int) -> dict[str, str]:
    """The list goes on for as long as its entries follow each other closely."""
    named: dict[str, list[str]] = defaultdict(list)
    position = last = index
    while (position := position + 1) < min(len(lines), last + _LOOK_AROUND):
        if found := re.search(pattern, lines[position][:_LONGEST_SPEECH]):
            last = position
            for name, value in found.groupdict().items():
                named[name] += [value] if value else []
    return {
        name: ",".join(values) if name == "rank" else values[0] for name, values in named.items() if values
    }
