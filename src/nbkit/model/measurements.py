"""What a rank measures and observes: results, timings, GPU samples, loaded libraries and NCCL's log."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from nbkit.payload.plan import bus_bandwidth_factor

# Rules count with these and divide by them. A stored run that breaks the bounds is refused as damaged.
Count = Annotated[int, Meta(ge=1, le=2**53)]
Duration = Annotated[float, Meta(gt=0, lt=1e9)]  # in seconds
Rate = Annotated[float, Meta(gt=0, lt=1e12)]


class Collective(Struct, frozen=True):
    """How one collective's result compares with its known answer."""

    elements: int
    wrong: int
    example: str = ""


class Step(Struct, frozen=True):
    loss: float
    seconds: Duration
    gradient_norm: float  # of this rank's own gradients, before the allreduce
    weights: str = ""  # a digest of the weights after the step


class Pace(Struct, frozen=True):
    """How long the fastest repeats of an action took.

    Other work on the node only adds time, so the fastest repeats vary least between runs.
    """

    seconds: Duration  # the lower quartile
    noise: float  # how far the lowest decile is below `seconds`, as a fraction of it
    fastest: Duration | None = None  # the single fastest repeat


class Timing(Struct, frozen=True):
    """The median time of repeated allreduces of one size."""

    bytes: Count
    seconds: Duration
    repeats: int
    result: Collective
    pace: Pace | None = None

    @property
    def algorithm_gb_s(self) -> float:
        return self.bytes / self.seconds / 1e9

    def bus_gb_s(self, ranks: int) -> float:
        """Return the bus bandwidth, which can be compared between different numbers of ranks."""
        return self.algorithm_gb_s * bus_bandwidth_factor(ranks)


class Speed(Struct, frozen=True):
    """The median time of a step."""

    parameters: int
    batch: Count
    step_seconds: Duration  # with the allreduce
    compute_seconds: Duration  # without it, on all ranks at once
    alone_seconds: Duration | None  # the fastest rank's time, while the others were idle
    step_pace: Pace | None = None
    compute_pace: Pace | None = None


class Load(Struct, frozen=True):
    """How many of a rank's cores were in use, on average, during one timed phase."""

    phase: str
    core_set: str  # equal for the ranks that may use the same cores of the same machine
    cores: Count
    busy: float  # by any process
    own: float  # by this rank
    is_virtual: bool = False  # if so, other machines may use the same cores without showing in `busy`


class OtherWork(Struct, frozen=True):
    """How many of the ranks' cores on one host were used by processes outside the run."""

    host: str
    cores: int
    used: float
    is_busy: bool  # True if that is enough to slow the ranks down

    @property
    def share(self) -> float:
        return self.used / self.cores


class Sample(Struct, frozen=True):
    """A rank's GPU at one moment."""

    seconds: float
    utilisation: int | None = None
    memory_mib: int | None = None
    celsius: int | None = None
    watts: float | None = None
    slowdowns: tuple[str, ...] = ()
    pcie_width: int | None = None


class GpuTest(Struct, frozen=True):
    """How fast and how correctly a GPU multiplied matrices and copied data."""

    kind: str  # bfloat16 or float16
    tflops: Rate
    products: int  # the number that were checked
    wrong_products: int
    copy_gb_s: Rate  # within the GPU, counting the bytes read and the bytes written
    upload_gb_s: Rate  # from the host
    is_pinned: bool  # whether the upload was from pinned memory
    wrong_values: int  # after the copies


class Measurement(Struct, frozen=True):
    """One point of a named series, from `Journal.measure`. It is shown and compared, but not judged."""

    name: str
    value: float
    unit: str = ""
    step: int | None = None


class Series(Struct, frozen=True):
    """All points of one name and unit that one rank recorded."""

    name: str
    unit: str
    steps: tuple[int, ...]  # a point without a step gets its position, counted from 1
    values: tuple[float, ...]

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def series_of(points: Iterable[Measurement]) -> list[Series]:
    groups = defaultdict(list)
    for point in points:
        groups[point.name, point.unit].append(point)
    return [
        Series(
            name,
            unit,
            tuple(number if each.step is None else each.step for number, each in enumerate(group, 1)),
            tuple(each.value for each in group),
        )
        for (name, unit), group in groups.items()
    ]


class KerasTrial(Struct, frozen=True):
    """One step with Horovod's wrapper around Keras's default or legacy optimizer."""

    optimizer: str
    weight: float | None = None
    expected: float | None = None
    error: str | None = None


_LIBRARY_TITLES = {
    "driver": "libcuda", "cuda": "CUDA runtime", "cudnn": "cuDNN", "nccl": "NCCL", "mpi": "MPI",
    "libstdcxx": "libstdc++",
}  # fmt: skip


class Library(Struct, frozen=True):
    """A shared library that was loaded."""

    name: str  # the name of its component
    path: str
    version: str | None
    inside: bool  # True if the file is inside the stack
    via: str | None = None  # the entry of a path variable through which it was found
    hides: str | None = None  # the path of the stack's own copy, if this one was loaded instead

    @property
    def title(self) -> str:
        return _LIBRARY_TITLES.get(self.name, self.name)

    @property
    def origin(self) -> str:
        return "the stack" if self.inside else self.via or "the system"


class NcclLog(Struct, frozen=True):
    """What NCCL reported in its own log."""

    version: str | None = None
    worlds: tuple[int, ...] = ()  # the sizes of the communicators that it completed
    network: str | None = None  # for use between nodes: IB, Socket, or a plug-in's name
    transports: tuple[str, ...] = ()  # those that carried data: P2P, SHM, NET/IB, NET/Socket
