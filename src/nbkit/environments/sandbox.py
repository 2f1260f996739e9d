"""One throw-away environment, which is changed in place to try one set of packages after another."""

import platform
import shutil
import venv
from pathlib import Path

from msgspec.structs import replace

from nbkit.environments.activation import add_activation_hook, conda_variables, python_of
from nbkit.environments.conda.install import install_conda
from nbkit.environments.errors import InstallError, no_log
from nbkit.environments.pypi.resolve import PipQuestion, resolve_by_building
from nbkit.environments.pypi.uv import run_uv
from nbkit.environments.pypi.uv_install import install_project, install_with_uv, without_late_builds
from nbkit.environments.resolve import (
    PipResolver,
    as_resolved,
    conda_obstacle,
    pip_question,
    solve_conda_part,
)
from nbkit.model.environment import Environment
from nbkit.model.evidence import Obstacle, Resolved
from nbkit.model.inventory import Artifact
from nbkit.model.node import Node
from nbkit.model.stack import Recipe, Stack
from nbkit.readers.stacks.pip_line import parse_line
from nbkit.store.secrets import without_secrets
from nbkit.system.progress import progress_sent_to


class Sandbox:
    def __init__(self, folder: Path, node: Node, resolver: PipResolver) -> None:
        self._prefix, self._node, self._resolver = folder / "environment", node, resolver
        self._base: object = None  # what the environment was created from
        self._from_pip: set[str] = set()
        self._has_project = False
        self._may_compile: set[str] | None = None
        self._solved: dict[object, tuple[Artifact, ...]] = {}

    def environment(self, stack: Stack) -> Environment:
        # Let Python keep its bytecode, since most packages stay from one try to the next.
        variables = conda_variables(self._prefix) | stack.variables | {"PYTHONDONTWRITEBYTECODE": ""}
        return Environment(str(self._prefix), True, without_secrets(variables), stack.modules)

    def resolve(self, stack: Stack, as_of: str | None) -> tuple[Resolved, ...]:
        """Return what an install would choose. Raise InstallError."""
        conda, question = self._question(stack, as_of)
        if not question.lines:
            return as_resolved(conda)
        self._refuse_to_compile(question)
        self._create(stack, conda, question.python)

        def without(late: list[str]) -> tuple[Resolved, ...]:
            return resolve_by_building(
                replace(question, provided=(*question.provided, *late)), self.environment(stack)
            )

        return (*as_resolved(conda), *without_late_builds(without)[0])

    def install(self, stack: Stack, as_of: str | None, packages: tuple[Resolved, ...]) -> None:
        conda, question = self._question(stack, as_of)
        self._create(stack, conda, question.python)
        environment, from_pip = self.environment(stack), [each for each in packages if each.manager == "pip"]
        if extra := self._from_pip - {each.name for each in from_pip}:
            uninstall = ["uninstall", f"--python={python_of(environment)}"]
            run_uv(uninstall, sorted(extra), question.folder)
        self._from_pip = {each.name for each in from_pip}
        by_address = {
            each.requirement.name for line in question.lines for each in parse_line(line).wanted if each.url
        }
        pins = [
            f"{each.name}=={each.version}"
            for each in from_pip
            if each.version and each.name not in by_address
        ]
        if question.lines:
            install_with_uv(
                environment, [*question.lines, *pins], question.folder, no_log, provided=question.provided
            )
        if stack.recipe and stack.recipe.project and not self._has_project:
            install_project(environment, stack.recipe.project, no_log, question.lines)
            self._has_project = True

    def _refuse_to_compile(self, question: PipQuestion) -> None:
        """A release from before this Python had wheels takes minutes to compile, and then usually fails.

        Only what the first set needs is compiled, since that is the user's own choice.
        """
        compiled = {each.name for each in self._resolver(question).source_only if each.pythons}
        self._may_compile = compiled if self._may_compile is None else self._may_compile
        if others := sorted(compiled - self._may_compile):
            raise InstallError.of(
                Obstacle("no-wheel", f"{others[0]} has no wheel for this Python.", (*others,))
            )

    def _question(self, stack: Stack, as_of: str | None) -> tuple[tuple[Artifact, ...], PipQuestion]:
        key = stack.recipe and stack.recipe.conda, as_of
        try:
            if key not in self._solved:
                self._solved[key] = solve_conda_part(stack, self._node, as_of)
        except InstallError as error:
            raise InstallError.of(conda_obstacle(stack, error)) from None
        return self._solved[key], pip_question(stack, self._solved[key], self._node, as_of)

    def _create(self, stack: Stack, conda: tuple[Artifact, ...], python: str) -> None:
        if self._base == (conda, python):
            return
        self._base, self._from_pip, self._has_project = None, set(), False
        shutil.rmtree(self._prefix, ignore_errors=True)
        if not conda and f"{platform.python_version()}.".startswith(f"{python}."):
            venv.create(self._prefix, symlinks=True)
        else:
            with progress_sent_to(no_log):
                install_conda(Recipe(conda=(f"python={python}",), locked=conda), self._prefix, None, no_log)
        if stack.recipe and stack.recipe.activate:
            add_activation_hook(self._prefix, stack.recipe.activate)
        self._base = conda, python
