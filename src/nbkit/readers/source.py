"""Reads a text file as numbered lines, and cleans up text pasted from a terminal or a web page."""

import re
import textwrap
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from nbkit.model.errors import InputError
from nbkit.model.finding import Origin
from nbkit.model.stack import Package, Stack
from nbkit.system.text import decoded

MAX_BYTES = 20_000_000
MAX_LINES = 500_000
MAX_LINE_LENGTH = 20_000
MAX_PARENTHESES = 300  # on one line; conda's parser overflows its stack on thousands
LINE_END = r"\r{0,2}\n|\r"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
UNREADABLE = "\N{REPLACEMENT CHARACTER}"
_UNREADABLE_KEY = re.compile(rf'{UNREADABLE} ?[\w-]*"?( ?=|:)')
_PASTED_SPACES = {0xA0: " ", 0x200B: None, 0xFEFF: None}
_PROMPT = re.compile(
    r"""(\([^)]*\)\s*)*       # (base)
    ( \[?[\w.-]+@[^\s\]]+(\ [^\s\]]+)?\]?\ ?[$#%](\ |$)    # me@host:~$   [me@host dir]$
    | (PS\ )?[A-Z]:\\[^>]*>   # PS C:\Users\me>
    | PS\ /[^>]*>
    | [\w.~/-]*\$(\ |$) | [%\u276f]\  | In\ \[\d*\]: )""",
    re.VERBOSE,
)
_CODE_FENCE = re.compile(r"(```|~~~)\w*\s*$")


class Source(Struct, frozen=True, dict=True):
    path: Path
    lines: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls.of(path, text_of(path))

    @classmethod
    def of(cls, path: Path, text: str, has_long_lines: bool = False) -> "Source":
        if "\0" in text:
            raise InputError(f"{path}: not a text file, or UTF-16 without a byte order mark")
        text = _COLOUR.sub("", text.translate(_PASTED_SPACES))
        source = cls(path, tuple(re.split(LINE_END, text)))
        if len(source.lines) > MAX_LINES:
            raise source.error(None, f"more lines than the limit of {MAX_LINES:,}")
        for number, line in source.numbered():
            if line.count("(") > MAX_PARENTHESES and not has_long_lines:
                raise source.error(number, f"more parentheses than the limit of {MAX_PARENTHESES}")
            if len(line) > MAX_LINE_LENGTH and not has_long_lines:
                raise source.error(number, f"longer than the limit of {MAX_LINE_LENGTH:,} characters")
            if UNREADABLE in line and _UNREADABLE_KEY.search(without_comment(line[:MAX_LINE_LENGTH])):
                raise source.error(number, "a key cannot be read, because it has a byte that is not UTF-8")
        return source

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def _file(self) -> str:
        return str(self.path.absolute())

    def numbered(self) -> "enumerate[str]":
        return enumerate(self.lines, 1)

    def find(self, pattern: str) -> int | None:
        """The number of the first line that starts with the pattern."""
        starts = re.compile(pattern).match
        return next((number for number, line in self.numbered() if starts(line)), None)

    def without(self, numbers: set[int] | range) -> "Source":
        """A copy with those lines blanked, so that the other lines keep their numbers."""
        return Source(self.path, tuple("" if number in numbers else line for number, line in self.numbered()))

    def from_first(self, pattern: str) -> "Source":
        """A copy with everything blanked above the first line that starts with the pattern."""
        return self.without(range(self.find(pattern) or 0))

    def stack(self, format: str, packages: Iterable[Package], name: str = "", **details: Any) -> Stack:
        return Stack(name or self.path.stem, self._file, format, tuple(packages), **details)

    def origin(self, line: int, text: str | None = None) -> Origin:
        return Origin(self._file, line, (text or self.lines[line - 1]).strip())

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(f"{self.path}:{line}: {cause}" if line else f"{self.path}: {cause}")


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB")
    return decoded(data)


def json_object_in(text: str) -> bytes:
    """The text from its first brace to its last, without a title above it or a prompt below."""
    return text[text.find("{") : text.rfind("}") + 1].encode(errors="replace")


def without_comment(line: str) -> str:
    """Remove a comment. As in pip, conda and the shell, a `#` inside a word does not start one."""
    return re.sub(r"(^|\s)#.*", "", line)


def without_surroundings(source: Source) -> Source:
    """Remove the shell prompts, code fences, line numbers and indentation that come with pasted text."""
    lines = source.lines
    junk = {number for number, line in source.numbered() if _PROMPT.match(line) or _CODE_FENCE.match(line)}
    # Line numbers copied from a web page arrive as a separate column, between the title and the text.
    start = next((index for index, line in enumerate(lines[:200]) if line.strip() == "1"), len(lines))
    column = next((n for n, line in enumerate([*lines[start:], ""]) if line.strip() != str(n + 1)), 0)
    if column > 1:
        junk |= set(range(start + column + 1))
    return Source(source.path, tuple(textwrap.dedent(source.without(junk).text).split("\n")))
