"""A line of a log among its neighbours, which belong to many ranks at once."""

import re
from collections import defaultdict
from typing import NamedTuple

from nbkit.readers.log_prefixes import Speech, speeches

_NEARBY = 8  # lines
_LONGEST_TRACEBACK = 400
_FRAME = re.compile(r' *File "[^"]+", line \d+')


class Passage(NamedTuple):
    file: str
    first_line: int
    lines: list[str]
    at: int
    ends_log: bool

    @property
    def line(self) -> int:
        return self.first_line + self.at

    @property
    def is_near_end(self) -> bool:
        return self.ends_log and len(self.lines) - self.at < _LONGEST_TRACEBACK

    def frame_above(self, rank: int | None) -> str:
        """The innermost one, if this line ends a traceback."""
        above = reversed(self.lines[max(0, self.at - _NEARBY) : self.at])
        for text in (speech.text for line in above for speech in speeches(line) if speech.rank == rank):
            if _FRAME.match(text) or not text.startswith(" "):
                return text.strip()[:300] if _FRAME.match(text) else ""
        return ""

    def end_of_traceback(self, rank: int | None) -> tuple["Passage", Speech] | None:
        """The exception of the traceback that this line begins."""
        for at in range(self.at + 1, min(len(self.lines), self.at + _LONGEST_TRACEBACK)):
            for speech in speeches(self.lines[at]):
                if speech.rank == rank and re.match(r"[A-Za-z_][\w.]*(: |$)", speech.text):
                    return self._replace(at=at), speech
        return None

    def named_below(self, pattern: str) -> dict[str, str]:
        """The list goes on for as long as its entries follow each other closely."""
        named: dict[str, list[str]] = defaultdict(list)
        at = last = self.at
        while (at := at + 1) < min(len(self.lines), last + _NEARBY):
            if found := re.search(pattern, self.lines[at][:2000]):
                last = at
                for name, value in found.groupdict().items():
                    named[name] += [value] if value else []
        return {
            name: ",".join(values) if name == "rank" else values[0]
            for name, values in named.items()
            if values
        }
