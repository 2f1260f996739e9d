"""Starts the ranks on this machine."""

import os

from nbkit.launch.payload import payload_command, run_in
from nbkit.model.environment import Environment, Mpi
from nbkit.model.training import Launch, Plan
from nbkit.rules.mpi import mpi_family
from nbkit.store.run_folder import RunFolder
from nbkit.system.child import Outcome

# Left to itself, either launcher would spread the ranks over a Slurm job's nodes, or wait for a free step.
_LOCAL_FLAGS = {
    "MPICH": ["-launcher", "fork", "-hosts", "localhost"],
    "Open MPI": ["--oversubscribe", "--bind-to", "none", "--host", "localhost"],
}


def local_launch(
    plan: Plan, launcher: Mpi, environment: Environment, run: RunFolder, timeout: float
) -> Launch:
    flags = _LOCAL_FLAGS.get(mpi_family(launcher) or "", [])
    rank = payload_command(environment, ["train", str(run.ranks), f"--device={plan.device}"], timeout)
    return Launch(plan, (launcher.path, *flags, "-n", str(plan.ranks), *rank))


def start_ranks(launch: Launch, environment: Environment, run: RunFolder, timeout: float) -> Outcome:
    variables = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",  # usual in a container
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    if launch.plan.device == "cpu":
        variables["CUDA_VISIBLE_DEVICES"] = ""
    if launch.plan.ranks > len(os.sched_getaffinity(0)):
        variables["MPIR_CVAR_ENABLE_HEAVY_YIELD"] = "1"  # or waiting ranks spin on the cores of working ones
    return run_in(environment, launch.command, run, log="training", timeout=timeout, variables=variables)
