"""A node: what a machine offers. Whatever is not known is None."""

from msgspec import Struct


class Gpu(Struct, frozen=True, omit_defaults=True):
    model: str
    capability: str | None = None
    memory_mib: int | None = None
    uuid: str | None = None


class Node(Struct, frozen=True, omit_defaults=True):
    name: str | None = None
    system: str | None = None
    arch: str | None = None
    cpu: str | None = None
    cores: int | None = None
    memory_mib: int | None = None
    glibc: str | None = None
    shm_free_mib: int | None = None
    disk_free_mib: int | None = None
    limits: dict[str, int | None] = {}  # None is unlimited
    driver: str | None = None
    driver_cuda: str | None = None
    driver_error: str | None = None
    gpus: tuple[Gpu, ...] | None = None


class Target(Struct, frozen=True, omit_defaults=True):
    """How a user described a node other than this machine."""

    target: str | None = None
    arch: str | None = None
    driver: str | None = None
    gpu_model: str | None = None
