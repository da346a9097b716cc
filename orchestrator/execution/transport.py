"""Parsl's HighThroughputExecutor, as a way to get a calculation to a worker and its outcome back.

It runs without Parsl's DataFlowKernel: retries, caching and scaling are ours, and the kernel's shutdown waits
for ever on an interchange that has died.
"""

import math
import re
import shutil
import tempfile
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq
from parsl.executors.errors import BadStateException
from parsl.executors.high_throughput.errors import (
    CommandClientBadError,
    CommandClientTimeoutError,
    ManagerLost,
    VersionMismatch,
    WorkerLost,
)
from parsl.executors.high_throughput.executor import DEFAULT_LAUNCH_CMD, HighThroughputExecutor

from ccladder.chem.errors import InputError
from ccladder.orchestrator.execution.blocks import BatchBlocks, LocalBlock, tethered
from ccladder.orchestrator.settings.site import LOCAL, SiteError, WorkerPool
from ccladder.workers import runtime
from ccladder.workers.calculations import REVISION, Calculation, Limits, Outcome
from ccladder.workers.launch import INTERCHANGE

#: What a future raises when its calculation was not at fault.
LOST = (WorkerLost, ManagerLost, BadStateException)


class Transport:
    def __init__(self, pool: WorkerPool, folder: Path, name: str) -> None:
        """`folder` is one that batch jobs can read. They carry `name`."""
        self._pool, local = pool, pool.provider == LOCAL
        if not local and re.search(r"[^\w./@+-]", str(folder)):
            raise InputError(f"Parsl cannot submit batch jobs from {folder}: its path has spaces or special characters")
        address = pool.listening_address()
        # Parsl's keys, logs and scripts. It does not quote their paths.
        self._scratch = scratch = Path(tempfile.mkdtemp(prefix="ccladder-parsl-", dir=None if local else folder))
        self._executor = executor = HighThroughputExecutor(
            label="workers",
            address=address,
            encrypted=True,
            launch_cmd=DEFAULT_LAUNCH_CMD.partition(" ")[2],
            interchange_launch_cmd=tethered(INTERCHANGE, scratch),
            max_workers_per_node=pool.workers,
            cores_per_worker=1e-4,  # their number is ours to decide
            poll_period=50,  # ms; messages do not wait for it
            heartbeat_period=5,
            # Parsl goes by the clock, which jumps when a laptop sleeps. A local pool is watched as a process.
            heartbeat_threshold=10**9 if local else 60,
            drain_period=None if local else int(pool.working_time()),
        )
        executor.run_id, executor.run_dir, executor.log_config = name, str(scratch), None
        self._blocks: LocalBlock | BatchBlocks | None = None
        try:
            self._blocks = LocalBlock(scratch) if local else BatchBlocks(pool, scratch, name, self._ask)
            executor.start()
            for socket in (executor.outgoing_q.zmq_socket, executor.command_client.zmq_socket):
                socket.setsockopt(zmq.LINGER, 0)
                socket.setsockopt(zmq.SNDTIMEO, 5000)
            self._blocks.connect(executor.launch_cmd)
        except BaseException:
            self.close()
            raise

    def _ask(self, command: str) -> Any:
        return self._executor.command_client.run(command, timeout_s=60)

    def submit(self, task: Calculation, limits: Limits, folder: Path) -> "Future[Outcome]":
        with suppress(zmq.Again, VersionMismatch):  # the interchange has ended, as `tend` will find
            return self._executor.submit(runtime.run, {}, task, limits, folder, REVISION)
        return Future()

    def tend(self, backlog: int) -> str | None:
        """Scale to `backlog` calculations. Returns the cause if this transport has broken and needs replacing."""
        if self._executor.bad_state_is_set:
            raise SiteError(f"the workers cannot be used: {self._executor.executor_exception}")
        assert self._blocks and self._executor.interchange_proc
        try:
            if self._executor.interchange_proc.poll() is None:
                return self._blocks.tend(min(math.ceil(backlog / (self._pool.workers or 1)), self._pool.blocks))
        except (CommandClientTimeoutError, CommandClientBadError):
            pass
        return "Parsl's interchange has ended"

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()
        self._executor.shutdown()
        shutil.rmtree(self._scratch, ignore_errors=True)
