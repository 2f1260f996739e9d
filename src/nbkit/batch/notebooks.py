"""Executes the three notebooks of a run with papermill, in one kernel, or only the report notebook."""

import json
import os
import platform
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from jupyter_client.manager import AsyncKernelManager
from msgspec.structs import asdict

from nbkit.batch.copies import NOTEBOOKS, notebook_to_run
from nbkit.kernels.private import CellFailed, KernelDied, execute, own_kernel, private_kernel
from nbkit.launch.run_state import RunState, driver_of
from nbkit.launch.schedulers import queue
from nbkit.launch.schedulers.client import COMMAND_SECONDS
from nbkit.model.errors import InputError, NotReady
from nbkit.model.request import Request
from nbkit.model.run import RunRecord, Setback
from nbkit.report.files import write_reports
from nbkit.report.link import SAVED_IN
from nbkit.store.files import file_sha256, is_disk_full, write_atomically
from nbkit.store.places import bundled
from nbkit.store.run_folder import RunFolder
from nbkit.store.secrets import Redactor
from nbkit.system.progress import say
from nbkit.system.streams import non_blocking
from nbkit.workflows.existing_runs import open_and_update_run
from nbkit.workflows.run.prepare import start_run

_INPUT_ERRORS = {"InputError", "OSError", *(kind.__name__ for kind in OSError.__subclasses__())}
# The notebooks need these. The kernel imports them while this process is still importing papermill.
_IMPORTED_EARLY = ("nbkit.workflows.run.run", "pandas")


def start_and_execute(run: RunRecord, out: Path | None) -> RunFolder:
    return execute_run(start_run(run, out, other_names=NOTEBOOKS))


def execute_run(folder: RunFolder) -> RunFolder:
    """Execute the notebooks for a run. A report is written even if they fail or are interrupted."""
    run = folder.load_notes()
    notebooks = [
        bundled("notebooks") / name if run.is_repeat else notebook_to_run(name) for name in NOTEBOOKS
    ]
    options = dict(asdict(run.request), stack=run.stack.address, target=run.target.target)
    try:
        checksums = {path.name: file_sha256(path) for path in notebooks}
        edited = [
            path
            for path in notebooks
            if checksums[path.name] != file_sha256(bundled("notebooks") / path.name)
        ]
        # An edited notebook may use what the import shows before it trains, or may not train at all.
        folder.note(
            driver=driver_of(os.getpid()), checksums=run.checksums | checksums, defers_import=not edited
        )
        say(f"Testing {run.stack.name}")
        for path in edited:
            say(f"Using your own {path}")
        execute_notebooks(folder, notebooks, options, folder.log("kernel"))
    except KeyboardInterrupt:
        _abort_and_report(folder, Setback("interrupt", ""))
        job = folder.load_notes().open_job
        left = f"job {job.id} could not be cancelled" if job else "nothing is left running"
        say(f"\nInterrupted; {left}. Report: {folder.path / 'report.html'}")
        raise
    except KernelDied:
        _abort_and_report(folder, Setback("notebook", "The kernel died; it may have run out of memory."))
    except Exception as error:
        is_full = isinstance(error, OSError) and is_disk_full(error)
        _abort_and_report(folder, Setback("disk" if is_full else "notebook", str(error)))
        if not is_full:
            raise
    if not RunState(folder).has_report:  # the user's copy of the last notebook may not write the report
        write_reports(folder)
    say("")
    return folder


def execute_notebooks(
    folder: RunFolder,
    notebooks: Sequence[Path],
    options: Mapping[str, object] = {},
    log: Path | None = None,
) -> None:
    command = [*own_kernel(), "--InteractiveShellApp.ignore_cwd=True"]
    command += [f"--InteractiveShellApp.exec_lines=__import__({name!r})" for name in _IMPORTED_EARLY]
    parameters, variables = {**options, "out": str(folder.path)}, {**os.environ, SAVED_IN: str(folder.path)}
    with (
        TemporaryDirectory() as scratch,
        non_blocking(sys.stderr) as shown,
        private_kernel(command, log or Path(scratch, "kernel.log"), variables) as kernel,
    ):
        papermill_options = dict(stdout_file=shown, stderr_file=shown, request_save_on_cell_execute=False)
        for path in notebooks:
            try:
                execute(path, Path(scratch, path.name), parameters, kernel, **papermill_options)
            except CellFailed as error:
                if error.kind in _INPUT_ERRORS:
                    raise InputError(error.message) from None
                if error.kind != NotReady.__name__:  # NotReady only signals a verdict, which the report gives
                    raise
            except KeyboardInterrupt:
                _let_submission_finish(kernel, folder)
                raise
            finally:
                _save_executed(Path(scratch, path.name), folder)


def _let_submission_finish(kernel: AsyncKernelManager, folder: RunFolder) -> None:
    """Ending the kernel while it submits would leave a job in the queue whose id nobody knows."""
    if RunState(folder).awaits_job_id:
        say("Waiting for the scheduler to answer, so that the job can be cancelled")
        kernel.shutdown_wait_time = 2 * COMMAND_SECONDS  # the kernel is terminated after half of this


def _save_executed(notebook: Path, folder: RunFolder) -> None:
    """Save the executed notebook in the run folder. It only overwrites one that nbkit executed."""
    with suppress(FileNotFoundError):
        if not _is_users_file(notebook.name, folder):
            write_atomically(
                folder.path / notebook.name, Redactor().fact(notebook.read_text(encoding="utf-8"))
            )


def _is_users_file(name: str, folder: RunFolder) -> bool:
    with suppress(InputError, ValueError, LookupError, TypeError, RecursionError):
        return not {"nbkit", "papermill"} <= set(json.loads(folder.read(name))["metadata"])
    return os.path.lexists(folder.path / name)


def _abort_and_report(folder: RunFolder, setback: Setback) -> None:
    """Record the setback, cancel any job, and write the reports without the report notebook."""
    folder.note_setback(setback)
    if job := folder.load_notes().open_job:
        queue.cancel(job, folder)
    write_reports(folder)


def rebuild_reports(path: Path) -> RunFolder:
    """Write a run's reports again with the bundled report notebook. No code from the folder is run."""
    folder = open_and_update_run(path)
    folder.load()  # refuse an unreadable run before anything is written
    state = RunState(folder)
    if state.is_active:
        say("The run is still running or queued, so no report is written yet.")
    elif not state.is_writable:
        say("The folder is read-only, so its reports are left as they are.")
    elif platform.system() != "Linux":  # the private kernel needs Linux sockets and /proc
        write_reports(folder)
    else:
        # Override any parameter values that are saved in the notebook.
        unset = dict.fromkeys(("stack", "target", *Request.__struct_fields__))
        execute_notebooks(folder, [bundled("notebooks") / NOTEBOOKS[-1]], unset)
    return folder
