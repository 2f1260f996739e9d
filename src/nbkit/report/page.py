"""report.html: one file, with no script and nothing to fetch."""

import shlex

from msgspec.structs import asdict

from nbkit.model.assessment import Assessment
from nbkit.model.run import Request, RunRecord
from nbkit.report import tables
from nbkit.report.markup import render
from nbkit.report.plots import training_plot


def page_text(assessment: Assessment, run: RunRecord) -> str:
    return render(
        "page.html",
        assessment=assessment,
        run=run,
        stack=tables.stack_table(assessment),
        probe=tables.probe_table(run.probe),
        node=tables.node_table(run.node),
        target=tables.node_table(run.target_node),
        ranks=tables.ranks_table(run.ranks),
        picture=training_plot(run.ranks),
        command=_command(run),
        launcher=shlex.join(run.launch.command) if run.launch else "",
    )


def _command(run: RunRecord) -> str:
    words = ["nbkit", "run", run.stack.path]
    for name in Request.__struct_fields__:
        value = getattr(run.request, name)
        if value != getattr(Request(), name):
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    for name, value in asdict(run.target).items():
        words += [f"--{name.replace('_', '-')}", value] if value else []
    return shlex.join(words)
