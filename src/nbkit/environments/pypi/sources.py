"""Records which file each installed package came from. Neither pip nor uv keeps that."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from packaging.pylock import Package, Pylock
from packaging.tags import parse_tag
from packaging.utils import parse_wheel_filename

from nbkit.environments.activation import python_of
from nbkit.environments.pypi.local_inputs import path_of_url
from nbkit.environments.pypi.uv import run_uv
from nbkit.model.environment import Environment
from nbkit.model.inventory import Artifact
from nbkit.payload.journal import read
from nbkit.readers.stacks.inventory import PIP_SOURCES, pip_sources
from nbkit.readers.stacks.pip_line import parse_line
from nbkit.readers.stacks.site_packages import metadata_folders, project_of, release_of
from nbkit.store.files import file_sha256
from nbkit.store.secrets import without_credentials


def note_sources(prefix: Path, artifacts: Sequence[Artifact]) -> None:
    if artifacts:
        latest = {each.name: each for each in (*pip_sources(prefix), *artifacts)}
        (prefix / PIP_SOURCES).write_bytes(msgspec.json.encode(list(latest.values())))


def releases_on_index(
    environment: Environment, versions: Mapping[str, str], lines: Sequence[str], folder: Path, first: str = ""
) -> list[Package]:
    """These releases, each with the files that suit the environment, from the first index that has it.

    `lines` may name other indexes, and `first` is an index to ask before all others.
    """
    if not versions:
        return []
    options = [line for line in lines if not parse_line(line).wanted and not line.startswith("--uv-override")]
    pins = [f"{name}=={version}" for name, version in versions.items()]
    command = ["compile", f"--python={python_of(environment)}", "--no-deps", "--format=pylock.toml"]
    variables = {"UV_INDEX": first} if first else {}
    output = run_uv(
        [*command, "--no-header"], [*options, *pins], folder, environment=environment, variables=variables
    )
    lock = Pylock.from_dict(msgspec.toml.decode("".join(output.partition("lock-version")[1:])))
    return [each for each in lock.packages if each.name in versions]


def installed_files(prefix: Path, releases: Sequence[Package], folder: Path) -> Iterator[Artifact]:
    """uv does not say which file of a release it took, so compare their tags with the installed ones."""
    installed = {project_of(each.stem): each for each in metadata_folders(prefix)}
    for release in (each for each in releases if each.name in installed):
        metadata, wheels = installed[release.name], release.wheels or ()
        tags = {
            tag for line in re.findall(r"Tag: (\S+)", read(metadata / "WHEEL")) for tag in parse_tag(line)
        }
        same = [each for each in wheels if tags & parse_wheel_filename(each.filename)[3]]
        # Some wheels were renamed after they were built, and then no tags match.
        if file := next(iter(same or wheels), release.sdist):
            url = file.url or (folder / str(file.path)).resolve().as_uri()
            sha256 = file.hashes.get("sha256", "")
            if not sha256 and url.startswith("file:"):
                sha256 = file_sha256(path_of_url(url))
            version = release_of(metadata)[1]
            yield Artifact(release.name, version, "pip", url=without_credentials(url), sha256=sha256)
