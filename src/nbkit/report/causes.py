"""The findings of many runs, each with the runs that share it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from nbkit.model.finding import STATUSES, Finding
from nbkit.model.outline import Outline
from nbkit.rules.wording import count, listing


class Cause(NamedTuple):
    first: Finding
    runs: list[Outline]

    @property
    def where(self) -> str:
        return listing((Path(run.path).name for run in self.runs), most=4)

    @property
    def folded(self) -> Finding:
        evidence = f"{count(len(self.runs), 'run')}: {self.where}"
        return replace(self.first, evidence=evidence, ranks=(), hosts=())

    @property
    def order(self) -> tuple[bool, int, int]:
        return not self.first.bars_a_pass, STATUSES.index(self.first.status), -len(self.runs)


def causes_among(runs: Sequence[Outline]) -> list[Cause]:
    """Worst first, and then the commonest."""
    causes: dict[tuple[str, str], Cause] = {}
    for run in runs:
        own = (each for each in run.findings if each.needs_attention and not each.is_consequence)
        for key, finding in {(each.status, each.id): each for each in own}.items():
            causes.setdefault(key, Cause(finding, [])).runs.append(run)
    return sorted(causes.values(), key=lambda cause: cause.order)
