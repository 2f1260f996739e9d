"""Judges stack files against a node, with nothing installed or run."""

import platform
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from nbkit.environments.catalogue import default_stack, find_stack
from nbkit.knowledge.tables import tables
from nbkit.model.assessment import Assessment
from nbkit.model.node import Node, Target
from nbkit.model.stack import Stack
from nbkit.readers.stacks import only_variant, read_stacks
from nbkit.rules.case import Case
from nbkit.rules.stacks import assess_stack, assess_together
from nbkit.steps.target import described_node

Files = list[list[Stack]]  # each file's variants
FindNode = Callable[[], Node]


def check_stack(stack: str | None, target: Target, variant: str | None, strict: bool) -> Assessment:
    def read(arch: str | None, node: FindNode) -> Files:
        path = default_stack(node) if stack is None else find_stack(stack)
        return [only_variant(read_stacks(path, arch), variant)]

    (results,) = assess_files(read, target, strict)
    return assess_together(results)


def assess_files(
    read: Callable[[str | None, FindNode], Files], target: Target, strict: bool
) -> list[list[Assessment]]:
    if described := described_node(target):
        node, files = described, read(described.arch, lambda: described)
    else:
        from nbkit.launch.node_probe import probe_node

        # Waiting for the probe takes as long as all the rest. It stays in this thread, where Ctrl-C lands.
        probed: Future[Node] = Future()
        with ThreadPoolExecutor(1) as meanwhile:
            reading = meanwhile.submit(read, platform.machine(), probed.result)
            meanwhile.submit(tables)
            try:
                probed.set_result(probe_node())
            finally:
                probed.cancel()
        node, files = probed.result(), reading.result()
    return [assess_variants(stacks, node, bool(described), strict) for stacks in files]


def assess_variants(
    stacks: list[Stack], node: Node, is_target: bool, strict: bool = False
) -> list[Assessment]:
    """Whoever names a node with GPUs means to use them."""
    wants_gpu = (is_target and bool(node.gpus)) or None
    return [assess_stack(Case(stack, node, wants_gpu), strict) for stack in stacks]
