"""Runs papermill in a private kernel, whose sockets are in a folder that only this user can open."""

import logging
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from nbkit.system.child import family
from nbkit.system.own_process import own_python

_MAX_SOCKET_FOLDER_BYTES = 70  # a Unix socket's full path is limited to 107 bytes
_START_SECONDS = 600  # the first imports from a shared file system can take minutes


class KernelDied(Exception):
    pass


class CellFailed(Exception):
    def __init__(self, kind: str, message: str, number: int | None, source: str) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind, self.message, self.number, self.source = kind, message, number, source


class _FixedKernelSpecs(KernelSpecManager):
    """Always returns the kernel in `command`, and ignores the registered kernels."""

    command: Sequence[str] = ()

    def get_kernel_spec(self, kernel_name: str, *args: object) -> KernelSpec:
        options = ["-f", "{connection_file}", "--HistoryManager.enabled=False"]
        return KernelSpec(argv=[*self.command, *options], language="python")


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Wait until the kernel answers on both channels.

        The usual client also waits 0.2 s for leftover messages, which nbclient would ignore anyway.
        """
        deadline = time.monotonic() + (timeout or _START_SECONDS)
        while await self.is_alive() and time.monotonic() < deadline:
            self.kernel_info()
            with suppress(Empty):
                await self.get_shell_msg(timeout=1)
                await self.get_iopub_msg(timeout=0.05)
                return
        raise RuntimeError("the kernel did not start")


def own_kernel() -> list[str]:
    return own_python("nbkit.kernels.main")


def execute(
    source: Path,
    executed: Path,
    parameters: Mapping[str, object],
    kernel: AsyncKernelManager,
    **options: object,
) -> None:
    # Import late, so that the kernel starts during this slow import.
    import papermill

    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # it would repeat the progress that we relay
    # Escape braces, because papermill treats {name} in a path as a parameter.
    paths = (str(path).replace("{", "{{").replace("}", "}}") for path in (source, executed))
    fixed_options = dict(
        km=kernel,
        kernel_name="python3",
        language="python",
        progress_bar=False,
        iopub_timeout=120,
        start_timeout=_START_SECONDS,
    )
    try:
        papermill.execute_notebook(*paths, parameters, **fixed_options, **options)
    except papermill.PapermillExecutionError as error:
        raise CellFailed(error.ename, error.evalue, error.exec_count, error.source) from error
    except RuntimeError:  # nbclient raises different errors, depending on when the kernel died
        if not run_sync(kernel.is_alive)():
            raise KernelDied from None
        raise


@contextmanager
def private_kernel(
    command: Sequence[str], log: Path, variables: Mapping[str, str] = os.environ
) -> Iterator[AsyncKernelManager]:
    """Start a kernel. When the block ends, stop the kernel and every process that it started."""
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > _MAX_SOCKET_FOLDER_BYTES:
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="nbkit-", dir=parent) as folder, family() as mark:
        specs = _FixedKernelSpecs()
        specs.command = command
        manager = AsyncKernelManager(
            kernel_spec_manager=specs,
            client_factory=_Client,
            transport="ipc",
            ip=f"{folder}/kernel",
            connection_file=f"{folder}/kernel.json",
        )
        env = {**variables, **mark, "IPYTHONDIR": folder}  # skip the user's IPython start-up files
        log.parent.mkdir(exist_ok=True)
        with log.open("a") as output:
            run_sync(manager.start_kernel)(env=env, stdout=output, stderr=output)
        is_idle = False
        try:
            yield manager
            is_idle = True
        finally:
            # After an error, interrupt the kernel first, so that a running step can clean up.
            run_sync(manager.shutdown_kernel)(now=is_idle or not run_sync(manager.is_alive)())
