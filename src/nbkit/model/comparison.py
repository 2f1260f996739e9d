"""How a run differs from an earlier one."""

from typing import Literal

from msgspec import Struct


class Change(Struct, frozen=True):
    name: str
    before: str | None  # None where it is absent
    after: str | None

    def __str__(self) -> str:
        return f"{self.name}: {self.before or '(absent)'} -> {self.after or '(absent)'}"


class Numbers(Struct, frozen=True):
    """Step 0 stands for the starting weights."""

    outcome: Literal["bit-identical", "within-tolerance", "different", "not-comparable"]
    first_bit_step: int | None = None  # the first at which any bit differs
    parting_step: int | None = None  # the first at which they are beyond tolerance
    loss_gap: float | None = None  # the largest difference, of any step and rank
    weight_gap: float | None = None  # the largest difference at the end


class PaceChange(Struct, frozen=True):
    what: str
    before_seconds: float
    after_seconds: float
    ratio: float
    limit: float  # the ratio that noise could explain


class Comparison(Struct, frozen=True):
    numbers: Numbers
    speed: tuple[PaceChange, ...]
    circumstances: tuple[Change, ...]  # those likeliest to change a result first
