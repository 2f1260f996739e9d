"""Did NCCL join the ranks, by the best way that there is?"""

from collections.abc import Iterator, Sequence

from nbkit.model.finding import Check, Finding
from nbkit.model.training import Rank, proven_backend
from nbkit.rules.blame import blame, naming
from nbkit.rules.links import by_host, nvlinks_between
from nbkit.rules.wording import listing

NCCL_VARIABLES = "https://docs.nvidia.com/deeplearning/nccl/user-guide/docs/env.html"
NCCL_UNUSED = Check(
    "nccl-not-used", "NCCL's own log shows no world of the full size on some rank.", ("nccl",), NCCL_VARIABLES
)
OVER_TCP = Check(
    "nccl-over-tcp",
    "NCCL chose TCP within a node, or beside an active RDMA port.",
    ("nccl", "network"),
    NCCL_VARIABLES,
)
NVLINK_UNUSED = Check(
    "nvlink-unused",
    "NCCL copies through host memory between GPUs that NVLink joins.",
    ("nccl",),
    NCCL_VARIABLES,
)


def judge_nccl(ranks: Sequence[Rank]) -> Iterator[Finding]:
    if len(ranks) == 1:
        yield NCCL_UNUSED.skipped("One rank sends nothing through NCCL.")
    elif ranks[0].backend != "nccl":
        yield NCCL_UNUSED.skipped("NCCL was not tested: the stack was built without it.")
    elif not proven_backend(ranks):
        silent = [rank for rank in ranks if not proven_backend([rank])]
        yield NCCL_UNUSED.failed(
            f"The stack claims NCCL, but NCCL's log shows no world of {len(ranks)} on {naming(silent)}.",
            fix="The gradients went some slower way. Build Horovod with HOROVOD_GPU_OPERATIONS=NCCL, "
            "or use a framework build that has NCCL.",
            **blame(silent),
        )
    else:
        logs = [rank.nccl for rank in ranks if rank.nccl]
        ways = (
            listing(sorted({way for log in logs for way in log.transports})) or "a way that it did not name"
        )
        version = listing(log.version for log in logs if log.version)
        yield NCCL_UNUSED.passed(f"By its own log, NCCL {version} joined all ranks, through {ways}.")
        yield _over_tcp(ranks)
        yield from _nvlink(ranks)


def _using(transport: str, ranks: Sequence[Rank]) -> list[Rank]:
    return [rank for rank in ranks if rank.nccl and transport in rank.nccl.transports]


def _over_tcp(ranks: Sequence[Rank]) -> Finding:
    over_tcp, is_one_node = _using("NET/Socket", ranks), len(by_host(ranks)) == 1
    if over_tcp and is_one_node:
        return OVER_TCP.warned(
            "NCCL sends data between the GPUs of one node over TCP.",
            fix="Unset NCCL_P2P_DISABLE and NCCL_SHM_DISABLE, and let the ranks share /dev/shm and a "
            "host name.",
            **blame(over_tcp),
        )
    fitted = [rank for rank in ranks if rank.node and rank.node.active_ports]
    if idle := [rank for rank in fitted if rank.nccl and rank.nccl.network == "Socket"]:
        port = next(port for rank in idle if rank.node for port in rank.node.active_ports)
        return OVER_TCP.warned(
            f"Between nodes, NCCL {'would use' if is_one_node else 'uses'} TCP, while the "
            f"{port.link_layer} port {port.name} is idle.",
            fix="Unset NCCL_IB_DISABLE and NCCL_NET, and check NCCL_IB_HCA. NCCL needs libibverbs "
            "(rdma-core) and, in a container, /dev/infiniband. Its log, beside each rank's journal, says "
            "what it missed.",
            **blame(idle),
        )
    if not fitted:
        return OVER_TCP.skipped("There is no active InfiniBand or RoCE port for NCCL to leave idle.")
    networks = listing(rank.nccl.network for rank in fitted if rank.nccl and rank.nccl.network)
    if not networks:
        return OVER_TCP.unknown("NCCL's log does not say which network it chose.")
    return OVER_TCP.passed(f"For traffic between nodes, NCCL chose {networks}.")


def _nvlink(ranks: Sequence[Rank]) -> Iterator[Finding]:
    linked = [rank for group in by_host(ranks).values() if nvlinks_between(group) for rank in group]
    if detour := _using("SHM", linked):
        yield NVLINK_UNUSED.warned(
            "NCCL copies through host memory, although NVLink joins these GPUs.",
            fix="Unset NCCL_P2P_DISABLE and NCCL_P2P_LEVEL, and let each rank see all GPUs of its node.",
            **blame(detour),
        )
    elif _using("P2P", linked):
        yield NVLINK_UNUSED.passed("NCCL copies straight between the GPUs, which NVLink joins.")
