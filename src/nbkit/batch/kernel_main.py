"""ipykernel, without the TCP port that it opens, whatever the transport, for the output of forks."""

from typing import Any

from ipykernel import iostream, kernelapp


class _Portless(iostream.IOPubThread):
    def __init__(self, socket: Any, **options: Any) -> None:
        super().__init__(socket, **{**options, "pipe": False})  # type: ignore[no-untyped-call]


def main() -> None:
    vars(kernelapp)["IOPubThread"] = _Portless
    kernelapp.launch_new_instance()
