"""Starting and stopping blocks of Parsl workers: one on this machine, or batch jobs through a Parsl provider."""

import logging
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from parsl.errors import ParslError
from parsl.providers.errors import ScaleOutFailed

from ccladder.orchestrator.execution.parallel import ONE_THREAD
from ccladder.orchestrator.execution.providers import make_provider
from ccladder.orchestrator.settings.options import duration
from ccladder.orchestrator.settings.site import SiteError, WorkerPool
from ccladder.workers.launch import POOL

#: Each calculation raises its own thread count. torch and PySCF bring separate OpenMP runtimes, which must not spin.
_ENVIRONMENT = ONE_THREAD | {"OMP_WAIT_POLICY": "passive"}
_IDLE = 120.0  # seconds before a batch job with nothing to do is given back
_MOST_FAILED_STARTS = 3
_REFUSALS = (ParslError, subprocess.TimeoutExpired)

log = logging.getLogger(__name__)


def tethered(name: str, scratch: Path) -> list[str]:
    """-P keeps the user's folder off the path, where a random.py of theirs would break the import."""
    return [sys.executable, "-P", "-m", "ccladder.workers.tether", str(os.getpid()), str(scratch), name]


class LocalBlock:
    def __init__(self, scratch: Path) -> None:
        """It loads its libraries while the interchange starts."""
        self._output = scratch / "output"
        with self._output.open("wb") as file:
            self._process = subprocess.Popen(
                tethered(POOL, scratch), stdin=subprocess.PIPE, stdout=file, stderr=file, env=os.environ | _ENVIRONMENT
            )

    def connect(self, arguments: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:  # `tend` finds why it has ended
            pipe.write(os.fsencode(arguments.format(block_id=0)))

    def tend(self, wanted: int) -> str | None:
        """Why the block has gone, if it has."""
        if self._process.poll() is None:
            return None
        said = self._output.read_text(errors="replace")[-500:]
        return f"the workers ended with status {self._process.returncode}: {said}"

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()


class BatchBlocks:
    def __init__(self, pool: WorkerPool, scratch: Path, name: str, ask: Callable[[str], Any]) -> None:
        """`ask` sends a command to the interchange."""
        self._pool, self._name, self._ask = pool, name, ask
        self._provider = make_provider(pool, name, _ENVIRONMENT)
        self._provider.script_dir = str(scratch)
        self._jobs: dict[str, Any] = {}
        self._started, self._failed_starts, self._due = 0, 0, 0.0

    def connect(self, arguments: str) -> None:
        self._arguments = arguments

    def tend(self, wanted: int) -> str | None:
        """Keep `wanted` jobs queued or running."""
        if time.monotonic() < self._due:
            return None
        self._due = time.monotonic() + duration(self._pool.poll)
        try:
            self._release(wanted)
            while len(self._jobs) < wanted:
                self._submit(str(self._started))
                self._started += 1
        except _REFUSALS as error:
            log.warning("the scheduler refused: %s", error)
            if not self._jobs:  # with jobs in hand, this is likely the site's limit on their number
                self._failed_start(str(error))
        return None

    def _submit(self, block: str) -> None:
        command = f"{shlex.quote(self._pool.python)} -P -m ccladder.workers.launch {POOL} "
        tasks = self._pool.cores if self._pool.provider == "torque" else 1  # its only way to be asked for cores
        job = self._provider.submit(command + self._arguments.format(block_id=block), tasks, self._name)
        if job is None:  # as LSF, Grid Engine and Torque answer a refusal
            raise ScaleOutFailed(self._pool.provider, "the job was not accepted")
        self._jobs[block] = job

    def _release(self, wanted: int) -> None:
        """Give back the jobs that have ended, lost their workers or are idle.

        Parsl's status alone will not do. It stands still once squeue has forgotten a job, and says that one has
        ended which sacct does not list yet, or which LSF or Grid Engine has suspended.
        """
        statuses = dict(zip(self._jobs, self._provider.status([*self._jobs.values()]), strict=True))
        connected = self._ask("CONNECTED_BLOCKS")  # ever; asked first, so that a newcomer does not seem to have left
        present = {manager["block_id"]: manager for manager in self._ask("MANAGERS")}
        if statuses.keys() & set(connected):
            self._failed_starts = 0
        for block, status in statuses.items():
            manager = present.get(block)
            if manager:
                over = not manager["tasks"] and manager["idle_duration"] > _IDLE and len(self._jobs) > wanted
            else:
                over = status.terminal or block in connected
            if over:
                self._provider.cancel([self._jobs.pop(block)])
            if over and not manager and block not in connected:
                cause = status.stderr_summary or "they ended before they reached the controller"
                log.warning("a batch job did not start: %s", cause.strip())
                if not present:  # otherwise one node is at fault, and not the profile
                    self._failed_start(cause)

    def _failed_start(self, cause: str) -> None:
        self._failed_starts += 1
        if self._failed_starts >= _MOST_FAILED_STARTS:
            raise SiteError(f"batch jobs do not start; check the profile's setup, address and options: {cause.strip()}")

    def close(self) -> None:
        with suppress(*_REFUSALS):
            if self._jobs:
                self._provider.cancel([*self._jobs.values()])
