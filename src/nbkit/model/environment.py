"""An environment, and what was seen from inside it."""

from msgspec import Struct


class Environment(Struct, frozen=True):
    """A stack that can be started."""

    prefix: str
    cached: bool  # created by nbkit, and so kept apart from the user's other Python settings
    variables: dict[str, str] = {}


class Mpi(Struct, frozen=True):
    """An MPI library or launcher."""

    path: str
    banner: str  # the start of its own version text


class HorovodBuild(Struct, frozen=True):
    version: str
    built_with: tuple[str, ...]  # of mpi, gloo, nccl, cuda, rocm, ddl, ccl
    built_against: str | None  # the framework's version at build time
    mpi: Mpi | None = None


class Framework(Struct, frozen=True):
    """The outcome of importing one framework, and then Horovod's extension for it."""

    name: str
    version: str | None = None
    cuda_build: bool = False
    error: str | None = None
    horovod: HorovodBuild | None = None
    horovod_error: str | None = None


class Probe(Struct, frozen=True):
    """The stack as its own Python sees it."""

    python: str | None = None
    error: str | None = None
    launcher: Mpi | None = None
    has_horovod: bool = False
    frameworks: tuple[Framework, ...] = ()

    def framework(self, name: str) -> Framework | None:
        return next((framework for framework in self.frameworks if framework.name == name), None)
