"""The object behind `--format json` and report.json. Keys may be added, but never changed."""

import json
from typing import Any

import msgspec

from nbkit.model.assessment import Assessment, Judgement
from nbkit.model.run import RunRecord
from nbkit.model.stack import Component
from nbkit.model.training import Rank, proven_backend, scaling_efficiency, slowest_timings
from nbkit.rules.pairs import standing_of
from nbkit.store.secrets import Redactor

SCHEMA = 1


def json_data(data: object) -> Any:
    """NaN, which JSON lacks, becomes null."""
    return json.loads(json.dumps(msgspec.to_builtins(data)), parse_constant=lambda constant: None)


def json_text(data: object) -> str:
    return json.dumps(json_data(data), indent=1) + "\n"


def judgement_object(judgement: Judgement) -> dict[str, Any]:
    return _shown(
        schema=SCHEMA, verdict=judgement.verdict, headline=judgement.headline, findings=judgement.findings
    )


def _shown(**report: object) -> dict[str, Any]:
    return dict(Redactor().data(msgspec.to_builtins(report)))


def report_object(assessment: Assessment) -> dict[str, Any]:
    run = assessment.run
    report: dict[str, object] = {
        "stack": {
            "name": assessment.stack.name,
            "path": assessment.stack.path,
            "components": {name: _component(each) for name, each in assessment.components.items()},
        },
        "node": assessment.node,
        "environment": run and _environment(run),
        "training": run and _training(run),
    }
    if run:
        report |= {"started": run.started, "request": run.request, "job": run.job, "pairs": _pairs(run)}
    if assessment.stack.variant:
        report["variant"] = assessment.stack.variant
    if assessment.results:
        report["results"] = [report_object(result) for result in assessment.results]
    return judgement_object(assessment) | _shown(**report)


def _component(component: Component) -> dict[str, object]:
    origin = component.package.origin
    return {"version": component.version, "origin": origin if origin.file else None}


def _environment(run: RunRecord) -> dict[str, object] | None:
    if not run.environment:
        return None
    around = {"modules": run.probe and run.probe.modules, "container": run.environment.container}
    return {
        "prefix": run.environment.prefix or None,
        **{key: value for key, value in around.items() if value},
    }


def _pairs(run: RunRecord) -> dict[str, object] | None:
    return {"tests": run.pairs.tests, "bad": standing_of(run.pairs).bad} if run.pairs else None


def _training(run: RunRecord) -> dict[str, object] | None:
    if not run.launch:
        return None
    plan, ranks = run.launch.plan, run.ranks
    return {
        "engine": plan.engine,
        "backend": proven_backend(ranks),
        "world_size": next((rank.size for rank in ranks if rank.size), None),
        "hosts": sorted({rank.host for rank in ranks}),
        "size": plan.size,
        "injected": plan.inject,
        "scaling_efficiency": scaling_efficiency(ranks),
        "allreduce": [
            {
                "bytes": each.bytes,
                "seconds": each.seconds,
                "algorithm_gb_s": each.algorithm_gb_s,
                "bus_gb_s": each.bus_gb_s(plan.ranks),
            }
            for each in slowest_timings(ranks)
        ],
        "ranks": [_rank(rank) for rank in ranks],
    }


def _rank(rank: Rank) -> dict[str, object]:
    return {
        "rank": rank.number,
        "host": rank.host,
        "device": rank.device,
        "gpu": rank.gpu,
        "gpu_samples": rank.samples,
        "nccl": rank.nccl,
        "libraries": rank.libraries,
        "samples_per_second": rank.samples_per_second,
        "compute_seconds": rank.speed and rank.speed.compute_seconds,
        "step_seconds": [step.seconds for step in rank.steps],
        "losses": [step.loss for step in rank.steps],
        "gradient_norms": [step.gradient_norm for step in rank.steps],
    }
