"""Makes packages of what the formats write."""

import re
from typing import Any

from packaging.specifiers import InvalidSpecifier
from packaging.utils import canonicalize_name

from nbkit.model.errors import InputError
from nbkit.model.stack import Manager, Origin, Package
from nbkit.model.versions import pinned, spec_of, split_version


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
        raise InputError(f"{origin.file}:{origin.line}: conda cannot read {text!r}: {cause}") from None
    if match.build == "pypi_0":
        return constrained(match.name.normalized, match.version or "", "pip", origin)
    channel = text.partition("::")[0].strip() if "::" in text else ""
    name, build = match.name.normalized, match.build or ""
    return constrained(name, match.version or "", "conda", origin, build=build, channel=channel)
