"""Many runs side by side: a grid of verdicts, their causes, and how they scale."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace
from rich.text import Text

from nbkit.model.assessment import Judgement
from nbkit.model.finding import Finding, Status, Verdict, worst_first
from nbkit.model.outline import Outline
from nbkit.report.as_json import json_data, judgement_object
from nbkit.report.judged import Judged
from nbkit.report.markup import printable, render
from nbkit.report.plot import Plot
from nbkit.report.plots import scaling_plot
from nbkit.report.table import Table
from nbkit.report.terminal import finding_lines, plain, verdict_line
from nbkit.rules.wording import count, listing

MOST_LISTED = 50


class Cause(NamedTuple):
    first: Finding
    runs: list[Outline]

    @property
    def where(self) -> str:
        return listing((Path(run.path).name for run in self.runs), most=4)

    @property
    def folded(self) -> Finding:
        return replace(
            self.first, evidence=f"{count(len(self.runs), 'run')}: {self.where}", ranks=(), hosts=()
        )


class Summary(Judged):
    """It displays itself in a notebook, and each of its tables gives a DataFrame."""

    def __init__(self, runs: Sequence[Outline], report_of: Callable[[Path], dict[str, Any]]) -> None:
        self._runs, self._report_of = runs, report_of

    @property
    def verdict(self) -> str:
        """The worst."""
        return min((run.verdict for run in self._runs), key=get_args(Verdict).index)

    @property
    def headline(self) -> str:
        told = f"{count(len(self._runs), 'run')}: {_tally(self._runs)}."
        stopping = [cause for cause in self._causes if cause.first.bars_a_pass]
        return (
            f"{told} Most often: {max(stopping, key=lambda cause: len(cause.runs)).first.message}"
            if stopping
            else told
        )

    @property
    def runs(self) -> Table:
        return _runs_table(self._runs)

    @property
    def grid(self) -> Table:
        """The verdicts, by stack and engine against the number of ranks."""
        sizes = sorted({run.ranks for run in self._runs}, key=lambda ranks: ranks or 0)
        columns = ["stack", *(count(ranks, "rank") if ranks else "untrained" for ranks in sizes)]
        rows = (
            [label, *(_tally([run for run in runs if run.ranks == ranks]) for ranks in sizes)]
            for label, runs in self._series.items()
        )
        return Table(columns, rows)

    @property
    def roster(self) -> Table:
        """Who is ready, and who is stuck on what: each person's latest run, experiments apart."""
        by_time = sorted(self._runs, key=lambda run: (not run.is_experiment, run.started))
        latest = {run.user: run for run in by_time if run.user}
        stuck_first = sorted(
            latest.values(), key=lambda run: (get_args(Verdict).index(run.verdict), run.user)
        )
        return Table(("person", "status", "stack", "started", "stuck on"), map(_roster_row, stuck_first))

    @property
    def causes(self) -> Table:
        """What needs attention, with the runs that share each finding."""
        rows = (
            (each.first.status, each.first.id, len(each.runs), each.first.message, each.first.fix, each.where)
            for each in self._causes
        )
        return Table(("status", "id", "runs", "such as", "fix", "where"), rows)

    def plot(self) -> Plot | None:
        """Samples a second against ranks; None unless some stack has run on two numbers of them."""
        return scaling_plot(self._series)

    def to_dict(self) -> dict[str, Any]:
        """With each run's own report under `results`."""
        results = [{**self._report_of(Path(run.path)), "path": run.path} for run in self._runs]
        return dict(
            json_data({**judgement_object(self._judgement), "verdict": self.verdict, "results": results})
        )

    def to_csv(self) -> str:
        with io.StringIO() as text:
            csv.writer(text).writerows(
                [_inert(cell) for cell in row] for row in (_COLUMNS, *map(_row, self._runs))
            )
            return text.getvalue()

    def to_html(self) -> str:
        """A page of one file."""
        return self._render("summary.html")

    def _repr_html_(self) -> str:
        return self._render("summary_in_notebook.html")

    def _render(self, template: str) -> str:
        worst = sorted(self._runs, key=lambda run: get_args(Verdict).index(run.verdict))
        return render(
            template,
            summary=self,
            causes=[cause.folded for cause in self._causes],
            listed=_runs_table(worst[:MOST_LISTED], brief=True),
            total=len(self._runs),
        )

    @property
    def _judgement(self) -> Judgement:
        findings = (
            replace(finding, message=f"{Path(run.path).name}: {finding.message}")
            for run in self._runs
            for finding in run.findings
        )
        return Judgement(self.headline, worst_first(findings), strict=False)

    @cached_property
    def _series(self) -> dict[str, list[Outline]]:
        """A run that never trained has no engine, and goes with its stack's others."""
        kinds: dict[str, dict[str, None]] = defaultdict(dict)
        for run in (run for run in self._runs if run.engine):
            kinds[run.stack.name][_kind(run)] = None
        series = defaultdict(list)
        for run in self._runs:
            name = run.stack.name or "(unreadable)"
            series[f"{name} ({_kind(run)})" if len(kinds[name]) > 1 and run.engine else name].append(run)
        return dict(sorted(series.items()))

    @cached_property
    def _causes(self) -> list[Cause]:
        causes: dict[tuple[str, str], Cause] = {}
        for run in self._runs:
            own = (each for each in run.findings if each.needs_attention and not each.is_consequence)
            for key, finding in {(each.status, each.id): each for each in own}.items():
                causes.setdefault(key, Cause(finding, [])).runs.append(run)
        return sorted(
            causes.values(),
            key=lambda cause: (
                not cause.first.bars_a_pass,
                get_args(Status).index(cause.first.status),
                -len(cause.runs),
            ),
        )


def summary_lines(summary: Summary) -> list[Text]:
    causes = (line for cause in summary._causes for line in (*finding_lines(cause.folded), Text()))
    people = [plain(f"{summary.roster!r}\n")] * (len(summary.roster) > 1)
    return [*people, plain(f"{summary.grid!r}\n"), *causes, verdict_line(summary.verdict, summary.headline)]


_COLUMNS = (
    "run",
    "verdict",
    "stack",
    "engine",
    "ranks",
    "nodes",
    "samples/s",
    "started",
    "cause",
    "headline",
    "person",
)


def _row(run: Outline) -> tuple[object, ...]:
    cause = next((finding.id for finding in run.findings if finding.bars_a_pass), None)
    nodes = len(run.training.hosts) if run.training else None
    return (
        run.path,
        run.verdict,
        run.stack.name,
        run.engine,
        run.ranks,
        nodes,
        run.samples_per_second,
        run.started,
        cause,
        run.headline,
        run.user,
    )


def _roster_row(run: Outline) -> tuple[object, ...]:
    cause = next((finding for finding in run.findings if finding.bars_a_pass), None)
    started = run.started[:16].replace("T", " ")
    return run.user, run.verdict, run.stack.name, started, cause and cause.message


def _runs_table(runs: Sequence[Outline], brief: bool = False) -> Table:
    if brief:
        rows = ((run.verdict, Path(run.path).name, run.samples_per_second, run.headline) for run in runs)
        return Table(("status", "run", "samples/s", "headline"), rows)
    return Table(_COLUMNS, map(_row, runs))


def _kind(run: Outline) -> str:
    return f"{run.engine}{', large' * bool(run.training and run.training.size == 'large')}"


def _tally(runs: Sequence[Outline]) -> str:
    verdicts = Counter(run.verdict for run in runs)
    if len(runs) == 1:
        return runs[0].verdict
    return ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in get_args(Verdict) if verdicts[verdict])


def _inert(cell: object) -> object:
    """A spreadsheet would take text that starts with one of these for a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
