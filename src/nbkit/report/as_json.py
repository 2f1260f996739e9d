"""The object behind `--format json` and report.json. Keys may be added, but never changed."""

import json
from typing import Any

import msgspec

from nbkit.model.assessment import Assessment
from nbkit.model.run import RunRecord
from nbkit.model.stack import Component
from nbkit.store.secrets import Redactor

SCHEMA = 1


def json_data(data: object) -> Any:
    """NaN, which JSON lacks, becomes null."""
    return json.loads(json.dumps(msgspec.to_builtins(data)), parse_constant=lambda constant: None)


def json_text(data: object) -> str:
    return json.dumps(json_data(data), indent=1) + "\n"


def report_object(assessment: Assessment) -> dict[str, Any]:
    run = assessment.run
    report: dict[str, object] = {
        "schema": SCHEMA,
        "verdict": assessment.verdict,
        "headline": assessment.headline,
        "stack": {
            "name": assessment.stack.name,
            "path": assessment.stack.path,
            "components": {name: _component(each) for name, each in assessment.components.items()},
        },
        "findings": assessment.findings,
        "node": assessment.node,
        "environment": {"prefix": run.environment.prefix} if run and run.environment else None,
        "training": run and _training(run),
    }
    if assessment.stack.variant:
        report["variant"] = assessment.stack.variant
    if assessment.results:
        report["results"] = [report_object(result) for result in assessment.results]
    return dict(Redactor().data(msgspec.to_builtins(report)))


def _component(component: Component) -> dict[str, object]:
    origin = component.package.origin
    return {"version": component.version, "origin": origin if origin.file else None}


def _training(run: RunRecord) -> dict[str, object] | None:
    if not run.launch:
        return None
    joined = [rank for rank in run.ranks if rank.size]
    return {
        "engine": run.launch.plan.engine,
        "backend": joined[0].backend if joined else None,
        "world_size": joined[0].size if joined else None,
        "hosts": sorted({rank.host for rank in run.ranks}),
        "ranks": [
            {
                "rank": rank.number,
                "host": rank.host,
                "device": rank.device,
                "samples_per_second": rank.samples_per_second,
                "step_seconds": [step.seconds for step in rank.steps],
                "losses": [step.loss for step in rank.steps],
            }
            for rank in run.ranks
        ],
    }
