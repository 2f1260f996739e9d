"""Searches the text of a file, such as code or settings, for secrets."""

import re
from typing import Iterator, List

from ..secrets import SECRET_WORDS, is_secret_pair, masked

# `name: value`, `"name": "value"` or `name = value`, as in a configuration file
_SETTING = re.compile(r"""([A-Za-z][\w.-]{1,60})["']?[ \t]*[:=][ \t]*(["']?)([^\s"'$<{%][^\s"',;]{7,300})""")
_NAME_OF_A_SECRET = re.compile(rf"(?:{SECRET_WORDS}|SECRET_?KEY|(?:^|_)(?:JWT|PASS|PAT|AUTH|PWD?))\d*$", re.I)
_SETTING_HINTS = ("token", "secret", "pass", "key", "auth", "credential", "jwt", "bearer", "_pw", "_pat")
_EXPRESSION = re.compile(r".*\{\w[^}]*\}.*|[a-z_]+(\.\w+)*([(\[].*|\)+)?")
_ONLY_A_TOKEN = re.compile(r"\s*(?=\S*\d)(?=\S*[A-Za-z]\S*[A-Za-z])[\w+=~-]{20,300}\s*")


def holds_secret(text: str, is_python: bool = False) -> bool:
    return "PRIVATE KEY-----" in text or any(secrets_in(text, is_python))


def secrets_in(text: str, is_python: bool = False) -> Iterator[str]:
    """Yield the secrets in the text of a file. In Python code, only a quoted value can be one."""
    found: List[str] = []

    def note(secret: str) -> str:
        found.append(secret)
        return secret

    masked(text, note)
    # Code such as `connect(password=options.password)` or f"https://{user}:{password}@host" holds none.
    yield from (each for each in found if not (is_python and _EXPRESSION.fullmatch(each)))
    if _ONLY_A_TOKEN.fullmatch(text):
        yield text.strip()
    for line in _lines_with_hints(text):
        for name, quote, value in _SETTING.findall(line):
            if (quote or not is_python) and _is_secret_setting(re.sub(r"[.-]", "_", name), value):
                yield value


def _lines_with_hints(text: str) -> List[str]:
    if not any(map(text.lower().__contains__, _SETTING_HINTS)):
        return []
    return [line for line in text.splitlines() if any(map(line.lower().__contains__, _SETTING_HINTS))]


def _is_secret_setting(name: str, value: str) -> bool:
    """Stricter than for a variable, since names such as `mean_token_accuracy` are common in these files."""
    if _NAME_OF_A_SECRET.search(name):
        return is_secret_pair(name, value) and not re.fullmatch(r"-?\d*\.\d+(e-?\d+)?", value)
    return bool(re.search(r"(?i)(^|_)key$", name) and re.fullmatch(r"(?=.*\d)[A-Za-z0-9]{32,}", value))
