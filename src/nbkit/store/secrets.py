"""Keeps secrets out of run folders, reports and jobs."""

import os
import re
from collections.abc import Mapping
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
_SHORTEST_SECRET = 8  # masking a value such as "1" or "true" would wreck the text around it


def is_secret(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if not is_secret(name) and not ("://" in value and _URL_CREDENTIALS.search(value))
    }


class Redactor:
    """Masks credentials in URLs, and the values of this process's secret variables."""

    def __init__(self) -> None:
        self._values = [
            value
            for name, value in os.environ.items()
            # A path names the file that holds a secret, and may be part of paths that we need.
            if is_secret(name) and len(value) >= _SHORTEST_SECRET and not os.path.lexists(value)
        ]

    def text(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
        return _URL_CREDENTIALS.sub("***", text) if "://" in text else text

    def data(self, data: Any) -> Any:
        """The same for every string in JSON-like data."""
        if isinstance(data, dict):
            return {key: self.data(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.data(item) for item in data]
        return self.text(data) if isinstance(data, str) else data
