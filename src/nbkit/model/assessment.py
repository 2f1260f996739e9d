"""Findings together with what they are about: the one thing that every renderer takes."""

from msgspec import Struct

from nbkit.model.comparison import Comparison
from nbkit.model.finding import Finding, Verdict, verdict_of
from nbkit.model.node import Node
from nbkit.model.run import RunRecord
from nbkit.model.stack import Component, Stack


class Judgement(Struct, frozen=True):
    headline: str
    findings: tuple[Finding, ...]
    strict: bool

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings, self.strict)

    @property
    def concerns(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.needs_attention]


class Assessment(Judgement, frozen=True):
    stack: Stack
    components: dict[str, Component]
    node: Node | None
    run: RunRecord | None = None
    results: tuple["Assessment", ...] = ()  # one for each variant, where there are several
    comparison: Comparison | None = None  # with the run's baseline
