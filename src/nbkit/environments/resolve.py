"""Works out what a stack would install on a node, without installing it or running any of its code."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from nbkit.environments.conda.driver import cuda_to_solve_for
from nbkit.environments.conda.install import solve_conda
from nbkit.environments.errors import InstallError
from nbkit.environments.pypi.resolve import PipQuestion, resolve_pip
from nbkit.knowledge.load import load_knowledge
from nbkit.model.evidence import Obstacle, Resolution, Resolved
from nbkit.model.inventory import Artifact
from nbkit.model.node import Node
from nbkit.model.stack import Recipe, Stack
from nbkit.model.versions import series
from nbkit.readers.stacks.packages import pip_name
from nbkit.rules.stack.components import components_of

PipResolver = Callable[[PipQuestion], Resolution]


def can_resolve(stack: Stack) -> bool:
    """A lock, a list of what is installed and an environment are already resolved."""
    return bool(stack.recipe and not stack.recipe.locked)


def resolve(
    stack: Stack, node: Node, as_of: str | None = None, resolver: PipResolver = resolve_pip
) -> Resolution:
    try:
        conda = solve_conda_part(stack, node, as_of)
    except InstallError as error:
        return Resolution(obstacle=conda_obstacle(stack, error), as_of=as_of)
    question = pip_question(stack, conda, node, as_of)
    pip = resolver(question) if question.lines else Resolution()
    return replace(pip, packages=() if pip.obstacle else (*as_resolved(conda), *pip.packages), as_of=as_of)


def solve_conda_part(stack: Stack, node: Node, as_of: str | None) -> tuple[Artifact, ...]:
    """A requirements file needs only a Python from conda, so it is resolved without asking a channel."""
    recipe = stack.recipe or Recipe()
    if recipe.uses_uv and all(each.manager != "conda" for each in stack.packages):
        return ()
    if node.gpus and not node.driver:  # with the driver unknown, let the solver take any CUDA build
        node = replace(node, driver_cuda=load_knowledge().toolkits()[-1].series)
    return solve_conda(recipe, cuda_to_solve_for(stack, Node(), node)[0], node, as_of)


def conda_obstacle(stack: Stack, error: InstallError) -> Obstacle:
    """Name the requested packages that the solver's message mentions, in its order."""
    requested = {each.name for each in stack.packages if each.manager == "conda"}
    named = (word for word in re.findall(r"[\w.-]+", error.obstacle.detail) if word in requested)
    return replace(error.obstacle, packages=tuple(dict.fromkeys(named)))


def pip_question(
    stack: Stack, conda: tuple[Artifact, ...], node: Node, as_of: str | None, python: str | None = None
) -> PipQuestion:
    recipe, solved = stack.recipe or Recipe(), {each.name: each.version for each in conda}
    python = python or solved.get("python") or series(components_of(stack, load_knowledge())["python"].pin)
    listed = {each.name for each in stack.packages if each.manager == "pip"}
    provided = {pip_name(name) for name in solved if name[0].isalnum()} - listed
    lines = (*recipe.pip, *recipe.build)
    return PipQuestion(lines, Path(stack.path).parent, python, node, as_of, tuple(sorted(provided)))


def as_resolved(conda: tuple[Artifact, ...]) -> tuple[Resolved, ...]:
    via = defaultdict(list)
    for each in conda:
        for spec in each.depends:
            via[re.split(r"[ <>=!\[]", spec)[0]].append(each.name)
    return tuple(
        Resolved(each.name, each.version, tuple(sorted(set(via[each.name]))), "conda", each.build)
        for each in sorted(conda, key=lambda each: each.name)
    )
