"""Runs uv with the site's pip settings."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from nbkit.environments.activation import activated
from nbkit.environments.cache import uv_downloads
from nbkit.environments.errors import InstallError, Log, no_log
from nbkit.environments.pypi.settings import (
    UV_DEFAULTS,
    Settings,
    parse_settings,
    uv_variables,
    with_settings,
)
from nbkit.environments.pypi.uv_errors import obstacle_in
from nbkit.environments.pypi.uv_inputs import uv_inputs
from nbkit.model.environment import Environment
from nbkit.model.errors import InputError
from nbkit.system.child import guarded, run_child

SHORT_TIMEOUT = {"UV_HTTP_TIMEOUT": "5"}  # for questions to an index, whose answers are small


def run_uv(
    arguments: Sequence[str],
    lines: Sequence[str],
    folder: Path,
    *,
    excluded: Sequence[str] = (),
    environment: Environment | None = None,
    variables: Mapping[str, str] = {},
    log: Log = no_log,
) -> str:
    """Run `uv pip ARGUMENTS` on a file of these lines, and return its output. Raise InstallError.

    Relative paths start at `folder`. Source packages are built inside `environment`.
    """
    output: list[str] = []

    def on_line(line: str) -> None:
        log(line)
        output.append(line)

    settings = pip_settings(environment)
    with TemporaryDirectory() as scratch:  # private, since an index's address can hold a password
        files, flags = uv_inputs(with_settings(settings, lines), excluded, folder, Path(scratch))
        inputs = files if arguments[0] == "compile" else [f"--requirement={each}" for each in files]
        unique = dict.fromkeys([*arguments, *flags])  # uv refuses a flag that is given twice
        options = ["--no-config", "--no-python-downloads", "--color=never", f"--cache-dir={uv_downloads()}"]
        command = [_program(), *options, "pip", *unique, *inputs]
        env = {**UV_DEFAULTS, **variables, **os.environ, **uv_variables(settings)}
        command = activated(environment, command) if environment else command
        outcome = run_child(guarded(command), env=env, cwd=folder, on_line=on_line)
    text = "\n".join(output)
    if outcome.exit_code:
        raise InstallError.of(obstacle_in(text))
    return text


def pip_settings(environment: Environment | None = None) -> Settings:
    """What pip.conf and the PIP_ variables say. A stack's variables, modules and hooks can set those too."""
    command = [sys.executable, "-I", "-m", "pip", "config", "list"]
    variables = (each for each in os.environ.items() if each[0].startswith(("PIP_", "XDG_", "HOME")))
    return _pip_settings(tuple(activated(environment, command) if environment else command), tuple(variables))


@cache
def _pip_settings(command: tuple[str, ...], variables: tuple[tuple[str, str], ...]) -> Settings:
    """`variables` is only a key for the cache."""
    lines: list[str] = []
    asked = run_child(command, on_line=lines.append)
    if asked.exit_code:
        raise InputError(f"pip cannot read its settings: {asked.tail}")
    return parse_settings(lines)


def _program() -> str:
    try:
        from uv import find_uv_bin
    except ImportError:
        raise InputError("this needs uv, which is not installed beside nbkit: pip install uv") from None
    return find_uv_bin()
