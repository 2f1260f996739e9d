"""The command lines that ask for a run."""

import shlex

from msgspec.structs import asdict

from nbkit.model.node import Target
from nbkit.model.request import Request


def run_words(stack: str, request: Request, target: Target) -> list[str]:
    """What follows `nbkit`."""
    words = ["run", stack]
    for name, value in _chosen(request, target).items():
        if name == "parameters":
            words += [word for pair in request.parameters.items() for word in ("-p", *map(str, pair))]
        else:
            words.append(f"--{name.replace('_', '-')}{f'={value}' * (value is not True)}")
    return words


def run_command(stack: str, request: Request, target: Target) -> str:
    return shlex.join(["nbkit", *run_words(stack, request, target)])


def _chosen(request: Request, target: Target) -> dict[str, object]:
    usual = asdict(Request()) | asdict(Target())
    return {name: value for name, value in (asdict(request) | asdict(target)).items() if value != usual[name]}
