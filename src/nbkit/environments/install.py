"""Installs a recipe into a prefix: conda packages, then pip's."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from tqdm import tqdm

from nbkit.environments.activation import activated, python_of
from nbkit.environments.cache import downloads_folder
from nbkit.model.environment import Environment
from nbkit.model.run import Setback, SetbackKind
from nbkit.model.stack import Recipe
from nbkit.store.secrets import Redactor
from nbkit.store.settings import settings
from nbkit.system.child import run_child
from nbkit.system.progress import say, size_text

Log = Callable[[str], None]

_PIP_PROGRESS = re.compile(
    r"\s*(Collecting|Downloading|Building wheel for \S+ .*started|Installing collected)"
)
_ERROR_LINE = re.compile(r"(ERROR|[Ee]rror): |CMake Error|Could NOT find")
_PIP_SETBACKS: dict[SetbackKind, str] = {
    # Offline, pip goes on to say that no distribution matches, so this comes first.
    "offline": r"Retry\(total=0.*after connection broken|Could not resolve host|Max retries exceeded",
    "unsolvable": r"No matching distribution|ResolutionImpossible|Could not open (requirements|constraint)",
}


class InstallError(Exception):
    def __init__(self, kind: SetbackKind, detail: str) -> None:
        super().__init__(detail)
        self.setback = Setback(kind, Redactor().text(detail))


def install_conda(recipe: Recipe, prefix: Path, cuda: str | None, log: Log) -> None:
    mirrors = settings().mirrors
    job = {
        "channels": [mirrors.get(name, name) for name in recipe.channels or ["conda-forge"]],
        "specs": [
            *(
                re.sub(r"^[\w-]+(?=::)", lambda name: mirrors.get(name[0], name[0]), spec)
                for spec in recipe.conda
            ),
            "python",
            *(["pip"] if recipe.pip or recipe.build else []),
        ],
        "prefix": str(prefix),
        "downloads": str(downloads_folder()),
        "cuda": cuda or "",
    }
    # A file, since a channel's address can hold a token and anyone can read a command line.
    with NamedTemporaryFile("w") as file, closing(_CondaNews(log)) as news:
        json.dump(job, file)
        file.flush()
        outcome = run_child(
            [sys.executable, "-m", f"{__package__}.conda_worker", file.name], on_line=news.hear
        )
    if not news.heard.get("done"):
        raise InstallError(news.heard.get("setback", "install"), news.heard.get("detail", outcome.tail))


class _CondaNews:
    """Shows the worker's reports as they come."""

    def __init__(self, log: Log) -> None:
        self.heard: dict[str, Any] = {}
        self._log = log
        self._bar: tqdm[Any] | None = None

    def hear(self, line: str) -> None:
        news: dict[str, Any] = json.loads(line) if line.startswith('{"') else {"detail": line}
        self.heard |= news
        if "detail" in news:
            self._log(news["detail"])
        elif "packages" in news:
            size = news["download"]
            say(f"{news['packages']} packages, {size_text(size) if size else 'nothing'} to download")
            self._bar = (
                tqdm(total=size, unit="B", unit_scale=True, mininterval=0.5, ncols=72) if size else None
            )
        elif "received" in news and self._bar is not None:
            self._bar.update(min(news["received"], self.heard["download"]) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def install_pip(
    environment: Environment, lines: tuple[str, ...], folder: Path, log: Log, *flags: str
) -> None:
    """Relative paths start at `folder`, as they do for conda."""
    redactor = Redactor()
    said: list[str] = []

    def hear(line: str) -> None:
        log(line)
        said.append(line)
        if _PIP_PROGRESS.match(line):
            say(f"  pip: {redactor.text(line.strip())[:100]}")

    with NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as file:
        print(*lines, sep="\n", file=file, flush=True)
        pip = [python_of(environment), "-m", "pip", "install", "--no-input", "--no-user", "-r", file.name]
        outcome = run_child(activated(environment, [*pip, *flags]), cwd=folder, on_line=hear)
    if outcome.exit_code:
        kinds = (kind for kind, pattern in _PIP_SETBACKS.items() if re.search(pattern, "\n".join(said)))
        kind: SetbackKind = next(kinds, "build")
        # A build's last lines only say that it failed; the cause is among its first errors.
        errors = dict.fromkeys(line.strip()[:240] for line in said if _ERROR_LINE.search(line))
        retries = [line for line in said if re.search(_PIP_SETBACKS["offline"], line)]
        raise InstallError(kind, "\n".join(retries[:1] or errors) or outcome.tail)


def compile_bytecode(environment: Environment) -> None:
    """Ranks write none, and without it every import takes three times as long."""
    sites = {str(site.resolve()) for site in Path(environment.prefix).glob("lib/python*/site-packages")}
    run_child(activated(environment, [python_of(environment), "-m", "compileall", "-qq", "-j2", *sites]))
