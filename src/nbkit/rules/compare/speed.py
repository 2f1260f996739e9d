"""Judges whether a run is slower than its baseline, or whether other work could explain the difference."""

from collections.abc import Sequence

from nbkit.model.assessment import PaceChange
from nbkit.model.finding import Check, Finding
from nbkit.model.run import RunRecord
from nbkit.rules.training.load import other_work, other_work_text, virtual_hosts
from nbkit.rules.wording import figure

SLOWER = Check("slower-than-baseline", "A step or an allreduce is slower than noise can explain.")

# A virtual core is usually one of a physical core's two threads. While another virtual machine uses the
# other thread, it can be half as fast, and nothing inside this machine shows that.
VIRTUAL_CORE_FACTOR = 2
# Such competition seldom lasts through every repeat, so the fastest step of a run varies less.
FASTEST_STEP_LIMIT = 1.8


def judge_speed_change(changes: Sequence[PaceChange], before: RunRecord, after: RunRecord) -> Finding:
    if not changes:
        return SLOWER.unknown("The speeds cannot be compared: the runs did not time the same work.")
    evidence = "\n".join(map(_pace_text, changes))
    slower = [each for each in changes if each.ratio > each.limit]
    # Other work only adds time. So it can make this run look slow, and in the baseline it can hide that.
    doubted, which = (after, "this run") if slower else (before, "the baseline")
    if busy := [each for each in other_work(doubted.ranks) if each.is_busy]:
        return SLOWER.unknown(
            f"Speed could not be judged: during {which}, {other_work_text(busy[0])}.",
            evidence=evidence,
            fix=f"Repeat {which} on an idle node. Under Slurm, add --sbatch=--exclusive.",
            hosts=tuple(each.host for each in busy),
        )
    if slower:
        virtual = _hosts_that_may_share_cores(before, after)
        factor = VIRTUAL_CORE_FACTOR if virtual else 1
        certain = [each for each in slower if each.ratio > each.limit * factor]
        if not certain:
            return SLOWER.unknown(
                f"Speed could not be judged: {slower[0].what} takes {slower[0].ratio:.1f} times as long as "
                "in the baseline, which other virtual machines on the same host could explain.",
                evidence=evidence,
                fix="Repeat both runs a few times, or compare them on a physical node.",
                hosts=virtual,
            )
        first = certain[0]
        return SLOWER.failed(
            f"{first.what[0].upper()}{first.what[1:]} takes {first.ratio:.1f} times as long as in the "
            f"baseline, and noise explains at most {first.limit * factor:.1f} times.",
            evidence=evidence,
            fix="Look at what differed. If another job shared the GPUs or the network, run it again.",
        )
    first = changes[0]
    return SLOWER.passed(
        f"nbkit's test model is no slower than in the baseline: {first.what} takes {first.ratio:.2f} times "
        "as long.",
        evidence=evidence,
    )


def _hosts_that_may_share_cores(before: RunRecord, after: RunRecord) -> tuple[str, ...]:
    """The virtual machines on whose CPUs `after` trained, unless even its fastest step was too slow."""
    old, new = _fastest_step(before), _fastest_step(after)
    is_always_slower = old and new and new / old > FASTEST_STEP_LIMIT
    is_on_cpus = after.launch and after.launch.plan.device == "cpu"
    return virtual_hosts(after.ranks) if is_on_cpus and not is_always_slower else ()


def _fastest_step(run: RunRecord) -> float | None:
    """The shortest time that any rank took for a step without its allreduce."""
    paces = (rank.speed.compute_pace for rank in run.ranks if rank.speed)
    return min((pace.fastest for pace in paces if pace and pace.fastest), default=None)


def _pace_text(change: PaceChange) -> str:
    before, after = (figure(seconds * 1000) for seconds in (change.before_seconds, change.after_seconds))
    return f"{change.what}: {before} -> {after} ms, x{change.ratio:.2f} (noise explains x{change.limit:.2f})"
