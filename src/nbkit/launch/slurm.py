"""Slurm's commands. Plain `sbatch` and `squeue` are all that every site has: `sacct` needs a database."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from nbkit.model.job import FORGOTTEN, REFUSED, UNREACHABLE, Job, Partition
from nbkit.store.secrets import without_secrets
from nbkit.system.child import Outcome, run_child

_PATIENCE_SECONDS = 90
_NO_ANSWER = re.compile("Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted")
# What the job that we are in, or the Hub, has set would mislead the steps of a new one.
_INHERITED = re.compile(
    r"(SLURM(?!_CONF|_CLUSTERS$)D?|SRUN|PMIX?|JUPYTERHUB|JPY)_.*|OMPI_COMM_.*|IPYTHONDIR|MEM_LIMIT"
    r"|GPU_DEVICE_ORDINAL|(CUDA|ROCR)_VISIBLE_DEVICES"
)


def submit(script: Path) -> Job:
    said = _ask("sbatch", "--parsable", str(script))
    if number := said.exit_code == 0 and re.search(r"^(\d+)(;\S+)?$", said.tail, re.MULTILINE):
        return Job(int(number[1]), "PENDING", folder=str(script.parent))
    return Job(None, UNREACHABLE if _is_silence(said) else REFUSED, said.tail)


def refreshed(job: Job) -> Job:
    said = _ask("squeue", "--noheader", "--states=all", f"--jobs={job.id}", "--format=nbkit|%T|%r|%Z")
    if said.exit_code != 0 and "Invalid job id" not in said.tail:
        return replace(job, state=UNREACHABLE, reason=said.tail)
    found = re.search(r"^nbkit\|(\w+)\|(.*?)\|(.*)", said.tail, re.MULTILINE)
    if not found or found[3] != job.folder:
        return replace(job, state=FORGOTTEN, reason="")
    return replace(job, state=found[1], reason="" if found[2] == "None" else found[2])


def cancel(job: Job) -> bool:
    return _ask("scancel", str(job.id)).exit_code == 0


def partitions() -> list[Partition]:
    """Those that take jobs. None without Slurm, or if it does not answer while a person waits."""
    lines: list[str] = []
    if shutil.which("sinfo") and shutil.which("sbatch"):
        _ask("sinfo", "--noheader", "--format=nbkit|%P|%a|%D|%l|%G", patience=10, on_line=lines.append)
    return read_partitions("\n".join(lines))


def read_partitions(listing: str) -> list[Partition]:
    """sinfo gives a partition a line for each kind of node."""
    found: dict[str, Partition] = {}
    for name, star, nodes, limit, gres in re.findall(
        r"^nbkit\|(.+?)(\*?)\|up\|(\d+)\|(.*?)\|(.*)", listing, re.M
    ):
        gpus = sum(map(int, re.findall(r"(?:^|,)gpu:(?:[^:,(]+:)?(\d+)(?=[,(]|$)", gres)))
        known = found.get(name, Partition(name, 0, 0, limit, bool(star)))
        found[name] = replace(known, nodes=known.nodes + int(nodes), gpus=max(known.gpus, gpus))
    return list(found.values())


def _is_silence(said: Outcome) -> bool:
    return said.timed_out or bool(_NO_ANSWER.search(said.tail))


def _ask(
    *command: str, patience: float = _PATIENCE_SECONDS, on_line: Callable[[str], None] = lambda line: None
) -> Outcome:
    inherited = [
        name for name in os.environ if _INHERITED.fullmatch(name) or name.startswith(("SQUEUE_", "SINFO_"))
    ]
    if "SLURM_JOB_ID" in os.environ:
        inherited.append("TMPDIR")  # it goes with that job
    env = {name: value for name, value in without_secrets(os.environ).items() if name not in inherited}
    # A job that inherited our family's mark would be ended along with our children.
    unmarked = ["/bin/bash", "-c", 'unset "${!NBKIT_FAMILY_@}"; exec "$@"', "nbkit"]
    return run_child([*unmarked, *command], timeout=patience, env=env, on_line=on_line)
