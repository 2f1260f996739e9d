"""Judges a stack against a node, with nothing installed or run."""

from nbkit.model.assessment import Assessment
from nbkit.model.node import Target
from nbkit.steps.target import meant_node


def check_stack(stack: str | None, target: Target, variant: str | None, strict: bool) -> Assessment:
    with meant_node(target) as meant:
        # All this takes as long as probing this machine does, so it is done meanwhile.
        from nbkit.environments.catalogue import default_stack, find_stack
        from nbkit.knowledge.tables import tables
        from nbkit.readers.stacks import only_variant
        from nbkit.rules.stacks import assess_together, assess_variants
        from nbkit.steps.stacks_in import stacks_in

        path = default_stack(meant.node) if stack is None else find_stack(stack)
        stacks = only_variant(stacks_in(path, meant.arch), variant)
        tables()
        return assess_together(assess_variants(stacks, meant.node(), meant.is_target, strict))
