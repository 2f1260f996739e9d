"""A run: what was asked, and every fact gathered since."""

from typing import Literal

from msgspec import Struct

from nbkit.model.environment import Environment, Probe
from nbkit.model.job import Job, Pairs, Placement
from nbkit.model.node import Node, Target
from nbkit.model.request import Request
from nbkit.model.stack import Stack
from nbkit.model.training import Launch, Rank

SetbackKind = Literal[
    "unsolvable", "offline", "build", "install", "deadline", "interrupt", "abandoned", "notebook", "disk"
]


class Setback(Struct, frozen=True):
    """What stopped a run short."""

    kind: SetbackKind
    detail: str


class RunRecord(Struct, frozen=True):
    """Facts only: findings are worked out from this each time that it is read."""

    nbkit: str
    started: str
    request: Request
    stack: Stack
    target: Target = Target()
    target_node: Node | None = None  # what `target` described
    node: Node | None = None
    environment: Environment | None = None
    installed: Stack | None = None
    placement: Placement = "here"
    job: Job | None = None
    setback: Setback | None = None
    seconds_used: float = 0  # of the request's timeout
    # These have files of their own, which the payload writes.
    probe: Probe | None = None
    launch: Launch | None = None
    ranks: tuple[Rank, ...] = ()
    pairs: Pairs | None = None
    unseen: tuple[tuple[str, str], ...] = ()  # nodes, each with a path that it does not have
    logs: dict[str, str] = {}  # by their paths in the run folder
