"""report.html: one file, with no script and nothing to fetch."""

import shlex

from msgspec.structs import asdict

from nbkit.model.assessment import Assessment
from nbkit.model.request import Request
from nbkit.model.run import RunRecord
from nbkit.report import rank_tables, tables
from nbkit.report.markup import render
from nbkit.report.plots import PLOTS
from nbkit.rules.hosts import nodes_of
from nbkit.rules.wording import last_lines


def page_text(assessment: Assessment, run: RunRecord) -> str:
    shown, nodes = rank_tables.telling_ranks(run.ranks), nodes_of(run)
    blamed = {
        host for finding in assessment.concerns if "gpu" in finding.components for host in finding.hosts
    }
    shown_nodes = sorted(nodes, key=lambda node: node.name not in blamed)[:4]
    return render(
        "page.html",
        hosts=[node.name for node in nodes],
        assessment=assessment,
        run=run,
        stack=tables.stack_table(assessment),
        probe=tables.probe_table(run.probe),
        node=tables.node_table(run.node),
        target=tables.node_table(run.target_node),
        gpus=tables.gpus_table(shown_nodes),
        ranks=rank_tables.ranks_table(shown),
        libraries=rank_tables.libraries_table(run),
        bandwidth=rank_tables.bandwidth_table(run.ranks),
        pictures={subject: plot(run) for subject, plot in PLOTS.items()},
        said={finding.id: finding.message for finding in assessment.findings},
        log_tail=last_lines(run.logs.get("logs/training.log", ""), 40)[-10_000:],
        command=_command(run),
        launcher=shlex.join(run.launch.command) if run.launch else "",
    )


def _command(run: RunRecord) -> str:
    words = ["nbkit", "run", run.stack.path]
    for name in Request.__struct_fields__:
        value = getattr(run.request, name)
        if value != getattr(Request(), name):
            words += [f"--{name}" if value is True else f"--{name}={value}"]
    for name, value in asdict(run.target).items():
        words += [f"--{name.replace('_', '-')}", value] if value else []
    return shlex.join(words)
