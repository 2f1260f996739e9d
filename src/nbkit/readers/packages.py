"""Makes packages of what the formats write."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from packaging.specifiers import InvalidSpecifier
from packaging.utils import canonicalize_name

from nbkit.model.errors import InputError
from nbkit.model.origin import Origin
from nbkit.model.stack import Channel, Manager, Package
from nbkit.model.versions import pinned, spec_of, split_version
from nbkit.readers.source import Source


def constrained(name: str, constraint: str, manager: Manager, origin: Origin, **details: Any) -> Package:
    spec = spec_of(constraint)
    try:
        version = pinned(spec)
    except InvalidSpecifier:
        raise InputError(f"{origin.file}:{origin.line}: cannot read the version {constraint!r}") from None
    suffix = ""
    if version and (exact := re.fullmatch(r"=*\s*([^,|*<>=]+)", constraint.strip())):
        version, suffix = split_version(exact[1])
    build = " ".join(filter(None, (suffix, details.pop("build", ""))))
    name = canonicalize_name(name) if manager == "pip" else name.lower()
    return Package(str(name), manager, origin, spec, version, build, **details)


def exactly(name: str, version: str, manager: Manager, origin: Origin, **details: Any) -> Package:
    return constrained(name, f"=={version}", manager, origin, **details)


def from_conda_spec(text: str, origin: Origin) -> Package:
    from rattler import MatchSpec, exceptions  # slow to import, and only conda's formats need it

    try:
        match = MatchSpec(text)
    except (exceptions.InvalidMatchSpecError, exceptions.InvalidPackageNameError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{origin.file}:{origin.line}: conda cannot read {text[:80]!r}: {cause[:120]}"
        ) from None
    if match.build == "pypi_0":
        return constrained(match.name.normalized, match.version or "", "pip", origin)
    channel = text.partition("::")[0].strip() if "::" in text else ""
    name, build = match.name.normalized, match.build or ""
    return constrained(name, match.version or "", "conda", origin, build=build, channel=channel)


def from_archive(url: str, source: Source, line: int) -> Package:
    """A conda package from its address, which ends in channel/subdir/name-version-build."""
    *place, file = unquote(url.partition("#")[0]).split("/")
    parts = re.fullmatch(r"(.+)-([^-]+)-([^-]+)\.(conda|tar\.bz2)", file)
    if not parts:
        raise source.error(line, "expected the address of a conda package: .../name-version-build.conda")
    channel = "/".join(place[:-1])
    return exactly(parts[1], parts[2], "conda", source.origin(line, file), build=parts[3], channel=channel)


def channels_of(packages: Iterable[Package]) -> tuple[Channel, ...]:
    """Each channel that packages come from, at the first line to use it."""
    channels: dict[str, Channel] = {}
    for package in packages:
        if package.channel:
            channels.setdefault(package.channel, Channel(package.channel, "conda", package.origin))
    return tuple(channels.values())
