"""The driver against CUDA."""

from collections.abc import Iterator
from functools import partial

from nbkit.model.finding import Check, Finding
from nbkit.model.versions import overlap
from nbkit.rules.builds import Build
from nbkit.rules.case import Case, toolkits
from nbkit.rules.ranges import for_each_user

DRIVER_TOO_OLD = Check(
    "driver-too-old",
    "The driver cannot run the stack's CUDA, even by minor-version compatibility.",
    ("driver", "cuda"),
)
FORWARD_COMPATIBILITY = "https://docs.nvidia.com/deploy/cuda-compatibility/forward-compatibility.html"


def judge_driver(case: Case) -> Iterator[Finding]:
    for pinned in case.parts.get("driver", ()):
        if pinned.version:
            yield from for_each_user(case, partial(_judge, case, pinned.version, "the stack pins"))
    if case.wants_gpu is False or (case.node.gpus == () and not case.node.driver):
        return
    yield from for_each_user(case, partial(_judge, case, case.node.driver, "the node has"), conda_knows=True)


def _judge(case: Case, driver: str | None, holder: str, build: Build) -> Finding:
    rows = toolkits(f"=={build.cuda}.*")
    if not rows:
        return DRIVER_TOO_OLD.skipped(f"The tables have no driver for {build}.")
    toolkit = rows[0]
    need = f"{build} needs driver {toolkit.driver} or newer"
    if not driver:
        return DRIVER_TOO_OLD.unknown(
            f"{need}; the node's is not known.", fix="Give --driver, as nvidia-smi shows it."
        )
    have = f"=={driver}.*"  # `450` stands for its whole branch
    if overlap(have, f">={toolkit.full_driver}"):
        return DRIVER_TOO_OLD.passed(f"Driver {driver} runs {build}.", source=toolkit.source)
    if overlap(have, f">={toolkit.driver}"):
        return DRIVER_TOO_OLD.passed(
            f"Driver {driver} runs {build} by minor-version compatibility; "
            f"code compiled from PTX at run time needs {toolkit.full_driver}.",
            source=toolkit.source,
        )
    if any(package.name.startswith("cuda-compat") for package in case.stack.packages):
        return DRIVER_TOO_OLD.unknown(
            f"{need}, and {holder} {driver}; cuda-compat bridges that on data-centre GPUs and some branches.",
            source=FORWARD_COMPATIBILITY,
        )
    all_features = "" if toolkit.full_driver == toolkit.driver else ", which has all features of that CUDA"
    report = DRIVER_TOO_OLD.warned if build.guessed else DRIVER_TOO_OLD.failed
    return report(
        f"{need}; {holder} {driver}.",
        components=tuple(dict.fromkeys(("driver", "cuda", build.component.name))),
        fix=f"Ask for driver {toolkit.full_driver} or newer{all_features}.",
        source=toolkit.source,
    )
