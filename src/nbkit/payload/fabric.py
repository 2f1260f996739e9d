"""The node's InfiniBand and RoCE ports."""

import re
from pathlib import Path
from typing import List

from .files import read
from .journal import Facts


def rdma_ports(root: Path = Path("/sys/class/infiniband")) -> List[Facts]:
    return [_describe(port) for port in sorted(root.glob("*/ports/*"))]


def _describe(port: Path) -> Facts:
    rate = re.match(r"\d+(\.\d+)?", read(port / "rate"))  # 200 Gb/sec (4X HDR)
    return {
        "name": f"{port.parent.parent.name}:{port.name}",
        "link_layer": read(port / "link_layer").strip(),
        "state": read(port / "state").rpartition(":")[2].strip(),  # 4: ACTIVE
        "gbit_s": float(rate.group(0)) if rate else None,
    }
