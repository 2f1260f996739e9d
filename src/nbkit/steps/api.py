"""`nbkit check`, for notebooks and programs."""

import os

from nbkit.model.node import Target
from nbkit.report.report import Report
from nbkit.steps.check import check_stack


def check(
    stack: str | os.PathLike[str] | None = None,
    *,
    variant: str | None = None,
    target: str | os.PathLike[str] | None = None,
    arch: str | None = None,
    driver: str | None = None,
    gpu_model: str | None = None,
    strict: bool = False,
) -> Report:
    """Judge a stack against a node, installing nothing. The options are those of `nbkit check`."""
    name, *described = (
        None if each is None else str(each) for each in (stack, target, arch, driver, gpu_model)
    )
    return Report(check_stack(name, Target(*described), variant, strict))
