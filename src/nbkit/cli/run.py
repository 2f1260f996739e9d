"""nbkit run and report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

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
from nbkit.payload.plan import ENGINES, FAULTS

if TYPE_CHECKING:
    from nbkit.store.run_folder import RunFolder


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
        str | None,
        typer.Option(
            metavar="E",
            help=f"How ranks train together: {', '.join(ENGINES)}. By default the first that the stack has.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="quick|large", help="large also times a ResNet-50, and allreduces for longer."),
    ] = None,
    inject: Annotated[
        str | None,
        typer.Option(metavar="FAULT", help=f"Break the last rank on purpose: {', '.join(FAULTS)}."),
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
    from nbkit.model.node import Target
    from nbkit.steps.opening import start_run
    from nbkit.system.progress import say

    options = dict(
        ranks=ranks,
        gpus=gpus,
        nodes=nodes,
        engine=engine,
        size=size,
        inject=inject,
        timeout=timeout,
        strict=strict,
        force=force,
    )
    folder = start_run(stack, options, Target(target, arch, driver, gpu_model), out)
    chosen, page = folder.load().stack, folder.path / "report.html"
    say(f"Testing {chosen.name}")
    try:
        from nbkit.batch.notebooks import execute_notebooks

        execute_notebooks(folder, {"stack": chosen.path, **options, "target": target})
    except KeyboardInterrupt:
        say(f"\nInterrupted; nothing is left running.{f' Report: {page}' * page.exists()}")
        raise
    say("")
    _conclude(folder, format)


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, from any machine.")],
    format: FormatOption = Format.text,
) -> None:
    """Judge a run folder afresh, and write its reports."""
    from nbkit.batch.reporting import report_on

    _conclude(report_on(run), format)


def _conclude(folder: "RunFolder", format: Format) -> NoReturn:
    from nbkit.model.finding import EXIT_CODES
    from nbkit.report.as_json import json_text, report_object
    from nbkit.report.terminal import plain, show, verdict_lines
    from nbkit.rules.runs import assess_run

    assessment, page = assess_run(folder.load()), folder.path / "report.html"
    pointer = [plain(f"Report: {page}")] * page.exists()
    if format is Format.json:
        print(json_text(report_object(assessment)), end="")
        show(pointer, stderr=True)
    else:
        show([*verdict_lines(assessment), *pointer])
    raise typer.Exit(EXIT_CODES[assessment.verdict])
