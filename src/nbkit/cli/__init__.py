"""The `nbkit` command line. To start quickly, each command imports what it needs only when it runs."""

import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from nbkit import __version__
from nbkit.model.errors import InputError
from nbkit.system.own_process import stop_once_on_signals
from nbkit.system.streams import prepare_streams

BAD_INPUT, BUG, INTERRUPTED = 2, 70, 130
# Each command and its module, in the order of the help.
COMMANDS = {
    "run": "run",
    "job": "job",
    "report": "results",
    "cancel": "results",
    "summary": "results",
    "history": "results",
    "explain": "results",
    "check": "check",
    "fix": "fix",
    "diff": "check",
    "lock": "reproducing",
    "reproduce": "reproducing",
    "node": "check",
    "stacks": "environments",
    "create": "environments",
    "clean": "environments",
    "config": "environments",
    "init": "environments",
}


def command_line(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})(nbkit)
    for name in names:
        app.command()(getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name))
    return app


def nbkit(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Will this software stack train on this cluster, and if not, what do I change?"""
    if version or not context.invoked_subcommand:
        print(f"nbkit {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> NoReturn:
    stop_once_on_signals()
    prepare_streams()
    try:
        app = command_line([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
        sys.exit(app(prog_name="nbkit", standalone_mode=False))
    except typer.TyperException as error:
        _exit_with_error(error.format_message())
    except (InputError, OSError) as error:
        _exit_with_error(str(error))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(INTERRUPTED)
    except Exception:
        traceback.print_exc()
        print("nbkit: this is a bug in nbkit, not in your stack; please report it", file=sys.stderr)
        sys.exit(BUG)


def _exit_with_error(cause: str) -> NoReturn:
    from nbkit.report.markup import printable

    print(f"nbkit: {printable(' '.join(cause.splitlines()))}", file=sys.stderr)
    sys.exit(BAD_INPUT)
