"""Start Parsl's interchange or its pool of workers, at less cost than Parsl's own scripts do.

    python -m ccladder.workers.launch interchange
    python -m ccladder.workers.launch process_worker_pool [ARGUMENT ...]

A pool with no arguments reads them from its standard input, once it has loaded the libraries.
"""

import gc
import runpy
import shlex
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

INTERCHANGE, POOL = "interchange", "process_worker_pool"
_PARSL = "parsl.executors.high_throughput"


def launch(name: str, arguments: list[str]) -> None:
    gc.disable()  # what is imported stays, so neither this process nor its forks need search it for garbage
    # A third of Parsl's import time, for monitoring that is optional.
    sys.modules["sqlalchemy"] = None  # type: ignore[assignment]
    import_module(_PARSL)
    if name == POOL:
        _fork_workers()
        arguments = arguments or shlex.split(sys.stdin.read())
    gc.freeze()
    gc.enable()
    sys.argv[1:] = arguments
    runpy.run_module(f"{_PARSL}.{name}", run_name="__main__", alter_sys=True)


def _fork_workers() -> None:
    """Spawned workers would each import everything again, and leave semaphores in /dev/shm when they are killed."""
    from ccladder.workers.runtime import load_libraries

    with suppress(ImportError, OSError):  # each worker meets the same, and tells the controller
        load_libraries()
    contexts: Any = import_module("parsl.multiprocessing")
    contexts.SpawnContext = contexts.ForkContext
    _wait_unlocked()
    # The pool probes the interchange under its own name, and forks while that connection closes. A fork can keep
    # it open, and ZeroMQ would then ignore the pool's real connection as a second of that name.
    probing: Any = import_module(f"{_PARSL}.probe")
    probe = probing.probe_addresses
    probing.probe_addresses = lambda *arguments, identity, **options: probe(*arguments, **options)


def _wait_unlocked() -> None:
    """An idle worker holds the task queue's lock, and if it were killed no other would get a task again."""
    queue: Any = import_module("multiprocessing.queues").Queue
    get = queue.get

    def unlocked(self: Any, block: bool = True, timeout: float | None = None) -> Any:
        if timeout is None:  # not a worker's call
            return get(self, block)
        self._poll(timeout)
        return get(self, False)  # if another was quicker, Parsl takes it for a time-out and asks again

    queue.get = unlocked


if __name__ == "__main__":
    launch(sys.argv[1], sys.argv[2:])
