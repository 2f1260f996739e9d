"""Writes the lines of a recipe as the files and flags that uv takes.

A requirements file cannot say all that a pyproject.toml or a lock can, so nbkit has lines of its own:
`--uv-index NAME URL`, `--uv-constraint REQUIREMENT`, `--uv-override REQUIREMENT`, `--uv-first-index` and
`--uv-no-deps`.
"""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from nbkit.environments.pypi.settings import option_values
from nbkit.readers.stacks.spec_text import name_in

# uv takes these only on its command line.
_FLAGS = {
    "--uv-first-index": "--index-strategy=first-index",
    "--uv-no-deps": "--no-deps",
    "--pre": "--prerelease=allow",
}
# uv rejects these in a requirements file, or ignores them with a warning.
_NOT_FOR_THE_FILE = re.compile(
    r"--(uv-|pre$|trusted-host|prefer-binary|use-|global-option|install-option|config-settings)|-C"
)


def uv_inputs(
    lines: Sequence[str], excluded: Sequence[str], folder: Path, scratch: Path
) -> tuple[list[str], list[str]]:
    """Return the files of requirements, and the flags."""

    def written(name: str, content: Sequence[str]) -> Path:
        (scratch / name).write_text("\n".join(content), encoding="utf-8")
        return scratch / name

    plain = [_with_absolute_links(line, folder) for line in lines if not _NOT_FOR_THE_FILE.match(line)]
    files = [str(written("requirements.txt", plain))]
    wanted = {canonicalize_name(name_in(line)) for line in plain} - set(excluded)
    if indexes := {name: url for name, url in own_indexes(lines).items() if name in wanted}:
        files.append(str(written("pyproject.toml", _project_with_sources(indexes))))
    lists = {
        "excludes": excluded,
        "constraints": option_values(lines, "--uv-constraint"),
        "overrides": option_values(lines, "--uv-override"),
    }
    flags = [f"--{name}={written(f'{name}.txt', content)}" for name, content in lists.items() if content]
    flags += [f"--allow-insecure-host={host}" for host in option_values(lines, "--trusted-host")]
    return files, flags + [flag for option, flag in _FLAGS.items() if option in lines]


def _with_absolute_links(line: str, folder: Path) -> str:
    """uv would look for a relative folder of wheels beside the file that is written here."""
    option, _, place = line.partition(" ")
    if option != "--find-links":
        return line
    place = shlex.split(place)[0] if place.startswith("'") else place
    path = folder / os.path.expanduser(place)
    return f"{option} {path.resolve().as_uri() if os.path.exists(path) else place}"


def own_indexes(lines: Sequence[str]) -> dict[str, str]:
    """The index of each package that may come from only one. No other index can then replace it."""
    return {
        name: url for name, _, url in (value.partition(" ") for value in option_values(lines, "--uv-index"))
    }


def _project_with_sources(indexes: dict[str, str]) -> list[str]:
    """Only a pyproject.toml can tie a package to an index."""
    names = {url: f"index-{number}" for number, url in enumerate(dict.fromkeys(indexes.values()))}
    return [
        f'[project]\nname = "nbkit-stack"\nversion = "0"\ndependencies = {json.dumps(list(indexes))}',
        "[tool.uv.sources]",
        *(f'{json.dumps(package)} = {{index = "{names[url]}"}}' for package, url in indexes.items()),
        *(
            f'[[tool.uv.index]]\nname = "{name}"\nurl = {json.dumps(url)}\nexplicit = true'
            for url, name in names.items()
        ),
    ]
