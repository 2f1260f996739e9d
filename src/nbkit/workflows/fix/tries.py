"""Installs drafts and tries them: first the imports, then the user's command. Each set is tried only once."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct

from nbkit.environments.binaries import binaries_of
from nbkit.environments.cache import uv_downloads
from nbkit.environments.errors import InstallError
from nbkit.environments.sandbox import Sandbox
from nbkit.environments.trials import try_command, try_imports
from nbkit.model.evidence import Failure, ImportTrial, Obstacle, PackageBinaries, Resolved
from nbkit.payload.journal import read
from nbkit.readers.stacks.contents import Contents
from nbkit.rules.evidence.blame import error_of, needs_a_gpu
from nbkit.rules.evidence.coverage import requested
from nbkit.store.files import decode_json, write_bytes_atomically
from nbkit.system.progress import say
from nbkit.workflows.fix.draft import Draft, Key
from nbkit.workflows.fix.pins import Judge

MAX_TRIES = 60


class Test(Struct, frozen=True):
    command: str | None
    seconds: float
    has_gpu: bool


class Try(Struct, frozen=True):
    packages: tuple[Resolved, ...] = ()
    obstacle: Obstacle | None = None
    imports: tuple[ImportTrial, ...] = ()
    failures: tuple[tuple[str, Failure], ...] = ()  # each with what failed: `import x`, or `the command`

    @property
    def has_passed(self) -> bool:
        return not (self.obstacle or self.failures)

    @property
    def versions(self) -> dict[Key, str]:
        return {Key(each.manager, each.name): each.version for each in self.packages}

    @property
    def errors(self) -> list[str]:
        """What went wrong, without the paths, numbers and hints that differ between two tries."""
        if self.obstacle:
            return [f"{self.obstacle.kind} {''.join(self.obstacle.packages[:1])}"]
        return [f"{what}: {re.sub(_INCIDENTAL, '', error_of(failure))}" for what, failure in self.failures]

    @property
    def summary(self) -> str:
        if self.obstacle:
            return "cannot be installed"
        return next((f"{what} fails: {error_of(failure)[:100]}" for what, failure in self.failures), "works")


class OutOfTries(Exception):
    pass


class Flaky(Exception):
    """The command passed once and failed once with the same packages."""


_INCIDENTAL = r"\.? Did you mean.*|/\S+|0x\w+|\d+"
THE_COMMAND = "the command"


class Tries:
    def __init__(self, sandbox: Sandbox, test: Test, journal: Path) -> None:
        self._sandbox, self.test, self._journal = sandbox, test, journal
        self._known = decode_json(read(journal), dict[str, Try]) or {}
        self._by_draft: dict[tuple[str, str | None], Try] = {}
        self._count = 0
        if self._known:
            say(f"Continuing from {len(self._known)} sets that were tried before")

    def of(self, draft: Draft, as_of: str | None = None) -> Try:
        """A search asks about the same draft several times, and resolving it asks the index."""
        if (question := (draft.text, as_of)) not in self._by_draft:
            self._by_draft[question] = self._resolve_and_try(draft, as_of)
        return self._by_draft[question]

    def _resolve_and_try(self, draft: Draft, as_of: str | None) -> Try:
        try:
            packages = self._sandbox.resolve(draft.stack, as_of)
        except InstallError as error:
            return self._stopped_by(error)
        key = hashlib.sha256(
            msgspec.json.encode([(each.name, each.version, each.build) for each in packages])
        ).hexdigest()
        if key not in self._known:
            if self._count == MAX_TRIES:
                raise OutOfTries
            self._count += 1
            self._known[key] = done = self._run(draft, as_of, packages)
            write_bytes_atomically(self._journal, msgspec.json.encode(self._known))
            changes = [each.text for each in draft.changes.values() if each.text] + [f"as of {as_of}"] * bool(
                as_of
            )
            say(f"Try {self._count}, {' '.join(changes) or 'the file as it is'}: {done.summary}")
        return self._known[key]

    def repeat(self, draft: Draft, earlier: Try) -> None:
        """Run the command once more, and raise Flaky if the outcome changes."""
        has_run = earlier.has_passed or any(what == THE_COMMAND for what, _ in earlier.failures)
        if (
            self.test.command
            and has_run
            and self._run(draft, None, earlier.packages).has_passed != earlier.has_passed
        ):
            raise Flaky

    def binaries(self, draft: Draft, done: Try) -> tuple[PackageBinaries, ...]:
        self._sandbox.install(draft.stack, None, done.packages)
        return binaries_of(Path(self._sandbox.environment(draft.stack).prefix))

    def _run(self, draft: Draft, as_of: str | None, packages: tuple[Resolved, ...]) -> Try:
        try:
            self._sandbox.install(draft.stack, as_of, packages)
        except InstallError as error:
            return self._stopped_by(error, packages)
        environment, test = self._sandbox.environment(draft.stack), self.test
        contents = Contents(Path(environment.prefix))
        imports = try_imports(
            environment, contents, [each.name for each in requested(draft.original).values()]
        )
        failures = [
            (f"import {each.module}", each.failure)
            for each in imports
            if each.failure and (test.has_gpu or not needs_a_gpu(each.failure))
        ]
        if (
            test.command
            and not failures
            and (failure := try_command(environment, contents, test.command, test.seconds))
        ):
            failures = [(THE_COMMAND, failure)]
        return Try(packages, None, imports, tuple(failures))

    def _stopped_by(self, error: InstallError, packages: tuple[Resolved, ...] = ()) -> Try:
        if error.obstacle.kind in ("offline", "other"):  # this says nothing about the packages
            raise error
        return Try(packages, error.obstacle)


@contextmanager
def trying(draft: Draft, judge: Judge, test: Test) -> Iterator[Tries]:
    """What was learnt is kept only if the search is cut short, and is used only for the same work."""
    named = [Path(word) for word in (test.command or "").split()]
    code = [
        (str(path), path.stat().st_mtime_ns)
        for path in (*named, *sorted(Path().glob("*.py")))
        if os.path.isfile(path)
    ]
    work = ascii((draft.original.path, draft.text, draft.python, test, Path.cwd(), code))
    journal = uv_downloads() / f"tries-{hashlib.sha256(work.encode()).hexdigest()[:16]}.json"
    # Beside uv's cache, so that packages are linked and not copied.
    with TemporaryDirectory(prefix="sandbox-", dir=uv_downloads()) as folder:
        yield Tries(Sandbox(Path(folder), judge.node, judge.resolve_pip), test, journal)
    with suppress(FileNotFoundError):
        journal.unlink()
