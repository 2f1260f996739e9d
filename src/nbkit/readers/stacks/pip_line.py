"""Parses one line of a requirements file."""

import re
import shlex
from pathlib import PurePosixPath
from urllib.parse import unquote

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement

_ARCHIVE = re.compile(r"(?P<name>[A-Za-z][\w.-]*?)-(?P<version>\d[^-]*)(-.*\.whl|\.tar\.gz|\.zip)")
_LOCATION = re.compile(r"[a-z][a-z+]*://|file:|[.~/$]|[A-Za-z]:[\\/]|[\w.-]+/|\S+\.(whl|tar\.gz|zip)$")
_NAME_AND_VERSION = re.compile(r"([A-Za-z][\w.\[\],-]*)(?:\s*=\s*|\s+)(\d[\w.+!*]*)")


class Wanted(Struct, frozen=True):
    """A requirement, and the text that pip would accept for it."""

    requirement: Requirement
    text: str
    url: str = ""


class PipLine(Struct, frozen=True):
    wanted: list[Wanted]
    includes: list[str]
    constraints: list[str]
    indexes: list[str]
    options: list[str]  # options to pass on to pip, one line each
    pip_would_refuse: bool


def parse_line(line: str) -> PipLine:
    """Parse the line, or raise ValueError with the reason."""
    if line.startswith("--uv-"):  # nbkit's own way to write what only uv can be told
        return PipLine([], [], [], [], [line], False)
    head, *rest = re.split(r"(?:^|\s)(?=--?[A-Za-z])", line, maxsplit=1)
    wanted, corrected = _requirements(head.strip()) if head.strip() else ([], False)
    if not rest:
        return PipLine(wanted, [], [], [], [], corrected)
    from nbkit.readers.stacks.pip_options import SWITCHES, WITH_VALUE, parse_options  # most files have none

    given = parse_options(rest[0])
    hashes = "".join(f" --hash={digest}" for digest in given["--hash"])
    wanted = [Wanted(each.requirement, each.text + hashes, each.url) for each in wanted]
    wanted += [_from_location(place, f"-e {shlex.quote(place)}") for place in given["editable"]]
    indexes = [
        (f"--{name.replace('_', '-')}", address)
        for name in ("index_url", "extra_index_url", "find_links")
        for address in given[name]
    ]
    with_value = [*indexes, *((option, value) for option in WITH_VALUE for value in given[option])]
    return PipLine(
        wanted,
        includes=given["requirement"],
        constraints=given["constraint"],
        indexes=[address for _, address in indexes],
        options=[*map(shlex.join, with_value), *(switch for switch in SWITCHES if given[switch])],
        pip_would_refuse=corrected or given["misplaced"] or bool(indexes and head.strip()),
    )


def _requirements(text: str) -> tuple[list[Wanted], bool]:
    """The requirements in the text, and whether its syntax had to be corrected first."""
    if _LOCATION.match(text):
        return [_from_location(text, text)], False
    try:
        return [_from_name(text)], False
    except InvalidRequirement as error:
        cause = f"pip cannot read {text[:80]!r}: {str(error).splitlines()[0]}"
    try:
        if loose := _NAME_AND_VERSION.fullmatch(text):
            return [_from_name(f"{loose[1]}=={loose[2]}")], True
        if (bounded := re.sub(r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", text)) != text:  # >=1.0.*
            return [_from_name(bounded)], True
        if re.search("[=<>]=", text):  # without a version pin, several words may just be prose
            words = shlex.split(re.sub(r"^(python3? -m )?pip3? install ", "", text))
            return [_from_name(word.rstrip(",")) for word in words], True
    except ValueError:
        pass
    raise ValueError(cause)


def _from_name(text: str) -> Wanted:
    requirement = Requirement(text)
    if requirement.url and (archive := _archive(requirement.url)):
        requirement.specifier = archive.specifier
    return Wanted(requirement, text, requirement.url or "")


def _from_location(place: str, text: str) -> Wanted:
    """The requirement for a URL or path. Its name comes from the archive, `#egg=` or repository."""
    egg = re.search(r"[#&]egg=([A-Za-z][\w.-]*\w)", place)
    repository = re.match(r"\w+\+[\w:]+//[^/]+/[^@#]*?([A-Za-z][\w-]*[^\W_])(\.git)?/?([@#]|$)", place)
    named = egg or repository
    return Wanted(_archive(place) or Requirement(named[1] if named else "unnamed"), text, place)


def _archive(place: str) -> Requirement | None:
    found = _ARCHIVE.fullmatch(PurePosixPath(unquote(re.split("[#?; ]", place)[0])).name)
    try:
        return Requirement(f"{found['name']}=={found['version']}") if found else None
    except InvalidRequirement:
        return None
