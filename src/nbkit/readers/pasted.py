"""Drops what comes along when a file is copied from a terminal or a web page."""

import re
import textwrap

from nbkit.readers.source import Source

_PROMPT = re.compile(
    r"""(\([^)]*\)\s*)*       # (base)
    ( \[?[\w.-]+@[^\s\]]+(\ [^\s\]]+)?\]?\ ?[$#%](\ |$)    # me@host:~$   [me@host dir]$
    | (PS\ )?[A-Z]:\\[^>]*>   # PS C:\Users\me>
    | PS\ /[^>]*>
    | [\w.~/-]*\$(\ |$) | [%\u276f]\  | In\ \[\d*\]: )""",
    re.VERBOSE,
)
_DECORATION = re.compile(r"(```|~~~)\w*\s*$")


def without_surroundings(source: Source) -> Source:
    lines = source.lines
    junk = {number for number, line in source.numbered() if _PROMPT.match(line) or _DECORATION.match(line)}
    # A page's line numbers are copied as a column of their own, above the text and below the title.
    start = next((index for index, line in enumerate(lines[:200]) if line.strip() == "1"), len(lines))
    column = next((n for n, line in enumerate([*lines[start:], ""]) if line.strip() != str(n + 1)), 0)
    if column > 1:
        junk |= set(range(start + column + 1))
    return Source(source.path, tuple(textwrap.dedent(source.without(junk).text).split("\n")))
