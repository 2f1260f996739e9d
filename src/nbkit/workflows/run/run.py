"""The `Run` class: one test of a stack, on this node or in a job, taken step by step."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

from nbkit.environments.catalogue import runnable_stack
from nbkit.environments.claims import claim, drop_claim
from nbkit.environments.errors import InstallError
from nbkit.environments.inventory import take_inventory
from nbkit.environments.provide import provide
from nbkit.kernels.own_notebook import prepare_notebook
from nbkit.knowledge.load import load_knowledge
from nbkit.launch import cluster, local
from nbkit.launch.node_probe import probe_node, probing_node
from nbkit.launch.payload import Stuck
from nbkit.launch.relay import relaying_script
from nbkit.launch.run_state import RunState
from nbkit.model.errors import InputError
from nbkit.model.node import Node, Target
from nbkit.model.request import OPTIONS
from nbkit.model.run import RunRecord, Setback
from nbkit.readers.stacks.installed import read_installed
from nbkit.report.files import write_reports
from nbkit.report.link import ReportLink
from nbkit.report.plots.plot import importing_matplotlib
from nbkit.report.report import Report
from nbkit.report.tables.explained import ExplainedTable
from nbkit.report.tables.facts import node_table, probe_table
from nbkit.report.tables.ranks import ranks_table
from nbkit.report.tables.table import Table
from nbkit.rules.run.assess import assess_run, can_continue
from nbkit.store.files import is_disk_full, log_to
from nbkit.store.privacy import mask_and_share
from nbkit.store.run_folder import RunFolder
from nbkit.workflows.evidence import evidence_of_run, read_contents
from nbkit.workflows.existing_runs import update_job_state
from nbkit.workflows.run.checkout import record_checkout
from nbkit.workflows.run.import_in_ranks import before_launch, import_and_train, probe_unless_ranks_can
from nbkit.workflows.run.notebook_chain import continued_options, save_chain
from nbkit.workflows.run.prepare import join_run, prepare_run, start_run

_INSTALLED_HERE: set[Path] = set()  # the runs whose environments this process has set up


def _with_each_option(declared: Signature) -> Signature:
    """Spell out `**options`, so that Jupyter's help and completion show them."""
    *named, _ = declared.parameters.values()
    options = (
        Parameter(each.name, Parameter.KEYWORD_ONLY, default=None, annotation=each.kind | None)
        for each in OPTIONS.values()
    )
    return declared.replace(parameters=[*named, *options])


class Run:
    """One test of a stack, and the folder that records it. The options are the same as for `nbkit run`.

    If `out` already holds a run, that run is opened. Its options can be changed until training starts. Each
    step first performs any earlier steps that are missing. A step that fails does not raise an exception: it
    records a finding, and the later steps do nothing.
    """

    def __init__(
        self,
        stack: str | os.PathLike[str] | None = None,
        *,
        target: str | os.PathLike[str] | None = None,
        out: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        # papermill turns `-p out 2027` into a number.
        name, node = (None if each is None else str(each) for each in (stack, target))
        path = None if out is None else Path(os.path.expanduser(str(out))).resolve()
        self._is_new = not (path and RunFolder(path).holds_run)
        if path and not self._is_new:
            self._folder = RunFolder(path)
            join_run(self._folder, name, options, node)
            update_job_state(self._folder)
        else:
            self._folder = start_run(prepare_run(name, options, Target(node), out=path), path)

    __init__.__signature__ = _with_each_option(signature(__init__))  # type: ignore[attr-defined]

    @classmethod
    def of_notebook(cls, number: int, variables: Mapping[str, Any]) -> "Run":
        """Return the run for notebook 1, 2 or 3 from its `globals()`. By default they share one run."""
        names = ("stack", "target", "out", *OPTIONS)
        given = {name: variables[name] for name in names if variables.get(name) is not None}
        options = continued_options(number, given)
        save_chain(number, given, None)  # if the input is bad, the next notebook must not show an older run
        run = cls(**options)
        save_chain(number, given, run.folder)
        return run

    @property
    def folder(self) -> Path:
        """The folder that holds the run's data, logs and reports."""
        return self._folder.path

    @property
    def is_new(self) -> bool:
        """False when `out` already held this run."""
        return self._is_new

    def __repr__(self) -> str:
        run = self._folder.load_notes()
        return f"Run of {run.stack.name}, started {run.started[:16].replace('T', ' ')}, in {self.folder}"

    def probe_node(self) -> Table:
        """Inspect this machine, if the ranks will run here. A job inspects its own compute nodes."""
        with self._step() as run:
            if run.placement == "here":
                with probing_node() as node:
                    load_knowledge()  # the next step needs the tables, so read them while waiting
                    self._folder.note(node=node())
        return node_table(self._record.node)

    def install(self) -> Table:
        """Install the stack, unless it is cached, is already installed, or a check has ruled it out."""
        if not self._record.node:
            self.probe_node()
        with self._step() as run:
            if can_continue(run, load_knowledge()):
                # Read the stack file again: secrets are masked in the record, and a channel may need one.
                stack = runnable_stack(run.stack.address, python=run.request.python)
                here = run.node or (probe_node() if run.placement == "allocation" else Node())
                with log_to(self._folder.log("install")) as log:
                    environment = provide(stack, here, run.target_node, log)
                installed = read_installed(Path(environment.prefix)) if environment.prefix else None
                self._folder.note(environment=environment, installed=installed)
                claim(environment, self.folder)
                _INSTALLED_HERE.add(self.folder)
        return self.report().stack

    def probe_stack(self) -> Table:
        """List the installed packages and import the frameworks. A job does the imports on its own node."""
        self._examine_stack(may_defer_import=self._record.defers_import)
        return probe_table(self._record.probe)

    def train(self) -> Table:
        """Run the training pass, then your own work, if any. A run can train only once."""
        if (
            self._record.environment
            and not RunState(self._folder).has_begun
            and self.folder not in _INSTALLED_HERE
        ):
            # Another process prepared it, perhaps on another node, or before the stack file was edited.
            self._folder.note(node=None, environment=None)
            self._examine_stack(may_defer_import=True)
        elif not (self._record.probe if self._record.placement == "here" else self._record.inventory):
            self._examine_stack(may_defer_import=True)
        with self._step() as run, importing_matplotlib():
            if run.environment and not run.setback and run.probe and run.probe.awaits_import:
                import_and_train(run.environment, run, self._folder)
                run = self._record
            if run.environment and can_continue(before_launch(run), load_knowledge()):
                if run.own_work:
                    self._prepare_own_work(run)
                with relaying_script(self._folder) if run.script or run.command else nullcontext():
                    launch = local.start_passes if run.placement == "here" else cluster.train
                    launch(run.environment, run, self._folder)
            self._folder.note()  # this write fails if the disk filled up while the ranks ran
        if RunState(self._folder).may_be_scrubbed:
            mask_and_share(self.folder)
            drop_claim(self.folder)
        ranks = ranks_table(self._record.ranks)
        return ranks if len(ranks) else ExplainedTable(ranks, self.report())

    def environment_report(self) -> Report:
        """Report on the node and the stack only, to show any problem that would prevent training."""
        return Report(assess_run(self._record, load_knowledge(), expect_training=False))

    def report(self) -> Report:
        """Report on the whole run. The verdict cannot be `pass` before the run has trained."""
        return Report(assess_run(self._record, load_knowledge()))

    def write_report(self) -> Report:
        """Return the same as `report()`, and write it to report.html, report.json and junit.xml."""
        return Report(write_reports(self._folder))

    def report_link(self) -> ReportLink:
        """A link to report.html, for a notebook to display after `write_report()`."""
        return ReportLink(self.folder / "report.html")

    def _examine_stack(self, may_defer_import: bool) -> None:
        if not self._record.environment:
            self.install()
        with self._step() as run:
            if not run.environment or run.setback:
                return
            with ThreadPoolExecutor(1) as pool:  # the stack's Python uses only one core
                contents = pool.submit(read_contents, run)
                inventory = pool.submit(take_inventory, run.environment.prefix, run.environment.container)
                if run.placement == "here":
                    probe = probe_unless_ranks_can if may_defer_import else local.probe_stack
                    probe(run.environment, run, self._folder)
                evidence = evidence_of_run(run, contents.result())
            self._folder.note(inventory=inventory.result(), evidence=evidence)

    def _prepare_own_work(self, run: RunRecord) -> None:
        if run.notebook:
            prepare_notebook(run.notebook, run, self._folder)
        checkout = None if run.replay else record_checkout(run.own_work[0].cwd, self._folder)
        self._folder.save_orders(run, checkout)

    @property
    def _record(self) -> RunRecord:
        return self._folder.load()

    @contextmanager
    def _step(self) -> Iterator[RunRecord]:
        """Yield the run's record, and record any setback that stops the step early."""
        run = self._record
        if run.job or RunState(self._folder).has_begun:
            raise InputError(
                f"the run in {self.folder} has already started or finished; use another `out`, or omit it"
            )
        try:
            yield run
        except InstallError as error:
            self._folder.note_setback(error.setback)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self._folder.note_setback(Setback("disk", str(error)))
        except Stuck as error:
            self._folder.note_setback(Setback("deadline", f"after {run.request.timeout:g} s, {error}"))
        except KeyboardInterrupt:
            self._folder.note_setback(Setback("interrupt", ""))
            raise
