"""What names, build strings and addresses let slip about how something was built."""

import re
from functools import cache
from typing import Literal

from nbkit.model.stack import Package

Device = Literal["cuda", "cpu", "rocm"]

_CUDA = (
    re.compile(
        r"(?:cuda-?|^)(1\d|[7-9])[.-](\d)(?![\d.])", re.ASCII
    ),  # cuda10.2_3, and the 10.2 of 8.0.5_10.2
    re.compile(r"cuda(1\d|[7-9])\.(\d)", re.ASCII),  # cuda8.0.61
    re.compile(r"cu(?:da)?(1\d|[7-9])(\d)(?!\d)", re.ASCII),  # cu118, cuda92
    re.compile(r"cu(?:da)?-?(1\d)(?!\d)", re.ASCII),  # cu12
)
_DEVICES: dict[Device, str] = {
    "rocm": "rocm",
    "cuda": r"cuda|gpu|\bcu\d",
    "cpu": r"cpu|\b(mkl|eigen)(_|\b)|intel",
}


@cache
def cuda_in(text: str) -> str | None:
    return next((".".join(found.groups()) for pattern in _CUDA if (found := pattern.search(text))), None)


@cache
def device_in(text: str) -> Device | None:
    return next((device for device, pattern in _DEVICES.items() if re.search(pattern, text)), None)


def clues(package: Package) -> str:
    return " ".join((package.build, package.name, *package.extras, *re.findall(r"/whl/\S*/", package.url)))


def cuda_named_by(package: Package) -> str | None:
    return cuda_in(clues(package))
