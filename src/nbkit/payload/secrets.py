"""Recognises secrets by their form and by their names. nbkit and the ranks use the same rules."""

import os
import re
from functools import lru_cache
from typing import Callable, Iterator, Match

MASK = "***"
SECRET_WORDS = (
    r"TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|SSHPASS|CREDENTIALS?|CONNECTION_?STRING"
    r"|(?:API|ACCESS|ACCOUNT|PRIVATE|LICENSE|MASTER)_?KEY"
)
_SECRET_NAME = re.compile(rf"(?:{SECRET_WORDS}|(?:^|_)(?:JWT|PASS|PAT|AUTH|BEARER)|_PWD?)\d*(?:_|$)", re.I)
_POSSIBLE_SECRET_NAME = re.compile(r"(?:^|_)(?:KEY|COOKIE|DSN|SAS|WEBHOOK)\d*(?:_|$)", re.I)
_NOT_THE_SECRET = re.compile(r"_(?:SOCK|TYPE|METHOD|MODE)$|^OLD_?PWD$", re.I)
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)[\w./+=~:@-]{16,}")
SHORTEST_SECRET = 8  # masking a value such as "1" or "true" would damage unrelated text

_URL = re.compile(r"""://[^\s'"<>\\]{1,4000}""")
_IN_A_URL = re.compile(
    r"^://(?!git@)([^/]+)@"  # user:password@
    r"|/t/([\w-]{8,})(?=/)"  # a conda channel's token
    r"|[?&;](?:[\w-]*(?:token|secret|password|signature|credential|api[_-]?key|accesskeyid)"
    r"|key|sig|auth|pwd)=([^&;)]+)",
    re.I,
)
# A pattern is tried only if the text contains one of the substrings in its key. The last group that
# matched is the secret.
_IN_TEXT = {
    ("hf_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "xox", "AKIA", "ASIA", "eyJ"): re.compile(
        r"\b(?:(?:hf|gh[pos]|github_pat)_(\w{30,})|(?:glpat|xox[bp])-([\w-]{20,})|sk-(?=\S*[A-Z])([\w-]{32,})"
        r"|A[KS]IA([A-Z0-9]{16})\b|eyJ([\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}))",
        re.ASCII,
    ),
    ("uthorization",): re.compile(r"""uthorization\W{1,6}(?:Bearer|Basic|[Tt]oken) ([^\s'"\\]{8,})"""),
    ("assword=", "AccountKey="): re.compile(r"""(?:[Pp]assword|AccountKey)=([^\s'"\\;,&$*]{8,})"""),
}
_ASSIGNMENT = re.compile(r"""\b([A-Z][A-Z0-9_]{2,60})=(?:\\?["'])?([^\s'"\\$`][^\s'"\\]*)""")
_NAME_HINTS = (
    "TOKEN",
    "SECRET",
    "PASS",
    "_PW",
    "KEY",
    "AUTH",
    "PAT",
    "CREDENTIAL",
    "JWT",
    "STRING",
    "BEARER",
)
_ANY_HINT = re.compile("|".join(["://", "=", *(hint for hints in _IN_TEXT for hint in hints)]))


@lru_cache(maxsize=None)
def is_secret(variable: str) -> bool:
    return bool(
        _SECRET_NAME.search(variable) or _POSSIBLE_SECRET_NAME.search(variable)
    ) and not _NOT_THE_SECRET.search(variable)


def is_secret_pair(name: str, value: str) -> bool:
    """Whether an option or parameter holds a secret.

    The value is checked too, because `token` and `key` often mean something else in such names.
    """
    is_password = re.search("(?i)passw(or)?d$", name) and len(value) >= SHORTEST_SECRET
    return bool(is_password or (is_secret(name) and _LIKE_A_TOKEN.fullmatch(value))) and not _is_path(value)


def assigned_secrets(commands: str) -> Iterator[str]:
    """The names of the variables that the shell commands set to a literal secret."""
    pairs = _ASSIGNMENT.findall(commands)
    return (name for name, value in pairs if is_worth_masking(name, value) or masked(value) != value)


def masked(text: str, mask: Callable[[str], str] = lambda secret: MASK) -> str:
    if not _ANY_HINT.search(text):
        return text

    def last_group(found: Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return (
            found.string[found.start() : start]
            + mask(found.string[start:end])
            + found.string[end : found.end()]
        )

    if "://" in text:
        text = _URL.sub(
            lambda url: url[0] if url[0].startswith(":///") else _IN_A_URL.sub(last_group, url[0]), text
        )
    for hints, pattern in _IN_TEXT.items():
        if any(map(text.__contains__, hints)):
            text = pattern.sub(last_group, text)
    if "=" in text and any(map(text.__contains__, _NAME_HINTS)):
        text = _ASSIGNMENT.sub(
            lambda pair: last_group(pair) if is_worth_masking(*pair.groups()) else pair[0], text
        )
    return text


def is_worth_masking(name: str, value: str) -> bool:
    if not is_secret(name) or len(value) < SHORTEST_SECRET or _is_path(value):
        return False
    return bool(_SECRET_NAME.search(name) or _LIKE_A_TOKEN.fullmatch(value))


def _is_path(value: str) -> bool:
    """Whether the value is an existing path. If so, it points to the secret and is not secret itself."""
    return value.startswith(("/", "~/", "./")) and os.path.lexists(os.path.expanduser(value))
