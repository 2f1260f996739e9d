"""What the tables say is retired, and what they do not reach."""

from collections.abc import Iterator

from nbkit.knowledge.tables import tables
from nbkit.model.finding import Check, Finding
from nbkit.model.versions import overlap, within
from nbkit.rules.builds import releases_of
from nbkit.rules.case import Case, toolkits
from nbkit.rules.ranges import plausible
from nbkit.rules.wording import evidence, label

OUTSIDE = Check("outside-the-tables")
NO_HOROVOD = Check("horovod-absent")
_ADD_ROWS = "Test it with `nbkit run`, or add rows through NBKIT_KNOWLEDGE."


def judge_retired(case: Case) -> Iterator[Finding]:
    for row in tables().retired:
        for component in case.parts.get(row.component, [])[:1]:
            package = component.package
            is_meant = not row.pip_package or (package.manager, package.name) == ("pip", row.pip_package)
            if is_meant and within(component.spec, row.versions):
                blamed = (row.component,) * (row.status != "pass")
                yield Finding(
                    f"retired-{row.id}",
                    row.status,
                    row.message,
                    blamed,
                    evidence(component),
                    row.fix,
                    row.source,
                )


def judge_coverage(case: Case) -> Iterator[Finding]:
    beyond = f"is outside nbkit's tables of {tables().date}"
    for name in (*case.frameworks, "cuda"):
        for component in case.parts.get(name, [])[:1]:
            details = dict(components=(name,), evidence=evidence(component), fix=_ADD_ROWS)
            if any(build.device == "rocm" for build in case.frameworks.get(name, ())):
                yield OUTSIDE.left_open(f"{label(component)} is built for ROCm, which {beyond}.", **details)
            elif not (toolkits(component.spec) if name == "cuda" else releases_of(name, component.spec)):
                yield OUTSIDE.left_open(f"{label(component)} {beyond}.", **details)
    for build in case.newest:
        if build.cuda and not toolkits(f"=={build.cuda}.*"):
            yield OUTSIDE.left_open(f"The CUDA of {build} {beyond}.", components=("cuda",), fix=_ADD_ROWS)
    for row in tables().retired:
        for component in case.parts.get(row.component, [])[:1]:
            if (
                row.last
                and row.component not in case.frameworks
                and not overlap(plausible(component), f"<={row.last}")
            ):
                yield OUTSIDE.unknown(
                    f"{label(component)} {beyond}.", components=(row.component,), fix=_ADD_ROWS
                )
    for model, capability in case.gpus.items():
        if not capability:
            yield OUTSIDE.left_open(
                f"The GPU {model} {beyond}.",
                components=("gpu",),
                fix="Run `nbkit node` on that machine, or give its compute capability in a --target file.",
            )
    if "horovod" not in case.parts:
        yield NO_HOROVOD.skipped("The stack has no Horovod.")
