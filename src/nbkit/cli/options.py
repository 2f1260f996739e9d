"""Arguments that several commands share."""

from enum import Enum
from typing import Annotated

import typer

STACK_HELP = "A name in envs/, a file, or the folder of an installed environment."


class Format(str, Enum):
    text = "text"
    json = "json"


StackArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[STACK]",
        help=f"{STACK_HELP} By default the active environment if it holds a framework, "
        "else the first bundled stack that suits the node.",
        show_default=False,
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
StrictOption = Annotated[bool, typer.Option("--strict", help="Count warn and unknown as failures.")]
