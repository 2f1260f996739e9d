"""Will the file give the same software next year, and for somebody else?"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from nbkit.knowledge.tables import tables
from nbkit.model.finding import Check, Finding
from nbkit.model.origin import Origin
from nbkit.model.stack import Package
from nbkit.model.versions import allowed
from nbkit.rules.case import Case
from nbkit.rules.components import joint_spec
from nbkit.rules.wording import count, first_lines, listing

REPEATABLE = "https://pip.pypa.io/en/stable/topics/repeatable-installs/"
CONTRADICTION = Check("contradictory-pins", source=REPEATABLE)
OPEN_PINS = Check("open-pins", source=REPEATABLE)
UNVERIFIED = Check("unverified-source", source=REPEATABLE)
LOCAL_PATH = Check("local-path", source=REPEATABLE)
RETIRED_CHANNEL = Check("retired-channel")

_COMMIT = re.compile(r"(@|commit=|#|rev=)[0-9a-f]{7,40}\b")
_REMOTE = re.compile(r"(?!file:|git\+file:)[\w+]+://|git\+\w+@")


def judge_contradictions(case: Case) -> Iterator[Finding]:
    same: dict[tuple[str, str], list[Package]] = defaultdict(list)
    for package in case.stack.packages:
        if package.spec and package.manager != "system":
            same[package.name, package.manager].append(package)
    components = {each.package.name: each.name for candidates in case.parts.values() for each in candidates}
    for (name, _), packages in same.items():
        is_pin = len(packages) == 1 and packages[0].version
        if not is_pin and not case.is_installed and allowed(joint_spec(packages)).is_empty:
            yield CONTRADICTION.failed(
                f"No version of {name} satisfies all that the stack asks of it.",
                components=(components[name],) if name in components else (),
                evidence=_lines(package.origin for package in packages),
                fix=f"Ask for one version: {listing((package.origin.text for package in packages), 'or')}.",
            )


def judge_reproducibility(case: Case) -> Iterator[Finding]:
    stack = case.stack
    held = {package.name for package in stack.packages if package.version or package.url}
    loose = {each.name: each for each in stack.packages if each.name not in held and each.name != "pip"}
    components = [
        first for first, *_ in case.parts.values() if not first.version and first.package.name in loose
    ]
    if stack.format in ("srcinfo", "debian-control"):  # the distribution chooses the rest, by design
        loose = {each.package.name: each.package for each in components}
    if loose and not case.is_installed:
        first = [*(each.package for each in components), *loose.values()]
        yield OPEN_PINS.warned(
            f"No version is pinned for {listing(each.name for each in first)}, so each install may differ.",
            components=tuple(each.name for each in components),
            evidence=_lines(each.origin for each in first),
            fix="Pin the versions that you have seen work.",
        )
    remote = [
        each.origin
        for each in stack.downloads
        if _REMOTE.match(each.address) and not _COMMIT.search(each.address)
    ]
    if remote:
        yield UNVERIFIED.warned(
            f"No commit or checksum is given for {count(len(remote), 'source')}, so the content can change.",
            evidence=_lines(remote),
            fix="Give each repository a commit, and each archive a checksum.",
        )
    local = [each.origin for each in stack.downloads if not _REMOTE.match(each.address)]
    local += [each.origin for each in stack.channels if re.match(r"file:|[./~]", each.address)]
    if local:
        yield LOCAL_PATH.warned(
            f"The stack installs from {count(len(local), 'local path')}, which others will not have.",
            evidence=_lines(local),
            fix="Name a released version, or a repository and commit.",
        )
    for row in tables().channels:
        if used := [
            each.origin
            for each in stack.channels
            if each.manager == "conda" and re.search(row.pattern, each.address)
        ]:
            yield RETIRED_CHANNEL.warned(row.message, evidence=_lines(used), fix=row.fix, source=row.source)


def _lines(origins: Iterable[Origin]) -> str:
    return first_lines(dict.fromkeys(map(str, origins)), most=3)
