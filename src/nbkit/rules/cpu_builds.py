"""Would the framework use the GPUs at all?"""

from collections.abc import Iterator

from nbkit.model.finding import Check, Finding
from nbkit.model.versions import numbers
from nbkit.rules.builds import Build, releases_of
from nbkit.rules.case import Case
from nbkit.rules.wording import evidence, label, listing

CPU_BUILD = Check("cpu-build-on-gpu-node", "A CPU build would leave the GPUs idle.")


def judge_cpu_builds(case: Case) -> Iterator[Finding]:
    if not case.gpus:
        return
    # One CPU framework beside a GPU one is usual, and so is a CPU stack on a workstation.
    is_mistake = all(build.device == "cpu" for build in case.newest) and (
        case.wants_gpu or "cuda" in case.parts
    )
    for build in case.newest:
        details = dict(components=(build.component.name,), evidence=evidence(build.component))
        if build.device == "cpu":
            report = CPU_BUILD.failed if is_mistake else CPU_BUILD.warned
            yield report(
                f"{label(build.component)} is a CPU build, and would leave the {listing(case.gpus)} idle.",
                fix=_cuda_build(build, case),
                **details,
            )
        elif build.device is None and "cuda" not in case.parts:
            yield CPU_BUILD.unknown(
                f"The stack does not say whether {label(build.component)} is a CUDA build.",
                fix=_cuda_build(build, case),
                **details,
            )


def _cuda_build(build: Build, case: Case) -> str:
    name = build.component.name
    release = build.release or releases_of(name)[-1]
    current = build.component.version or ""
    version = current if len(numbers(current)) > 2 else release.latest or f"{release.series}.*"
    if build.component.package.manager == "conda":
        advice = f'Ask for a CUDA build ("{name}={version}=*cuda*")'
        is_cpuonly = any(package.name == "cpuonly" for package in case.stack.packages)
        return f"{advice}, and drop cpuonly." if is_cpuonly else f"{advice}."
    cuda = release.plain if release.plain in release.cuda else "".join(release.cuda[-1:])
    tag = f"cu{cuda}".replace(".", "")
    wheels = {
        "tensorflow": f"tensorflow{'-gpu' if numbers(version) < (2, 1) else ''}=={version}, on x86_64",
        "pytorch": f"torch=={version}+{tag}, from https://download.pytorch.org/whl/{tag}",
        "jax": f"jax[cuda{cuda}]=={version}",
        "mxnet": f"mxnet-{tag}=={version}",
        "cntk": f"cntk-gpu=={version}",
    }
    return f"Use {wheels[name]}."
