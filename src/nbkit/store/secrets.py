"""Keeps secrets out of run folders, reports and jobs."""

import os
import pickle
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY)(_|$)|(^|_)(KEY|JWT|PASS)(_|$)", re.I
)
_URL_CREDENTIALS = re.compile(
    r"""(?<=://)(?!git@)[^/\s'"<>]{1,2000}(?=@)"""  # user:password@
    r"""|(?<=/t/)[\w-]{8,}(?=/)"""  # a conda channel's token
    r"""|(?:(?<=token=)|(?<=key=)|(?<=sig=)|(?<=signature=)|(?<=password=))[^&\s'")<>]+""",
    re.I,
)
_CONTAINERS = (dict, list, tuple)
_SHORTEST_SECRET = 8  # masking a value such as "1" or "true" would wreck the text around it


@cache
def is_secret(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if not is_secret(name) and not ("://" in value and _URL_CREDENTIALS.search(value))
    }


def without_credentials(url: str) -> str:
    """Still an address, for whoever has credentials of their own."""
    return re.sub(r"(?<=://)(?!git@)[^/\s]*@|/t/[\w*-]{3,}(?=/)|\?[^#]*", "", url)


class Redactor:
    """Masks credentials in URLs, and the values of this process's secret variables."""

    def __init__(self) -> None:
        self._values = [
            value
            for name, value in os.environ.items()
            # A path names the file that holds a secret, and may be part of paths that we need.
            if is_secret(name) and len(value) >= _SHORTEST_SECRET and not os.path.lexists(value)
        ]
        self._signs = [b"://", *(value.encode(errors="surrogatepass") for value in self._values)]

    def text(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
        return _URL_CREDENTIALS.sub("***", text) if "://" in text else text

    def data(self, data: Any) -> Any:
        """The same for every string in JSON-like data."""
        if isinstance(data, str):
            return self.text(data)
        if not isinstance(data, _CONTAINERS) or not self._may_hold_secret(data):
            return data
        if isinstance(data, dict):
            return {key: self.data(value) for key, value in data.items()}
        return [self.data(item) for item in data]

    def _may_hold_secret(self, data: Any) -> bool:
        """Most of a run is numbers, and pickle passes over those ten times as fast as Python would."""
        flat = pickle.dumps(data)  # only searched, never loaded; it keeps strings as they are
        return any(sign in flat for sign in self._signs)
