"""A run: what was asked, and every fact gathered since."""

import math
from typing import Literal

from msgspec import Struct

from nbkit.model.environment import Environment, Probe
from nbkit.model.errors import InputError
from nbkit.model.node import Node, Target
from nbkit.model.stack import Stack
from nbkit.model.training import Launch, Rank
from nbkit.payload.plan import ENGINES, FAULTS, SIZES

MOST_RANKS = 1024
LONGEST_TIMEOUT = 7 * 24 * 3600

SetbackKind = Literal[
    "unsolvable", "offline", "build", "install", "deadline", "interrupt", "abandoned", "notebook", "disk"
]


class Request(Struct, frozen=True):
    """The options of a run. Notebook parameters arrive here unchecked."""

    ranks: int | None = None
    gpus: int | None = None
    nodes: int = 1
    engine: str | None = None
    size: str = SIZES[0]
    inject: str | None = None
    timeout: float = 600
    strict: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        for name, least in (("ranks", 1), ("gpus", 0), ("nodes", 1)):
            count = getattr(self, name)
            if count is not None and (type(count) is not int or not least <= count <= MOST_RANKS):
                raise InputError(f"{name} must be a whole number from {least} to {MOST_RANKS}, not {count!r}")
        timeout = self.timeout if type(self.timeout) in (int, float) else math.nan
        if not 0 < timeout <= LONGEST_TIMEOUT:
            raise InputError(f"timeout must be seconds, above 0 and at most a week, not {self.timeout!r}")
        for name in ("strict", "force"):
            if type(getattr(self, name)) is not bool:
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}")
        for name, choices in (("engine", tuple(ENGINES)), ("size", SIZES), ("inject", FAULTS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        if self.inject and 1 in (self.ranks, (self.gpus or 0) * self.nodes):
            raise InputError("inject needs two ranks or more: one to strike, and one to compare it with")
        if self.gpus and self.ranks and self.ranks != self.gpus * self.nodes:
            raise InputError(
                f"each rank takes one GPU, so ranks ({self.ranks}) must equal "
                f"gpus ({self.gpus}) times nodes ({self.nodes})"
            )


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
    setback: Setback | None = None
    seconds_used: float = 0  # of the request's timeout
    # These have files of their own, which the payload writes.
    probe: Probe | None = None
    launch: Launch | None = None
    ranks: tuple[Rank, ...] = ()
    logs: dict[str, str] = {}  # by their paths in the run folder
