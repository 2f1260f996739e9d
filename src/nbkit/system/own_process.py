"""How nbkit's own processes begin."""

import sys
from importlib import import_module


def own_python(module: str) -> list[str]:
    """Starts that module's `main`. Under -m, a stray `zmq.py` in the current folder would be imported."""
    return [
        sys.executable,
        "-c",
        f"import sys; del sys.path[0]; import {__name__} as own; own.start({module!r})",
    ]


def start(module: str) -> None:
    shun_slow_imports()
    import_module(module).main()


def shun_slow_imports() -> None:
    """JupyterLab brings this, and jsonschema would spend two seconds on it for a format of no notebook."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
