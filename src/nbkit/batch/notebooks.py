"""A whole run: papermill executes the three notebooks, in one kernel."""

import logging
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import papermill
from jupyter_client.manager import AsyncKernelManager
from msgspec.structs import asdict
from nbclient.exceptions import DeadKernelError

from nbkit.batch.kernel import private_kernel
from nbkit.launch import queue
from nbkit.model.errors import InputError, NotReady
from nbkit.model.run import RunRecord, Setback
from nbkit.report.files import write_reports
from nbkit.steps.opening import start_run
from nbkit.store.files import is_disk_full
from nbkit.store.places import bundled
from nbkit.store.run_folder import RunFolder
from nbkit.system.progress import say

NOTEBOOKS = ("01_environment.ipynb", "02_training.ipynb", "03_report.ipynb")


def run_whole(run: RunRecord, out: Path | None) -> RunFolder:
    """However this ends, the folder has a report."""
    folder = start_run(run, out)
    say(f"Testing {run.stack.name}")
    try:
        execute_notebooks(
            folder, NOTEBOOKS, stack=run.stack.path, target=run.target.target, **asdict(run.request)
        )
    except KeyboardInterrupt:
        _close(folder, Setback("interrupt", ""))
        job = folder.load_notes().job
        left = (
            f"job {job.id} could not be cancelled" if job and not job.is_over else "nothing is left running"
        )
        say(f"\nInterrupted; {left}. Report: {folder.path / 'report.html'}")
        raise
    except DeadKernelError:
        _close(folder, Setback("notebook", "The kernel died; it may have been killed for its memory."))
    except OSError as error:
        if not is_disk_full(error):
            raise
        _close(folder, Setback("disk", str(error)))
    except (InputError, papermill.PapermillExecutionError) as error:
        _close(folder, Setback("notebook", getattr(error, "evalue", str(error))))
        raise
    say("")
    return folder


def execute_notebooks(folder: RunFolder, names: Sequence[str], **options: object) -> None:
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # it would repeat the progress that we relay
    with private_kernel(folder.log("kernel")) as kernel:
        for name in names:
            _execute(name, folder, {**options, "out": str(folder.path)}, kernel)


def _execute(
    name: str, folder: RunFolder, parameters: Mapping[str, object], kernel: AsyncKernelManager
) -> None:
    try:
        papermill.execute_notebook(
            _literal(bundled("notebooks") / name),
            _literal(folder.path / name),
            parameters,
            km=kernel,
            progress_bar=False,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in (InputError.__name__, OSError.__name__, PermissionError.__name__):
            raise InputError(error.evalue) from None
        if error.ename != NotReady.__name__:  # a verdict, which the report will give
            raise


def _literal(path: Path) -> str:
    """papermill fills in {fields} in paths."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _close(folder: RunFolder, setback: Setback) -> None:
    """The report notebook cannot be counted on now."""
    folder.note_setback(setback)
    if (job := folder.load_notes().job) and not job.is_over:
        queue.cancel(job, folder)
    write_reports(folder, folder.load())
