"""The GPU against the toolkit, and against the framework's build."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from nbkit.knowledge.rows import Kernels, Toolkit
from nbkit.knowledge.tables import tables
from nbkit.model.finding import Check, Finding
from nbkit.model.versions import both, numbers, overlap, within
from nbkit.rules.builds import Build
from nbkit.rules.case import Case, toolkits
from nbkit.rules.ranges import for_each_user

NO_KERNELS = Check(
    "no-kernels-for-gpu", "The toolkit or the framework's build has no code for the GPU.", ("gpu", "cuda")
)


def judge_kernels(case: Case) -> Iterator[Finding]:
    if case.cuda_users and case.node.gpus is None and case.wants_gpu is not False:
        yield NO_KERNELS.unknown("The node's GPU is not known.", fix="Give --gpu-model or --target.")
    for model, capability in case.gpus.items():
        if capability:
            yield from for_each_user(case, partial(_judge, model, capability))


def _judge(model: str, capability: str, build: Build) -> Finding:
    """Code runs on later minors of its GPU's major. A later major needs PTX, which the driver compiles."""
    rows = toolkits(f"=={build.cuda}.*")
    if not rows:
        return NO_KERNELS.skipped(f"The tables have no GPUs for {build}.")
    own = _own_kernels(build)
    first, last = own or rows[0], own or rows[-1]
    oldest, newest, source = first.oldest_gpu, last.newest_gpu, first.source
    gpu = f"the {model} (compute capability {capability})"
    details: dict[str, Any] = dict(
        components=tuple(dict.fromkeys(("gpu", "cuda", build.component.name))),
        fix=f"Use a GPU of compute capability {oldest} {f'to {newest}' if newest else 'or newer'}",
        source=source,
    )
    if numbers(capability) < numbers(oldest):
        able = [row.series for row in toolkits() if _serves(row, capability)]
        details["fix"] += f", or build from source with CUDA {able[-1]} or older." if able else "."
        report = NO_KERNELS.warned if build.guessed else NO_KERNELS.failed
        return report(f"{build} has no code for {gpu}: it starts at {oldest}.", **details)
    if newest is None:
        return NO_KERNELS.unknown(f"The newest GPU of {build} is not confirmed.")
    if numbers(capability)[0] <= numbers(newest)[0]:
        return NO_KERNELS.passed(f"{build} has code for {gpu}.", source=source)
    details["fix"] += "."
    lack = f"{build} has no code for {gpu}: it stops at {newest}."
    if own or numbers(rows[0].series) < (11,):
        return NO_KERNELS.failed(lack, **details)
    return NO_KERNELS.warned(f"{lack} At best the driver compiles it on start, for many minutes.", **details)


def _serves(toolkit: Toolkit, capability: str) -> bool:
    return numbers(toolkit.oldest_gpu) <= numbers(capability) <= numbers(toolkit.newest_gpu or "0")


def _own_kernels(build: Build) -> Kernels | None:
    if not build.upstream or not build.release:
        return None
    versions = both(build.component.spec, build.release.spec)
    rows = (row for row in tables().kernels if row.framework == build.component.name)
    return next(
        (row for row in rows if within(versions, row.versions) and overlap(f"=={build.cuda}", row.cuda)), None
    )
