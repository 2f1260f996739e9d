"""The stacks that a file, an environment or a run holds."""

from pathlib import Path

from msgspec.structs import replace

from nbkit.model.stack import Stack
from nbkit.readers.stacks import read_stacks


def is_run(path: Path) -> bool:
    return (path / "run.json").is_file()


def stacks_in(path: Path, arch: str | None) -> list[Stack]:
    """Of a run, what it had installed, as a lock."""
    if not is_run(path):
        return read_stacks(path, arch)
    from nbkit.steps.lock import lock_of_run
    from nbkit.store.run_folder import RunFolder

    run = RunFolder(path).load()
    recipe = replace(lock_of_run(run).recipe, conda=())
    return [replace(run.installed or run.stack, name=run.stack.name, format="conda-lock", recipe=recipe)]
