"""nbkit report, cancel and summary"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from nbkit.cli.options import Format, FormatOption, RunArgument


class SummaryFormat(str, Enum):
    text = "text"
    json = "json"
    html = "html"
    csv = "csv"
    junit = "junit"


def report(run: RunArgument, format: FormatOption = Format.text) -> None:
    """Pick up a run, judge it afresh, and write its reports."""
    from nbkit.batch.reporting import report_on
    from nbkit.cli.output import conclude_run

    conclude_run(report_on(run), format)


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
    """Set many runs side by side, with their causes grouped.

    Runs of several people also give a roster: who is ready, and who is stuck on what.
    """
    from nbkit.cli.output import conclude_summary
    from nbkit.steps.summary import summary as summarise

    conclude_summary(summarise(*runs), format)
