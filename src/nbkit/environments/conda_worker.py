"""Solves and installs conda packages, and reports in JSON lines.

It is a process of its own so that Ctrl-C can end it at once, so that the solver's memory goes with it,
and because a notebook's event loop is already running.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import msgspec
import rattler
from rattler.exceptions import GatewayError, InstallerError, InvalidChannelError, IoError, SolverError
from rattler.install import InstallerReporter
from rattler.package_cache import PackageCache

INDEX_TIMEOUT_SECONDS = 60  # a compute node's firewall drops packets rather than refuse them
_ALIASES = {
    "defaults": ["https://repo.anaconda.com/pkgs/main", "https://repo.anaconda.com/pkgs/r"],
    "nodefaults": [],
}


class Job(msgspec.Struct, frozen=True):
    channels: list[str]
    specs: list[str]
    prefix: str
    downloads: str
    cuda: str  # the newest that the driver runs; empty without one


def tell(**news: object) -> None:
    os.write(sys.stdout.fileno(), f"{json.dumps(news)}\n".encode())  # one write: threads call this


class Progress(InstallerReporter):
    def __init__(self) -> None:
        self._received: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        if progress - self._received.get(download_idx, 0) > 500_000 or progress == total:
            self._received[download_idx] = progress
            tell(received=sum(self._received.copy().values()))


async def solve(job: Job) -> list[rattler.RepoDataRecord]:
    specs = [rattler.MatchSpec(spec) for spec in job.specs]  # `solve` refuses some that MatchSpec takes
    listed = [address for name in job.channels for address in _ALIASES.get(name, [name])] or ["conda-forge"]
    named_in_specs = [spec.channel.base_url for spec in specs if spec.channel]
    addresses = dict.fromkeys(rattler.Channel(name).base_url for name in [*listed, *named_in_specs])
    # Given the CUDA version, rattler does not ask the driver, which might hang.
    overrides = rattler.VirtualPackageOverrides.from_env()
    overrides.cuda = rattler.Override.string(job.cuda)
    client = rattler.Client.default_client(max_retries=0, timeout=INDEX_TIMEOUT_SECONDS)
    return await rattler.solve(
        list(addresses),
        specs,
        gateway=rattler.Gateway(cache_dir=Path(job.downloads, "indexes"), client=client),
        virtual_packages=rattler.VirtualPackage.detect(overrides),
        channel_priority=rattler.ChannelPriority.Flexible,  # conda's default
    )


async def install(job: Job) -> None:
    records = await solve(job)
    cache = PackageCache(Path(job.downloads, "packages"))
    index = await cache.index()
    missing = [record for record in records if not index.contains_record(record)]
    tell(packages=len(records), download=sum(record.size or 0 for record in missing))
    progress = Progress()  # type: ignore[abstract]  # the callbacks left out do nothing
    await rattler.install(
        records, job.prefix, package_cache=cache, execute_link_scripts=True, reporter=progress
    )


def main() -> None:
    try:
        asyncio.run(install(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=Job)))
    except (SolverError, InvalidChannelError) as error:
        tell(setback="unsolvable", detail=str(error))
    except (GatewayError, InstallerError, IoError) as error:
        detail = str(error)
        if "error sending request" in detail or "timed out" in detail:
            tell(setback="offline", detail=detail)
        else:
            tell(setback="unsolvable" if "could not find subdir" in detail else "install", detail=detail)
    else:
        tell(done=True)


if __name__ == "__main__":
    main()
