"""NCCL's log at level INFO. The messages are those of its source, from 2.4 to 2.30."""

import re

from nbkit.model.measurements import NcclLog

_TRANSPORT = re.compile(
    r" -> \d+.*? via (?:(P2P|SHM|COLLNET|direct shared memory)|(NET/[^/\n]+))"  # a plug-in's name has spaces
)


def read_nccl_log(text: str) -> NcclLog:
    version = re.search(r"NCCL version (\d+\.\d+\.\d+)", text)
    network = re.search(r"NCCL INFO Using network (.*\S)", text)
    worlds = re.findall(r" nranks (\d{1,9}) .*Init COMPLETE", text)
    transports = {
        (local or net).replace("direct shared memory", "SHM") for local, net in _TRANSPORT.findall(text)
    }
    return NcclLog(
        version and version[1], tuple(map(int, worlds)), network and network[1], tuple(sorted(transports))
    )
