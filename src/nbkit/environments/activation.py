"""How to start a command inside an environment."""

import json
from collections.abc import Sequence
from pathlib import Path

from nbkit.model.environment import Environment

# The prefix arrives as an argument, so no character in it means anything to the shell.
_ACTIVATE = """\
export PATH="$1/bin:$PATH"
if [ -d "$1/conda-meta" ]; then export CONDA_PREFIX="$1"; else export VIRTUAL_ENV="$1"; fi
nbkit_command=("${@:2}")
for nbkit_hook in "$1"/etc/conda/activate.d/*.sh; do [ -f "$nbkit_hook" ] && . "$nbkit_hook"; done
exec "${nbkit_command[@]}"
"""


def python_of(environment: Environment) -> str:
    return str(Path(environment.prefix, "bin", "python"))


def activated(environment: Environment, command: Sequence[str]) -> list[str]:
    """The command, wrapped so that it runs as after `conda activate`, and writes no bytecode there."""
    unset = ["PYTHONHOME", "PYTHONSAFEPATH", "VIRTUAL_ENV"]
    variables = {"PYTHONDONTWRITEBYTECODE": "1"}
    if environment.cached:
        unset.append("PYTHONPATH")
        variables["PYTHONNOUSERSITE"] = "1"
    variables |= environment.variables
    return [
        "env",
        *(f"--unset={name}" for name in unset),
        *(f"{name}={value}" for name, value in variables.items()),
        *("/bin/bash", "-c", _ACTIVATE, "nbkit", environment.prefix),
        *command,
    ]


def add_activation_hook(prefix: Path, commands: str) -> None:
    """Where `conda activate` finds it too, and named to come after the packages' own."""
    hook = prefix / "etc/conda/activate.d/zz-nbkit.sh"
    hook.parent.mkdir(parents=True, exist_ok=True)
    hook.write_text(f"{commands}\n", encoding="utf-8")


def conda_variables(prefix: Path) -> dict[str, str]:
    """What packages and `conda env config vars` have asked to be set on activation."""
    variables: dict[str, str] = {}
    for path in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        variables |= json.loads(path.read_bytes())
    if (state := prefix / "conda-meta/state").is_file():
        variables |= json.loads(state.read_bytes()).get("env_vars", {})
    return {name: str(value) for name, value in variables.items() if value != "***unset***"}
