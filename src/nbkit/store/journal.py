"""Reads what the payload wrote: one JSON object a line, each adding to the facts before it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


def read_journal(path: Path) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for line in _text(path).splitlines():
        with suppress(ValueError):  # a killed process leaves its last line cut off
            entry = dict(json.loads(line))
            if "step" in entry:
                facts.setdefault("steps", []).append(entry.pop("step"))
            facts.update(entry)
    if crash := _text(path.with_suffix(".crash")).strip():
        facts["crash"] = crash
    return facts


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
