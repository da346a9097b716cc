"""A site profile as one of Parsl's providers, which talks to a scheduler."""

import inspect
import math
import subprocess
from typing import Any

from parsl import providers
from parsl.launchers import SimpleLauncher

from ccladder.chem.errors import InputError
from ccladder.orchestrator.settings.options import duration
from ccladder.orchestrator.settings.site import SCHEDULERS, SiteError, WorkerPool

_WORKER_OVERHEAD = 2**29  # bytes for the process that a calculation is forked from


def make_provider(pool: WorkerPool, job_name: str, environment: dict[str, str]) -> Any:
    kind = getattr(providers, f"{SCHEDULERS[pool.provider]}Provider")
    minutes = math.ceil(duration(pool.walltime) / 60)
    gigabytes = math.ceil((pool.workers or 1) * (pool.limits().memory + _WORKER_OVERHEAD) / 2**30)
    settings: dict[str, Any] = {
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}:00",
        "worker_init": f"{pool.setup}\nexport {' '.join(f'{name}={value}' for name, value in environment.items())}",
        "launcher": SimpleLauncher(),
        "cmd_timeout": 120,
        "exclusive": False,
        # Each provider has its own names for a job's size.
        **dict.fromkeys(["cores_per_node", "cpus_per_node", "cores_per_slot", "cores_per_block"], pool.cores),
        **dict.fromkeys(["mem_per_node", "mem_per_slot"], gigabytes),
        "select_options": f"mem={gigabytes}gb",
    }
    accepted = inspect.signature(kind).parameters
    if unknown := pool.options.keys() - accepted.keys():
        raise InputError(f"options: Parsl's {kind.__name__} has no setting {', '.join(sorted(unknown))}")
    settings = {key: value for key, value in settings.items() if key in accepted} | pool.options
    if pool.provider == "slurm":  # Parsl adds a time to the name, which scancel could then not match
        settings["scheduler_options"] = f"{settings.get('scheduler_options', '')}\n#SBATCH --job-name={job_name}"
    try:
        return kind(**settings)
    except subprocess.TimeoutExpired as error:  # Slurm's asks sacct whether it works
        raise SiteError(f"the scheduler does not answer: {error}") from None
    except Exception as error:  # they check their arguments with typeguard, assertions and errors of their own
        raise InputError(f"options: {error}") from None
