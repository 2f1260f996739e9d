"""nbkit run"""

from pathlib import Path
from typing import Annotated

import typer

from nbkit.cli.options import (
    ArchOption,
    DriverOption,
    Format,
    FormatOption,
    GpuModelOption,
    StackArgument,
    StrictOption,
    TargetOption,
)


def run(
    stack: StackArgument = None,
    ranks: Annotated[
        int | None, typer.Option(metavar="N", help="Ranks in all. By default one a GPU, else 2.")
    ] = None,
    gpus: Annotated[int | None, typer.Option(metavar="N", help="GPUs of one node; 0 for CPUs.")] = None,
    nodes: Annotated[
        int | None, typer.Option(metavar="N", help="Nodes. Only 1 can be tested so far.")
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="E", help="How ranks train together: horovod-tensorflow.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The deadline, installing apart. By default 600.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. By default a new one in ./nbkit-runs.")
    ] = None,
    target: TargetOption = None,
    arch: ArchOption = None,
    driver: DriverOption = None,
    gpu_model: GpuModelOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Install and train even if the tables rule it out.")
    ] = False,
    strict: StrictOption = False,
    format: FormatOption = Format.text,
) -> None:
    """Install a stack, train on it, and write a report."""
    from nbkit.model.finding import EXIT_CODES
    from nbkit.model.node import Target
    from nbkit.report.terminal import plain, show, verdict_lines
    from nbkit.rules.runs import assess_run
    from nbkit.steps.opening import start_run
    from nbkit.system.progress import say

    options = dict(
        ranks=ranks, gpus=gpus, nodes=nodes, engine=engine, timeout=timeout, strict=strict, force=force
    )
    folder = start_run(stack, options, Target(target, arch, driver, gpu_model), out)
    page = folder.path / "report.html"
    say(f"Testing {folder.load().stack.name}")
    try:
        from nbkit.batch.notebooks import execute_notebooks

        execute_notebooks(folder, {**options, "target": target})
    except KeyboardInterrupt:
        say(f"\nInterrupted; nothing is left running.{f' Report: {page}' * page.exists()}")
        raise

    assessment = assess_run(folder.load())
    if format is Format.json:
        print((folder.path / "report.json").read_text(encoding="utf-8"), end="")
        say(f"Report: {page}")
    else:
        say("")
        show([*verdict_lines(assessment), plain(f"Report: {page}")])
    raise typer.Exit(EXIT_CODES[assessment.verdict])
