"""A Slurm job, and the tests of its nodes in pairs."""

from typing import Literal

from msgspec import Struct

from nbkit.model.node import Node

# Where a run's ranks start: on this machine; in the job that nbkit is in; or in one that it submits.
Placement = Literal["here", "allocation", "queue"]

# Beside Slurm's own states, these are nbkit's.
REFUSED, UNREACHABLE, FORGOTTEN = "REFUSED", "UNREACHABLE", "FORGOTTEN"
_FINAL_STATES = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED"),
    *("OUT_OF_MEMORY", REFUSED, FORGOTTEN),
)


class Job(Struct, frozen=True):
    id: int | None  # None if sbatch did not take it
    state: str
    reason: str = ""
    folder: str = ""  # its working folder, which tells it from another cluster's job of the same id
    failed_nodes: tuple[str, ...] = ()

    @property
    def is_over(self) -> bool:
        return self.id is None or self.state in _FINAL_STATES


class Partition(Struct, frozen=True):
    name: str
    nodes: int
    gpus: int  # of its best node
    time_limit: str
    is_default: bool

    def __str__(self) -> str:
        gpus = f" of {self.gpus} GPU{'s' * (self.gpus > 1)}" * bool(self.gpus)
        limit = f", up to {self.time_limit}" * self.time_limit[:1].isdigit()
        return f"{self.name} ({self.nodes} node{'s' * (self.nodes != 1)}{gpus}{limit})"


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
