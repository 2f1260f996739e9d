"""papermill in a private kernel, reached through sockets in a folder that only we can open."""

import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import papermill
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from nbkit.system.child import family
from nbkit.system.own_process import own_python

_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path may have 107 bytes


class _OneKernel(KernelSpecManager):
    """Whatever kernels are registered."""

    command: Sequence[str] = ()

    def get_kernel_spec(self, kernel_name: str, *args: object) -> KernelSpec:
        options = ["-f", "{connection_file}", "--HistoryManager.enabled=False"]
        return KernelSpec(argv=[*self.command, *options], language="python")


def own_kernel() -> list[str]:
    return own_python("nbkit.launch.kernel_main")


def execute(
    source: Path,
    executed: Path,
    parameters: Mapping[str, object],
    kernel: AsyncKernelManager,
    **options: object,
) -> None:
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # it would repeat the progress that we relay
    # It would fill {fields} in.
    paths = (str(path).replace("{", "{{").replace("}", "}}") for path in (source, executed))
    papermill.execute_notebook(
        *paths, parameters, km=kernel, kernel_name="python3", language="python", progress_bar=False, **options
    )


@contextmanager
def private_kernel(
    command: Sequence[str], log: Path, variables: Mapping[str, str] = os.environ
) -> Iterator[AsyncKernelManager]:
    """On exit the kernel is ended, with everything that it started."""
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_SOCKET_FOLDER:
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="nbkit-", dir=parent) as folder, family() as mark:
        specs = _OneKernel()
        specs.command = command
        manager = AsyncKernelManager(
            kernel_spec_manager=specs,
            transport="ipc",
            ip=f"{folder}/kernel",
            connection_file=f"{folder}/kernel.json",
        )
        env = {**variables, **mark, "IPYTHONDIR": folder}  # none of the user's start-up files
        log.parent.mkdir(exist_ok=True)
        with log.open("a") as output:
            run_sync(manager.start_kernel)(env=env, stdout=output, stderr=output)
        try:
            yield manager
        finally:
            # Interrupts first, so that a step that is under way can clear up after itself.
            run_sync(manager.shutdown_kernel)()
