"""The nodes of a run, put together from what the probe and each rank could see of them."""

from collections import defaultdict

from msgspec.structs import replace

from nbkit.model.node import Gpu, Node
from nbkit.model.run import RunRecord


def nodes_of(run: RunRecord) -> list[Node]:
    views: dict[str | None, list[Node]] = defaultdict(list)
    for node in filter(None, (run.node, *(rank.node for rank in run.ranks))):
        views[node.name].append(node)
    return [_merged(several, with_gpus=run.request.gpus != 0) for several in views.values()]


def _merged(views: list[Node], with_gpus: bool) -> Node:
    """A GPU is taken from whoever found it emptiest, since a late rank sees the memory of an early one."""
    gpus: dict[object, Gpu] = {}
    for view in views if with_gpus else ():
        for position, gpu in enumerate(view.gpus or ()):
            key = gpu.uuid or position
            gpus[key] = min(gpus.get(key, gpu), gpu, key=_memory_used)
    error = next((view.driver_error for view in views if view.driver_error), None)
    return replace(views[0], gpus=tuple(gpus.values()), driver_error=error)


def _memory_used(gpu: Gpu) -> int:
    return (gpu.health and gpu.health.memory_used_mib) or 0
