"""A private kernel: nbkit's own interpreter, reached through sockets in a folder that only we can open."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from nbkit.system.child import family

_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path may have 107 bytes
# Not `-m`, under which a stray `zmq.py` or `nbkit` in the current folder would be imported.
_START = "import sys; del sys.path[0]; from nbkit.batch.kernel_main import main; main()"


class _OwnInterpreter(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str, *args: object) -> KernelSpec:
        options = [
            "-f",
            "{connection_file}",
            "--InteractiveShellApp.ignore_cwd=True",
            "--HistoryManager.enabled=False",
        ]
        return KernelSpec(argv=[sys.executable, "-c", _START, *options], language="python")


@contextmanager
def private_kernel(log: Path) -> Iterator[AsyncKernelManager]:
    """On exit the kernel is ended, with everything that it started."""
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_SOCKET_FOLDER:
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="nbkit-", dir=parent) as folder, family() as mark:
        manager = AsyncKernelManager(
            kernel_spec_manager=_OwnInterpreter(),
            transport="ipc",
            ip=f"{folder}/kernel",
            connection_file=f"{folder}/kernel.json",
        )
        env = {**os.environ, **mark, "IPYTHONDIR": folder}  # none of the user's start-up files
        log.parent.mkdir(exist_ok=True)
        with log.open("a") as output:
            run_sync(manager.start_kernel)(env=env, stdout=output, stderr=output)
        try:
            yield manager
        finally:
            # Interrupts first, so that a step that is under way can clear up after itself.
            run_sync(manager.shutdown_kernel)()
