"""Starting and stopping blocks of Parsl workers: one on this machine, or batch jobs through a Parsl provider."""

import inspect
import logging
import math
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from parsl import providers
from parsl.errors import ParslError
from parsl.launchers import SimpleLauncher

from ccladder.chem.errors import InputError
from ccladder.orchestrator.execution.parallel import ONE_THREAD
from ccladder.orchestrator.settings.options import duration
from ccladder.orchestrator.settings.site import SiteError, WorkerPool

PARSL = "parsl.executors.high_throughput"
#: Each calculation raises its own thread count. torch and PySCF bring separate OpenMP runtimes, which must not spin.
_ENVIRONMENT = ONE_THREAD | {"OMP_WAIT_POLICY": "passive"}
_IDLE = 120.0  # seconds before a batch job with nothing to do is given back
_MOST_FAILED_STARTS = 3
_WORKER_OVERHEAD = 2**29  # bytes for the process that a calculation is forked from

log = logging.getLogger(__name__)


def tethered(module: str) -> list[str]:
    """-P keeps the user's folder off the path, where a random.py of theirs would break the import."""
    return [sys.executable, "-P", "-m", "ccladder.workers.tether", str(os.getpid()), f"{PARSL}.{module}"]


class LocalBlock:
    def __init__(self, arguments: str, output: Path) -> None:
        self._output = output
        command = tethered("process_worker_pool") + shlex.split(arguments.format(block_id=0))
        with output.open("wb") as file:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=os.environ | _ENVIRONMENT
            )

    def tend(self, wanted: int) -> str | None:
        """Why the block has gone, if it has."""
        if self._process.poll() is None:
            return None
        return f"the workers ended with status {self._process.returncode}: {self._output.read_text()[-500:]}"

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()


def make_provider(pool: WorkerPool, job_name: str) -> Any:
    classes = {name.lower().removesuffix("provider"): getattr(providers, name) for name in providers.__all__}
    kind = classes.get(pool.provider.lower().removesuffix("provider"))
    if kind is None:
        raise InputError(f"provider: {pool.provider!r} is not one of {', '.join(sorted(classes))}")
    minutes, workers = math.ceil(duration(pool.walltime) / 60), pool.workers or 1
    exports = " ".join(f"{name}={value}" for name, value in _ENVIRONMENT.items())
    settings: dict[str, Any] = {
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}:00",
        "worker_init": f"{pool.setup}\nexport {exports}",
        "launcher": SimpleLauncher(),
        "cmd_timeout": 120,
        "exclusive": False,
        "cores_per_node": workers * pool.threads,
        "mem_per_node": math.ceil(workers * (pool.limits().memory + _WORKER_OVERHEAD) / 2**30),
    }
    accepted = inspect.signature(kind).parameters
    if unknown := pool.options.keys() - accepted.keys():
        raise InputError(f"options: Parsl's {kind.__name__} has no setting {', '.join(sorted(unknown))}")
    settings = {key: value for key, value in settings.items() if key in accepted} | pool.options
    if kind is providers.SlurmProvider:  # Parsl adds a time to the name, which scancel could then not match
        settings["scheduler_options"] = f"{settings.get('scheduler_options', '')}\n#SBATCH --job-name={job_name}"
    try:
        return kind(**settings)
    except (TypeError, ParslError) as error:
        raise InputError(f"provider {pool.provider}: {error}") from None


class BatchBlocks:
    def __init__(self, pool: WorkerPool, arguments: str, folder: Path, name: str, ask: Callable[[str], Any]) -> None:
        """`ask` sends a command to the interchange."""
        self._pool, self._name, self._ask = pool, name, ask
        self._command = f"{shlex.quote(pool.python)} -P -m {PARSL}.process_worker_pool "
        self._arguments, self._provider = arguments, make_provider(pool, name)
        self._provider.script_dir = str(folder)
        self._jobs: dict[str, Any] = {}
        self._started, self._failed_starts, self._due = 0, 0, 0.0

    def tend(self, wanted: int) -> str | None:
        """Keep `wanted` jobs queued or running."""
        if time.monotonic() < self._due:
            return None
        self._due = time.monotonic() + duration(self._pool.poll)
        try:
            self._forget_ended()
            for manager in self._ask("MANAGERS"):
                idle = not manager["tasks"] and manager["idle_duration"] > _IDLE
                if idle and len(self._jobs) > wanted and manager["block_id"] in self._jobs:
                    self._provider.cancel([self._jobs.pop(manager["block_id"])])
            while len(self._jobs) < wanted:
                block = str(self._started)
                command = self._command + self._arguments.format(block_id=block)
                self._jobs[block] = self._provider.submit(command, 1, self._name)
                self._started += 1
        except (ParslError, subprocess.TimeoutExpired) as error:
            log.warning("the scheduler refused: %s", error)
            if not self._jobs:  # with jobs in hand, this is likely the site's limit on their number
                self._failed_start(str(error))
        return None

    def _forget_ended(self) -> None:
        connected = self._ask("CONNECTED_BLOCKS")
        for block, status in zip([*self._jobs], self._provider.status([*self._jobs.values()]), strict=True):
            if block in connected:
                self._failed_starts = 0
            if status.terminal:
                del self._jobs[block]
                if block not in connected:
                    self._failed_start(status.stderr_summary or "they ended before they reached the controller")

    def _failed_start(self, cause: str) -> None:
        self._failed_starts += 1
        if self._failed_starts >= _MOST_FAILED_STARTS:
            raise SiteError(f"batch jobs do not start; check the profile's setup, address and options: {cause.strip()}")

    def close(self) -> None:
        with suppress(ParslError, subprocess.TimeoutExpired):
            if self._jobs:
                self._provider.cancel([*self._jobs.values()])
