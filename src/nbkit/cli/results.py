"""nbkit report, cancel and summary"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from nbkit.cli.options import Format, FormatOption

if TYPE_CHECKING:
    from nbkit.report.summary import Summary
    from nbkit.store.run_folder import RunFolder

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]


class SummaryFormat(str, Enum):
    text = "text"
    json = "json"
    html = "html"
    csv = "csv"


def report(run: RunArgument, format: FormatOption = Format.text) -> None:
    """Pick up a run, judge it afresh, and write its reports."""
    from nbkit.batch.reporting import report_on

    conclude(report_on(run), format)


def cancel(run: RunArgument) -> None:
    """End a run's job or ranks."""
    from nbkit.steps.jobs import cancel_run

    print(cancel_run(run))


def summary(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders, or folders that hold them.")
    ],
    format: Annotated[SummaryFormat, typer.Option(help="How to print the result.")] = SummaryFormat.text,
) -> None:
    """Set many runs side by side, with their causes grouped."""
    from nbkit.steps.summary import summary as summarise

    conclude_many(summarise(*runs), format.value)


def conclude_many(summary: "Summary", format: str, page: Path | None = None) -> NoReturn:
    from nbkit.model.finding import EXIT_CODES
    from nbkit.report.as_json import json_text
    from nbkit.report.summary import summary_lines
    from nbkit.report.terminal import plain, show

    texts = {"json": lambda: json_text(summary.to_dict()), "html": summary.to_html, "csv": summary.to_csv}
    if format in texts:
        print(texts[format](), end="")
    else:
        show(summary_lines(summary))
    show([plain(f"Report: {page}")] * bool(page), stderr=format in texts)
    raise typer.Exit(EXIT_CODES[summary.verdict])


def conclude(folder: "RunFolder", format: Format) -> NoReturn:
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


@contextmanager
def stopped_by_install(stack: str) -> Iterator[None]:
    from nbkit.environments.install import InstallError
    from nbkit.model.finding import EXIT_CODES, verdict_of
    from nbkit.report.terminal import finding_lines, show
    from nbkit.rules.setbacks import judge_setback

    try:
        yield
    except InstallError as error:
        finding = judge_setback(error.setback, stack)
        show(finding_lines(finding), stderr=True)
        raise typer.Exit(EXIT_CODES[verdict_of((finding,), strict=False)]) from None
