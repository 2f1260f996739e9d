"""Judges stack files against a node, with nothing installed or run."""

from nbkit.environments.catalogue import default_stack, find_stack
from nbkit.model.assessment import Assessment
from nbkit.model.errors import InputError
from nbkit.model.node import Node, Target
from nbkit.readers.stacks import read_stacks
from nbkit.rules.case import Case
from nbkit.rules.changes import Difference, difference
from nbkit.rules.stacks import assess_stack, assess_together
from nbkit.steps.target import described_node


def check_stack(stack: str | None, target: Target, variant: str | None, strict: bool) -> Assessment:
    path = None if stack is None else find_stack(stack)
    node, wants_gpu = _node(target)
    stacks = read_stacks(path or default_stack(node.arch), node.arch, variant)
    return assess_together([assess_stack(Case(each, node, wants_gpu), strict) for each in stacks])


def diff_stacks(old: str, new: str, target: Target, variant: str | None, strict: bool) -> list[Difference]:
    """Variants are paired by name; a stack without any is set beside each of the other's."""
    paths = find_stack(old), find_stack(new)
    node, wants_gpu = _node(target)
    files = [read_stacks(path, node.arch) for path in paths]
    if variant is not None:
        if not any(stacks[0].variant for stacks in files):
            raise InputError(f"neither {old} nor {new} has variants")
        files = [
            read_stacks(path, node.arch, variant) if stacks[0].variant else stacks
            for path, stacks in zip(paths, files, strict=True)
        ]
    before, after = (
        {each.variant: assess_stack(Case(each, node, wants_gpu), strict) for each in stacks}
        for stacks in files
    )
    names = [name for name in {**before, **after} if name] or [""]
    return [
        difference(name, before.get(name, before.get("")), after.get(name, after.get(""))) for name in names
    ]


def _node(target: Target) -> tuple[Node, bool | None]:
    """The node, and whether its GPUs were asked for."""
    if node := described_node(target):
        return node, bool(node.gpus) or None
    from nbkit.launch.node_probe import probe_node

    return probe_node(), None
