"""Are the nodes' InfiniBand and RoCE ports fit for use?"""

from collections.abc import Iterator, Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.node import Node
from nbkit.rules.resources import NCCL_TROUBLESHOOTING
from nbkit.rules.wording import listing

PORT_DOWN = Check(
    "infiniband-down",
    "No port is active, or one has a link but no subnet manager.",
    ("network",),
    "https://www.kernel.org/doc/Documentation/ABI/stable/sysfs-class-infiniband",
)
MEMLOCK = Check(
    "locked-memory-limited",
    "Under 1 GiB may be locked, beside an active RDMA port.",
    ("network", "memory"),
    NCCL_TROUBLESHOOTING,
)

LEAST_LOCKED_BYTES = 1 << 30  # the defaults that do the harm are 64 KiB and 8 MiB


def judge_fabric(nodes: Sequence[Node]) -> Iterator[Finding]:
    # An idle Ethernet port of such a card is no sign that anyone meant to use it for RoCE.
    fitted = [node for node in nodes if node.active_ports or _infiniband(node)]
    if not fitted:
        return
    if down := [node for node in fitted if _is_down(node)]:
        yield PORT_DOWN.warned(
            f"InfiniBand is not up on {listing(node.name for node in down)}, so traffic between nodes "
            "may go over TCP.",
            evidence="\n".join(f"{down[0].name} {port.name}: {port.state}" for port in down[0].ports[:8]),
            fix="Show this to an administrator. DOWN is a cable or switch port; INIT, no subnet manager.",
            hosts=tuple(str(node.name) for node in down),
        )
    else:
        rates = (
            f"{port.link_layer} at {port.gbit_s or 0:g} Gbit/s"
            for node in fitted
            for port in node.active_ports
        )
        yield PORT_DOWN.passed(f"The fabric is up: {listing(rates)}.")
    limits = {str(node.name): node.limits.get("locked memory") for node in fitted if node.active_ports}
    low = {host: limit for host, limit in limits.items() if limit is not None and limit < LEAST_LOCKED_BYTES}
    if low:
        yield MEMLOCK.warned(
            f"Only {min(low.values()) >> 10:,} KiB of memory may be locked, too little for InfiniBand's "
            "buffers.",
            fix="Run `ulimit -l unlimited` first. In a job, Slurm needs "
            "PropagateResourceLimitsExcept=MEMLOCK.",
            hosts=tuple(low),
        )


def _infiniband(node: Node) -> list[str]:
    return [port.state for port in node.ports if port.link_layer == "InfiniBand"]


def _is_down(node: Node) -> bool:
    """A spare port without a cable is usual. One that has a link but never became active is not."""
    return not node.active_ports or bool({"INIT", "ARMED"}.intersection(_infiniband(node)))
