"""The locations of the cache, the bundled files, the user's project and the runs."""

import os
from pathlib import Path

from nbkit.model.errors import InputError
from nbkit.store.settings import settings

_PACKAGE = Path(__file__).resolve().parent.parent


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    try:
        chosen = os.environ.get("NBKIT_CACHE") or settings().cache or user_cache_path("nbkit")
        return Path(chosen).expanduser().resolve()
    except RuntimeError:  # a container's account may have no home
        raise InputError("the cache is in a home folder that cannot be found; set NBKIT_CACHE") from None


def bundled(name: str) -> Path:
    """What nbkit ships, such as `notebooks` or `envs`, in the installed wheel or else the checkout."""
    in_wheel = _PACKAGE / "bundled" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent.parent / name


def project_folder() -> Path:
    """The folder with the user's `envs` and `notebooks`. A kernel starts in its notebook's folder."""
    here = Path.cwd()
    return next((folder.parent for folder in (here, here.parent) if folder.name == "notebooks"), here)


def runs_folder() -> Path:
    return Path(settings().runs or "nbkit-runs")


def holds_run(folder: Path) -> bool:
    return (folder / "run.json").is_file()
