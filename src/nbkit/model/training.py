"""A training pass: what was planned, and what each rank reported."""

from statistics import median
from typing import Literal

from msgspec import Struct


class Plan(Struct, frozen=True):
    engine: str
    ranks: int
    device: Literal["cpu", "gpu"]

    def __str__(self) -> str:
        return f"{self.ranks} {self.device.upper()} rank{'s' * (self.ranks != 1)}"


class Launch(Struct, frozen=True):
    plan: Plan
    command: tuple[str, ...]
    exit_code: int | None = None  # None until the launcher ends by itself
    log_tail: str = ""


class Collective(Struct, frozen=True):
    """One collective's result beside its known answer."""

    elements: int
    wrong: int
    example: str = ""


class Step(Struct, frozen=True):
    loss: float
    seconds: float


class Rank(Struct, frozen=True):
    """What one process reported. Fields are filled in the order given, as far as it got."""

    host: str
    pid: int
    phase: str
    launcher_rank: int | None = None
    rank: int | None = None
    size: int | None = None
    backend: str | None = None
    allreduce: Collective | None = None
    broadcast: Collective | None = None
    allgather: Collective | None = None
    own_weights: str | None = None  # this and the other weights are digests
    first_weights: str | None = None
    batch: int = 0
    steps: tuple[Step, ...] = ()
    device: str | None = None
    last_weights: str | None = None
    reference_gap: float | None = None  # rank 0 alone trains the reference
    error: str | None = None
    crash: str | None = None

    @property
    def number(self) -> int:
        """The launcher's count comes first: in a broken world every process calls itself rank 0."""
        return self.launcher_rank if self.launcher_rank is not None else self.rank or 0

    @property
    def finished(self) -> bool:
        return self.phase == "done"

    @property
    def step_seconds(self) -> float | None:
        """The median, without the first step, which also compiles the model."""
        return median(step.seconds for step in self.steps[1:]) if len(self.steps) > 1 else None

    @property
    def samples_per_second(self) -> float | None:
        return self.batch / self.step_seconds if self.step_seconds else None
