"""What to say when a run was stopped short."""

from nbkit.model.finding import Check, Finding
from nbkit.model.run import Setback
from nbkit.rules.wording import last_lines

UNSOLVABLE = Check("stack-unsolvable")
OFFLINE = Check("no-network", ("network",))
BUILD_FAILED = Check("pip-install-failed")
INSTALL_FAILED = Check("install-stopped")
DEADLINE = Check("deadline-passed")
INTERRUPTED = Check("interrupted")
NOTEBOOK_FAILED = Check("notebook-failed")

_MOST_LINES = 15


def judge_setback(setback: Setback, stack_name: str) -> Finding:
    head = "\n".join(setback.detail.splitlines()[:_MOST_LINES])
    tail = last_lines(setback.detail, _MOST_LINES)
    match setback.kind:
        case "unsolvable":
            return UNSOLVABLE.failed(
                f"{stack_name} cannot be installed: no set of packages satisfies it.",
                evidence=head,
                fix="Correct or loosen the pins named here, and check the names of the channels.",
            )
        case "offline":
            return OFFLINE.left_open(
                f"{stack_name} is not installed yet, and its packages cannot be reached from here.",
                evidence=head,
                fix="Run `nbkit create` on this stack where there is a network, such as on a login node "
                "that shares this cache. Behind a proxy, set https_proxy.",
            )
        case "build":
            return BUILD_FAILED.failed(
                f"pip could not install its part of {stack_name}.",
                evidence=head,
                fix="Mend the first error that pip gave; a source build needs its compilers in the stack.",
            )
        case "install":
            return INSTALL_FAILED.left_open(
                f"Installing {stack_name} stopped part-way, and nothing of it was kept.",
                evidence=tail,
                fix="Try again. If the disk is full or read-only, point NBKIT_CACHE at another.",
            )
        case "deadline":
            return DEADLINE.failed(
                f"The deadline passed ({setback.detail}), and every process was ended.",
                fix="If the node is only slow, as on a cold shared file system, raise --timeout. "
                "Otherwise something hangs: see the logs in the run folder.",
            )
        case "interrupt":
            return INTERRUPTED.left_open("The run was interrupted, and every process was ended.")
        case "notebook":
            return NOTEBOOK_FAILED.left_open(
                "A notebook stopped on an error of its own, which says nothing of the stack.",
                evidence=tail,
                fix="The executed notebook in the run folder shows where.",
            )
