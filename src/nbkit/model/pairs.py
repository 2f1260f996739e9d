"""The tests of a job's nodes in pairs."""

from msgspec import Struct

from nbkit.model.node import Node
from nbkit.payload.pair_plan import Result, Standing, standing


class PairTest(Struct, frozen=True):
    round: int
    hosts: tuple[str, str]
    gb_s: float | None  # bus bandwidth
    trouble: str | None = None


class Pairs(Struct, frozen=True):
    hosts: tuple[str, ...]
    tests: tuple[PairTest, ...] = ()
    nodes: tuple[Node, ...] = ()
    is_over: bool = False

    @property
    def standing(self) -> Standing:
        return standing(self.hosts, [Result(test.hosts, test.gb_s) for test in self.tests])
