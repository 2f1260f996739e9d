"""Parses the options that a line of a requirements file can have."""

import argparse
import shlex
from typing import Any, NoReturn

WITH_VALUE = (
    "--no-binary", "--only-binary", "--trusted-host", "--use-feature", "--use-deprecated", "--global-option",
    "--install-option", "--config-settings", "-C",
)  # fmt: skip
SWITCHES = ("--no-index", "--prefer-binary", "--require-hashes", "--pre")
_COMMAND_LINE_ONLY = (
    "--no-deps", "--no-build-isolation", "--no-cache-dir", "--upgrade", "-U", "--user", "--force-reinstall",
)  # fmt: skip


class _Options(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False)
        self.add_argument("-r", "--requirement", action="append", default=[])
        self.add_argument("-c", "--constraint", action="append", default=[])
        self.add_argument("-e", "--editable", action="append", default=[])
        self.add_argument("-i", "--index-url", action="append", default=[])
        self.add_argument("--extra-index-url", action="append", default=[])
        self.add_argument("-f", "--find-links", action="append", default=[])
        for option in ("--hash", *WITH_VALUE):
            self.add_argument(option, action="append", default=[], dest=option)
        for option in SWITCHES:
            self.add_argument(option, action="store_true", dest=option)
        self.add_argument(*_COMMAND_LINE_ONLY, action="store_true", dest="misplaced")

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


_PARSER = _Options()


def parse_options(text: str) -> dict[str, Any]:
    """Return each option's value, or raise ValueError with the reason."""
    return vars(_PARSER.parse_args(shlex.split(text.replace("\\", "/"))))
