"""Translates pip's settings for uv, which does not read them by itself.

`tools/fill_venv.py` uses this before nbkit's dependencies are there, so it imports only the standard library.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from os.path import expandvars

Settings = Mapping[str, str]
_PYPI = "https://pypi.org/simple"
_AS_OPTIONS = ("index-url", "extra-index-url", "find-links", "constraint")
_AS_VARIABLES = {
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "trusted-host": "UV_INSECURE_HOST",
}
UV_DEFAULTS = {
    "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does: PyTorch's index also has old copies of NumPy
    "UV_HTTP_CONNECT_TIMEOUT": "5",  # a compute node's firewall drops packets instead of rejecting them
    "UV_HTTP_RETRIES": "1",
    "UV_NO_WRAP": "1",
    "UV_SYSTEM_CERTS": "1",
}
# These change which files pip chooses or accepts, and are not passed on to uv.
_NOT_TRANSLATED = re.compile(
    r"pre|(prefer|no|only)-binary|require-hashes|ignore-(requires-python|installed)|uploaded-prior-to"
    r"|(all|only)-(releases|final)|upgrade|force-reinstall|requirement"
)


def parse_settings(listing: Sequence[str]) -> Settings:
    """The options of `pip install` among the lines of `pip config list`."""
    return {
        found[1]: ast.literal_eval(found[2])
        for section in ("global", "install", ":env:")  # the last one wins
        for line in listing
        if (found := re.fullmatch(rf"{section}\.([\w-]+)=(.*)", line))
    }


def with_settings(settings: Settings, lines: Sequence[str]) -> list[str]:
    """Put the settings before the lines. As in pip, the file's --index-url replaces their indexes."""
    has_own_index = any(line.startswith("--index-url") for line in lines)
    names = [name for name in _AS_OPTIONS if not (has_own_index and name.endswith("index-url"))]
    options = [f"--{name} {value}" for name in names for value in settings.get(name, "").split()]
    no_index = ["--no-index"] if settings.get("no-index", "").lower() in ("1", "true", "yes", "on") else []
    return [*options, *no_index, *lines]


def option_values(lines: Sequence[str], option: str) -> list[str]:
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{option} ")]


def indexes_in(lines: Sequence[str]) -> list[str]:
    """The indexes that these lines use, in the order in which uv asks them."""
    extra, main = (
        [expandvars(value.strip("'")) for value in option_values(lines, option)]
        for option in ("--extra-index-url", "--index-url")
    )
    return [] if "--no-index" in lines else list(dict.fromkeys([*extra, *(main[-1:] or [_PYPI])]))


def uv_variables(settings: Settings) -> dict[str, str]:
    return {name: settings[key] for key, name in _AS_VARIABLES.items() if key in settings}


def needs_pip(settings: Settings, lines: Sequence[str] = ()) -> bool:
    """Whether a setting or an option among the lines could make pip choose other files than uv."""
    options = (line.split()[0].removeprefix("--") for line in lines if line.startswith("--"))
    return any(map(_NOT_TRANSLATED.fullmatch, (*settings, *options)))
