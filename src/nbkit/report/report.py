"""The result, as a notebook sees it."""

from typing import Any

from nbkit.model.assessment import Assessment
from nbkit.model.errors import InputError
from nbkit.model.training import Rank
from nbkit.report import rank_tables, tables
from nbkit.report.as_json import json_data, report_object
from nbkit.report.judged import Judged
from nbkit.report.markup import render
from nbkit.report.plot import Plot
from nbkit.report.plots import PLOTS
from nbkit.report.table import Table
from nbkit.rules.hosts import nodes_of


class Report(Judged):
    """A verdict, the findings behind it, and the facts behind those."""

    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment

    @property
    def verdict(self) -> str:
        """`pass`, `fail` or `incomplete`."""
        return self._assessment.verdict

    @property
    def headline(self) -> str:
        """The cause, or how far the proof reaches."""
        return self._assessment.headline

    @property
    def findings(self) -> Table:
        """Worst first, and a cause before its consequences."""
        return tables.findings_table(self._assessment.findings)

    @property
    def stack(self) -> Table:
        """The components and their versions."""
        return tables.stack_table(self._assessment)

    @property
    def node(self) -> Table:
        """What is known of the node."""
        return tables.node_table(self._assessment.node)

    @property
    def ranks(self) -> Table:
        """What each rank reported."""
        return rank_tables.ranks_table(self._ranks)

    @property
    def steps(self) -> Table:
        """The loss and time of every step on every rank."""
        return rank_tables.steps_table(self._ranks)

    @property
    def gpus(self) -> Table:
        """The state of each GPU."""
        run, node = self._assessment.run, self._assessment.node
        return tables.gpus_table(nodes_of(run) if run else filter(None, [node]))

    @property
    def libraries(self) -> Table:
        """What was declared, installed and really loaded."""
        return rank_tables.libraries_table(self._assessment.run)

    @property
    def bandwidth(self) -> Table:
        """The allreduce sweep."""
        return rank_tables.bandwidth_table(self._ranks)

    def plot(self, subject: str = "training") -> Plot | None:
        """Of `training`, `bandwidth`, `gpus`, `pairs` or `comparison`; None if that was not measured."""
        if subject not in PLOTS:
            raise InputError(f"there is no plot of {subject!r}; the plots are {', '.join(PLOTS)}")
        return PLOTS[subject](self._assessment.run) if self._assessment.run else None

    def to_dict(self) -> dict[str, Any]:
        """The same as report.json."""
        return dict(json_data(report_object(self._assessment)))

    def _repr_html_(self) -> str:
        return render("notebook.html", assessment=self._assessment)

    @property
    def _ranks(self) -> tuple[Rank, ...]:
        return self._assessment.run.ranks if self._assessment.run else ()
