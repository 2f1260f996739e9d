"""Repairs what the tables and the resolvers can see, with nothing installed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from packaging.version import InvalidVersion, Version

from nbkit.environments.conda.install import conda_releases
from nbkit.environments.errors import InstallError
from nbkit.environments.pypi.resolve import PipQuestion, releases_of, resolve_pip
from nbkit.environments.resolve import pip_question, resolve, solve_conda_part
from nbkit.knowledge.load import load_knowledge
from nbkit.model.assessment import Assessment
from nbkit.model.evidence import Evidence, Obstacle, Resolution
from nbkit.model.finding import Finding
from nbkit.model.node import Node
from nbkit.model.stack import Package, Recipe
from nbkit.model.versions import numbers
from nbkit.rules.evidence.resolution import judge_obstacle
from nbkit.rules.stack.assess import assess
from nbkit.rules.stack.case import Case
from nbkit.workflows.fix.draft import Draft, Key

_MAX_ROUNDS = 30
_MAX_NEIGHBOURS = {"pip": 12, "conda": 3}  # releases to try around a pin; conda takes seconds to solve


class Judge:
    """Judges drafts against one node, and asks an index each question only once."""

    def __init__(self, original: Draft, node: Node, wants_gpu: bool | None, kept: frozenset[str]) -> None:
        self.node, self.kept = node, kept | original.out_of_reach
        self._original, self._wants_gpu = original, wants_gpu
        self._resolutions: dict[str, Resolution] = {}
        self._pip_answers: dict[str, Resolution] = {}
        self._releases: dict[Key, list[Version]] = {}

    def resolution(self, draft: Draft) -> Resolution:
        if draft.text not in self._resolutions:
            self._resolutions[draft.text] = resolve(draft.stack, self.node, resolver=self.resolve_pip)
        return self._resolutions[draft.text]

    def resolve_pip(self, question: PipQuestion) -> Resolution:
        """Trying a draft asks what judging it has already asked."""
        if (key := repr(question)) not in self._pip_answers:
            self._pip_answers[key] = resolve_pip(question)
        return self._pip_answers[key]

    def case(self, draft: Draft, evidence: Evidence, also_kept: frozenset[str] = frozenset()) -> Case:
        return Case(
            draft.stack, self.node, load_knowledge(), self._wants_gpu, evidence, self.kept | also_kept
        )

    def assessment(self, draft: Draft, also_kept: frozenset[str] = frozenset()) -> Assessment:
        return assess(self.case(draft, Evidence(self.resolution(draft)), also_kept))

    def faults(self, draft: Draft, also_kept: frozenset[str] = frozenset()) -> list[Finding]:
        return [each for each in self.assessment(draft, also_kept).findings if _is_fault(each)]

    def may_change(self, key: Key) -> bool:
        is_only_the_python = key.name == "python" and self._original.original.format != "conda-env"
        return not is_only_the_python and self.kept.isdisjoint(
            (key.name, load_knowledge().blamed_name(key.name))
        )

    def releases(self, key: Key) -> list[Version]:
        """Return a package's final releases, oldest first."""
        if key not in self._releases:
            self._releases[key] = []
            with suppress(InstallError):
                self._releases[key] = self._list_releases(key)
        return self._releases[key]

    def _list_releases(self, key: Key) -> list[Version]:
        stack = self._original.stack
        if key.manager == "pip":
            return releases_of(key.name, pip_question(stack, (), self.node, None, self._python))
        versions = set()
        for text in conda_releases(key.name, stack.recipe or Recipe()):
            with suppress(InvalidVersion):
                versions.add(Version(text))
        return sorted(each for each in versions if not each.is_prerelease)

    @cached_property
    def _python(self) -> str | None:
        solved = solve_conda_part(self._original.stack, self.node, None)
        return next((each.version for each in solved if each.name == "python"), None)


def _is_fault(finding: Finding) -> bool:
    """A warning counts if it is about the node, or about a package that the file leaves to the resolver."""
    pins = [pin for group in finding.pins[:1] for pin in group]
    is_about_node = not load_knowledge().node_parts.isdisjoint(finding.components)
    is_urgent = pins and (is_about_node or any(pin.replaces.line is None for pin in pins))
    return finding.status == "fail" or (finding.status == "warn" and bool(is_urgent))


def settle(draft: Draft, judge: Judge, moves_pins: bool = True) -> Draft:
    """Apply the findings' own fixes, and move pins that cannot be resolved, until nothing more helps."""
    pinned = frozenset(
        each.name for each in draft.stack.packages if draft.is_pinned(Key(each.manager, each.name))
    )
    seen = {draft.text}
    for _ in range(_MAX_ROUNDS):
        steps = _next_drafts(draft, judge, frozenset() if moves_pins else pinned)
        if not (better := next((each for each in steps if each.text not in seen), None)):
            break
        seen.add((draft := better).text)
    return draft


def _next_drafts(draft: Draft, judge: Judge, also_kept: frozenset[str]) -> Iterator[Draft]:
    """Yield drafts that each remove one fault. New lines come last: a moved pin may make them needless."""
    resolution = judge.resolution(draft)
    faults = [each for each in judge.faults(draft, also_kept) if each.pins]
    managers: dict[str, str] = {each.name: each.manager for each in resolution.packages}
    adding = [each for each in faults if all(pin.replaces.line is None for pin in each.pins[0])]

    def applying(findings: Iterable[Finding]) -> Iterator[Draft]:
        return (draft.with_pins(pins, each.message, managers) for each in findings for pins in each.pins)

    yield from applying(each for each in faults if each not in adding)
    if resolution.obstacle and resolution.obstacle.kind in ("conflict", "no-such-release", "no-wheel"):
        reason = judge_obstacle(judge.case(draft, Evidence()), resolution.obstacle).message
        for package in _movable(draft, resolution.obstacle, judge):
            if package.name not in also_kept:
                yield from _nearest_that_resolves(draft, package, judge, reason)
    yield from applying(adding)


def _movable(draft: Draft, obstacle: Obstacle, judge: Judge) -> list[Package]:
    """Return the lines that the resolver complains of. A framework or Python is moved last."""
    knowledge, lines = load_knowledge(), {each.name: each for each in draft.stack.packages if each.spec}
    named = [lines[name] for name in obstacle.packages if name in lines]
    movable = [each for each in named if judge.may_change(Key(each.manager, each.name))]
    return sorted(
        movable, key=lambda each: knowledge.blamed_name(each.name) in ("python", *knowledge.frameworks)
    )


def _nearest_that_resolves(draft: Draft, package: Package, judge: Judge, reason: str) -> Iterator[Draft]:
    key = Key(package.manager, package.name)

    def helps(changed: Draft) -> bool:
        obstacle = judge.resolution(changed).obstacle
        return not obstacle or (
            key.name not in obstacle.packages and obstacle.kind not in ("offline", "other")
        )

    if not helps(unpinned := draft.with_constraint(key, "", reason)):
        return
    releases, current = judge.releases(key), numbers(package.version or package.spec.lstrip("<>=!~"))
    position = sum(each.release <= current for each in releases) - 0.5
    nearest = sorted(range(len(releases)), key=lambda place: (abs(place - position), -place))
    chosen = [
        each.version for each in judge.resolution(unpinned).packages if Key(each.manager, each.name) == key
    ]
    for version in [*(str(releases[place]) for place in nearest[: _MAX_NEIGHBOURS[key.manager]]), *chosen]:
        if helps(moved := pinned_to(draft, key, version, reason)):
            yield moved
            return


def pinned_to(draft: Draft, key: Key, version: str, reason: str) -> Draft:
    """Keep a build such as +cu118, which says where the package comes from."""
    package = draft.listed(key)
    build = (
        f"+{package.build}"
        if package and package.build and key.manager == "pip" and "+" not in version
        else ""
    )
    return draft.with_constraint(key, f"{'==' if key.manager == 'pip' else '='}{version}{build}", reason)
