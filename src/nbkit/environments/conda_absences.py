"""The specs that nothing in the channels matches. The solver tells of only one, and not what there is."""

from collections.abc import AsyncIterator, Sequence
from difflib import get_close_matches

import rattler

from nbkit.rules.wording import listing

MOST_VERSIONS = 6


async def absences(
    specs: Sequence[str],
    gateway: rattler.Gateway,
    channels: Sequence[str],
    platforms: Sequence[rattler.Subdir],
) -> AsyncIterator[str]:
    async def offered(spec: rattler.MatchSpec | str) -> list[rattler.RepoDataRecord]:
        found = await gateway.query(channels, platforms, [spec], recursive=False)
        return [record for records in found for record in records]

    for text in dict.fromkeys(specs):
        spec = rattler.MatchSpec(text)
        name = spec.name.normalized
        if name.startswith("__") or await offered(spec):
            continue
        if spec.build and await offered(f"{name} {spec.version or '*'}"):
            yield f"{text}: there is no such build for {platforms[0]}; leave out the build string"
        elif records := await offered(name):
            versions = dict.fromkeys(str(version) for version in sorted(each.version for each in records))
            latest = listing(list(versions)[-MOST_VERSIONS:])
            yield f"{text}: there is no such version; the latest are {latest}"
        else:
            names = (each.normalized for each in await gateway.names(channels, platforms))
            hint = "".join(
                f"; did you mean {close}?" for close in get_close_matches(name, names, n=1, cutoff=0.8)
            )
            yield f"{text}: there is no such package for {platforms[0]}{hint}"
