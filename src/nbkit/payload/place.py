"""A rank's place in its job, and how ranks find each other without MPI."""

import json
import os
import socket
import time
from pathlib import Path
from typing import List, NamedTuple

# The variables in which each launcher gives the rank and the size. The innermost launcher comes first.
LAUNCHER_VARIABLES = (
    ("NBKIT_RANK", "NBKIT_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("PMIX_RANK", ""),
)


class Peer(NamedTuple):
    host: str
    port: int  # one that was free there a moment ago


class Place(NamedTuple):
    rank: int
    size: int
    folder: Path  # which all ranks share

    @classmethod
    def given(cls, folder: Path, asked: int) -> "Place":
        for rank, size in LAUNCHER_VARIABLES:
            if rank in os.environ:
                return cls(int(os.environ[rank]), int(os.environ.get(size, asked)), folder)
        return cls(0, 1, folder)

    def meet(self) -> List[Peer]:
        """Every rank's address, once all have left theirs in the folder."""
        with socket.socket() as reserved:  # held meanwhile, so that no two ranks get the same port
            reserved.bind(("", 0))
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self._card(self.rank).with_suffix(".draft")
            draft.write_text(json.dumps([socket.gethostname(), reserved.getsockname()[1]]))
            draft.rename(self._card(self.rank))
            # Listed, since NFS would remember for a minute that a file is not there.
            while len(list(self.folder.glob(f"*-of-{self.size}.json"))) < self.size:
                time.sleep(0.02 + self.size / 1000)
        peers = [Peer(*json.loads(self._card(rank).read_text())) for rank in range(self.size)]
        if len({peer.host for peer in peers}) > 1:
            return peers
        return [Peer("localhost", peer.port) for peer in peers]  # a container's own name may not resolve

    def _card(self, rank: int) -> Path:
        return self.folder / f"{rank}-of-{self.size}.json"


def local_rank(peers: List[Peer], rank: int) -> int:
    return sum(peer.host == peers[rank].host for peer in peers[:rank])
