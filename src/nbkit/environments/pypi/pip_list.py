"""Installs the `pip:` list of a conda file, with the result that pip alone would give.

uv adds the wheels, which is most of the work. pip does the rest: it builds from source, since an old pip
lets a build see conda's packages, and it decides whether to replace one of those.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from packaging.pylock import Package

from nbkit.environments.errors import Log
from nbkit.environments.pypi.pip import install_with_pip
from nbkit.environments.pypi.settings import indexes_in, needs_pip, with_settings
from nbkit.environments.pypi.sources import installed_files, note_sources, releases_on_index
from nbkit.environments.pypi.uv import pip_settings
from nbkit.environments.pypi.uv_install import add_to_stack, pip_tries_next, without_late_builds
from nbkit.model.environment import Environment

# In the output of a dry run: ` + six==1.17.0`, ` - numpy==1.23.5 (from ...)` or ` + mine @ file:///...`
_CHANGE = re.compile(r"(?m)^ [-+~] ([\w.-]+)")
_FROM_INDEX = re.compile(r"(?m)^ \+ ([\w.-]+)==(\S+)$")
_REPLACED = re.compile(r"(?m)^ [-~] ([\w.-]+)")


def install_pip_list(environment: Environment, lines: Sequence[str], folder: Path, log: Log) -> None:
    if not lines:
        return
    with pip_tries_next():
        if not needs_pip(pip_settings(environment), lines):
            left = _add_wheels(environment, lines, folder, log)
            if not left:
                return
    install_with_pip(environment, lines, folder, log)


def _add_wheels(environment: Environment, lines: Sequence[str], folder: Path, log: Log) -> list[str]:
    """Return the packages that are left for pip."""
    plan, late = without_late_builds(
        lambda late: add_to_stack(environment, lines, folder, log, "--dry-run", excluded=late)
    )
    replaced = _REPLACED.findall(plan)
    added = {name: version for name, version in _FROM_INDEX.findall(plan) if name not in replaced}
    releases = _releases_for_uv(environment, added, lines, folder)
    left = sorted({*late, *_CHANGE.findall(plan)} - {each.name for each in releases})
    if releases:
        # Without pins, uv would also leave out whatever only the excluded packages need.
        pins = [f"{each.name}=={each.version}" for each in releases] if left else []
        add_to_stack(environment, [*lines, *pins], folder, log, excluded=left)
        prefix = Path(environment.prefix)
        note_sources(prefix, list(installed_files(prefix, releases, folder)))
    return left


def _releases_for_uv(
    environment: Environment, versions: Mapping[str, str], lines: Sequence[str], folder: Path
) -> list[Package]:
    """The releases for which uv takes the same wheel as pip.

    uv looks only at the first index that has a release, and pip at all of them. So a release is left out if
    another index has a wheel that the first lacks.
    """
    later_indexes = indexes_in(with_settings(pip_settings(environment), lines))[1:]
    ask = partial(releases_on_index, environment, versions, lines, folder)
    releases = ask()
    unseen = _wheels_of(chain.from_iterable(map(ask, later_indexes))) - _wheels_of(releases)
    left_out = {name for name, _ in unseen}
    return [each for each in releases if each.wheels and each.name not in left_out]


def _wheels_of(releases: Iterable[Package]) -> set[tuple[str, str]]:
    return {(each.name, wheel.filename) for each in releases for wheel in each.wheels or ()}
