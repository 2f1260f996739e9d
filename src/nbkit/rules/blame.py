"""Pointing at ranks."""

from collections.abc import Sequence
from typing import Any

from nbkit.model.training import Rank
from nbkit.payload.watchdog import PHASES
from nbkit.rules.wording import listing, rank_numbers


def blame(ranks: Sequence[Rank]) -> dict[str, Any]:
    """The details of a finding that point at these ranks."""
    return {
        "ranks": tuple(sorted(rank.number for rank in ranks)),
        "hosts": tuple(sorted({rank.host for rank in ranks})),
    }


def naming(ranks: Sequence[Rank], *, with_hosts: bool = False, capital: bool = False) -> str:
    text = rank_numbers([rank.number for rank in ranks])
    where = f" on {listing(sorted(rank.host for rank in ranks))}" if with_hosts else ""
    return f"{text.capitalize() if capital else text}{where}"


def doing(rank: Rank) -> str:
    if rank.phase == "training":
        return f"training, after step {len(rank.steps)}"
    return PHASES.get(rank.phase, rank.phase)


def whereabouts(ranks: Sequence[Rank]) -> str:
    groups = {text: [rank for rank in ranks if rank.phase == phase] for phase, text in PHASES.items()}
    return (
        "; ".join(f"{naming(group)}: {text}" for text, group in groups.items() if group) or "no rank started"
    )
