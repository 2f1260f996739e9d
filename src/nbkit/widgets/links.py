"""The address at which the Jupyter server shows a file."""

import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from jupyter_core.paths import jupyter_runtime_dir


def link_to(file: Path) -> str | None:
    """None if the server cannot reach it. A relative link would open a second JupyterLab."""
    prefix, root = _server()
    # Scratch is often reached through a link in the home folder.
    for door in (root, *filter(Path.is_symlink, root.glob("*"))):
        if file.resolve().is_relative_to(door.resolve()):
            inside = door.relative_to(root) / file.resolve().relative_to(door.resolve())
            return f"{prefix.rstrip('/')}/files/{quote(os.fsencode(inside))}"
    return None


def _server() -> tuple[str, Path]:
    """Its prefix and its root folder, from the note that it leaves for `jupyter server list`."""
    with suppress(OSError, ValueError, KeyError):
        note = Path(jupyter_runtime_dir(), f"jpserver-{os.environ['JPY_PARENT_PID']}.json")
        server = json.loads(note.read_bytes())
        return server["base_url"], Path(server["root_dir"])
    return os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "/"), Path.home()
