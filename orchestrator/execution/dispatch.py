"""From wanted calculations to stored results: each is run once, retried by cause, or adopted from an earlier run."""

import logging
import math
import shutil
import time
from collections import Counter, defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from ccladder.chem.levels import EXTERNAL
from ccladder.db.records import Attempt
from ccladder.db.store import Store
from ccladder.orchestrator.execution.leftovers import job_name
from ccladder.orchestrator.execution.transport import LOST, Transport
from ccladder.orchestrator.settings.site import LOCAL, SiteError, WorkerPool
from ccladder.workers.calculations import RESULT, Calculation, Limits, Outcome, Result
from ccladder.workers.costs import Timings, demand, family
from ccladder.workers.failures import WorkerUnfit
from ccladder.workers.outcomes import read_outcome

#: Attempts that may end with each cause before the calculation has failed. A later one starts from the checkpoint.
#: A full disk, which is not listed, is never the candidate's fault.
_ATTEMPTS = {"chemistry": 1, "memory": 2, "error": 2, "timeout": 3, "lost": 10}
_RUN_OF_FAILURES = 5  # molecules in a row, other than through their chemistry
_DISK_PATIENCE, _DISK_PAUSE = 6, 5.0  # failures in a row; seconds to wait after each
_MOST_RESTARTS = 5  # of the transport, with no outcome between them

log = logging.getLogger(__name__)


def _allowed(label: str, cause: str | None) -> float:
    """The user's own program has no checkpoint, so it would only run out of time again."""
    return 1 if cause == "timeout" and EXTERNAL in label else _ATTEMPTS.get(str(cause), math.inf)


@dataclass(frozen=True)
class _Running:
    task: Calculation
    pool: str
    name: str


class Dispatcher:
    def __init__(self, store: Store, folder: Path, pools: dict[str, WorkerPool]) -> None:
        self._store, self._folder, self._pools = store, folder, pools
        self.timings, self.memory = Timings(), pools["main"].limits().memory
        self.programs = pools["main"].levels
        self._attempts = folder / "attempts"
        self._attempts.mkdir(exist_ok=True)
        self._transports: dict[str, Transport] = {}
        self._queues: dict[str, dict[str, Calculation]] = {name: {} for name in pools}
        self._running: dict[Future[Outcome], _Running] = {}
        self._wanted: set[str] = set()
        #: The cause and reason, by key, of each calculation that has failed for good.
        self.failures: dict[str, tuple[str, str]] = {}
        self._causes: Counter[tuple[str, str | None]] = Counter()
        self._failing: set[object] = set()
        self._disk_failures, self._restarts, self._resume_at = 0, 0, 0.0
        self._recorded: set[tuple[str, str]] = set()
        self._succeeded: set[str] = set()
        #: Core-seconds by key, over all of this campaign's attempts.
        self.spent: defaultdict[str, float] = defaultdict(float)
        self.core_seconds = 0.0
        self._stored = lru_cache(2048)(self._stored_result)
        attempts = store.attempts()
        for attempt in attempts:
            self._count(attempt)
        # Once the user has resumed or retried past a failure, it pauses the campaign no more.
        earlier = Counter((attempt.key, attempt.label, attempt.cause) for attempt in attempts)
        self._failed_before = {key for (key, label, cause), n in earlier.items() if n >= _allowed(label, cause)}

    @property
    def slots(self) -> int:
        return sum(pool.slots for pool in self._pools.values())

    def has_room(self) -> bool:
        """Whether a pool is short of work, and none has much more than it can start."""
        backlogs = [(self._backlog(name), pool.slots) for name, pool in self._pools.items()]
        return any(n <= slots for n, slots in backlogs) and all(n < 4 * self.slots for n, _ in backlogs)

    def counts(self) -> dict[str, int]:
        running = min(len(self._running), self.slots)
        done, attempts = len(self._succeeded), len(self._recorded) + running
        return {"done": done, "running": running, "failed": len(self.failures), "attempts": attempts}

    def _backlog(self, pool: str) -> int:
        return len(self._queues[pool]) + sum(running.pool == pool for running in self._running.values())

    def _stored_result(self, key: str) -> Result:
        if (text := self._store.result(key)) is None:
            raise KeyError(key)  # which the cache does not remember
        return RESULT.validate_json(text)

    def lookup(self, task: Calculation) -> Result | str | None:
        if task.key in self._wanted:
            return None
        try:
            return self._stored(task.key)
        except KeyError:
            return self._stored(task.key) if self._adopt(task) else self.failures.get(task.key, (None, None))[1]

    def _adopt(self, task: Calculation) -> bool:
        """Record the attempts that no controller heard back from. Returns whether one has a result."""
        found = {folder.name: read_outcome(folder) for folder in (self._attempts / task.key).glob("*")}
        for name, outcome in found.items():
            if outcome and (outcome.result or (task.key, name) not in self._recorded):
                self._record(task, name, outcome)
        return any(outcome and outcome.result for outcome in found.values())

    def forgive(self, cause: str | None) -> None:
        """Let the calculations that failed through `cause`, or through any, be tried again."""
        for key, (found, _) in list(self.failures.items()):
            if cause in (None, found):
                del self.failures[key], self._causes[key, found]
                self._failed_before.add(key)

    def want(self, task: Calculation) -> None:
        if task.key not in self._wanted:
            self._wanted.add(task.key)
            cheap = self._pools.get("cheap")
            light = "ccsd" not in task.method and not task.is_external
            fits = cheap and light and demand(task).least_memory <= cheap.limits().memory
            self._queues["cheap" if fits else "main"][task.key] = task

    def drop(self, key: str) -> None:
        """No longer want a calculation, unless it has been sent."""
        if any(queue.pop(key, None) for queue in self._queues.values()):
            self._wanted.remove(key)

    def collect(self, timeout: float) -> list[str]:
        """The keys that have a result now, or have failed for good."""
        ended = self._tend()
        self._submit()
        if not self._running:
            time.sleep(timeout)
        for future in wait(self._running, timeout, FIRST_COMPLETED).done:
            running = self._running.pop(future)
            error, self._restarts = future.exception(), 0
            ended.append((running, self._raised(running, error) if error else future.result()))
        self._submit()
        settled = [running.task.key for running, outcome in ended if self._settle(running, outcome)]
        if len(self._failing) >= _RUN_OF_FAILURES or self._disk_failures >= _DISK_PATIENCE:
            raise SiteError(f"one calculation after another is failing, the last because {ended[-1][1].reason}")
        return settled

    def _tend(self) -> list[tuple[_Running, Outcome]]:
        lost = []
        for pool, transport in list(self._transports.items()):
            if cause := transport.tend(self._backlog(pool)):
                log.warning("restarting the %s workers: %s", pool, cause)
                self._transports.pop(pool).close()
                self._restarts += 1
                if self._restarts >= _MOST_RESTARTS:
                    raise SiteError(cause)
                lost += [self._running.pop(f) for f, running in list(self._running.items()) if running.pool == pool]
        return [(running, self._lost(running, "its worker ended")) for running in lost]

    def _raised(self, running: _Running, error: BaseException) -> Outcome:
        if isinstance(error, WorkerUnfit):
            raise SiteError(str(error))
        if isinstance(error, LOST):
            return self._lost(running, str(error))
        return Outcome(running.task.key, cause="error", reason=f"{type(error).__name__}: {error}", ended=time.time())

    def _lost(self, running: _Running, cause: str) -> Outcome:
        """The worker may have finished, or at least have noted its cost."""
        left = read_outcome(self._attempts / running.task.key / running.name)
        left = left or Outcome(running.task.key, cause="lost", ended=time.time())
        return replace(left, reason=f"its worker was lost ({cause})") if left.cause == "lost" else left

    def _submit(self) -> None:
        """A few more than there are slots, so that no worker waits for this loop."""
        for name, queue in self._queues.items():
            pool = self._pools[name]
            room = pool.slots + 1 + pool.slots // 16 - (self._backlog(name) - len(queue))
            for key in list(queue)[: room if time.monotonic() >= self._resume_at else 0]:
                if name not in self._transports:
                    self._transports[name] = Transport(pool, self._folder, job_name(self._store.campaign, name))
                running = _Running(queue.pop(key), name, uuid4().hex[:12])
                limits = self._limits(running.task, pool)
                future = self._transports[name].submit(running.task, limits, self._attempts / key / running.name)
                self._running[future] = running

    def _limits(self, task: Calculation, pool: WorkerPool) -> Limits:
        """A process that is lost again and again may be the victim of the system's own limit on memory."""
        frugal = self._causes[task.key, "memory"] > 0 or self._causes[task.key, "lost"] >= 3
        limits = replace(pool.limits(), frugal=frugal)
        if not task.is_external:
            return limits
        if pool.provider != LOCAL:  # a program that outlasts a whole job would be lost in every one
            limits = replace(limits, seconds=min(limits.seconds or math.inf, pool.working_time()))
        return replace(limits, program=pool.levels[task.method].command[0])

    def _settle(self, running: _Running, outcome: Outcome) -> bool:
        task, cause = running.task, outcome.cause
        self._record(task, running.name, outcome)
        self._causes[task.key, cause] += 1
        if cause is None:
            self._failing, self._disk_failures = set(), 0
        elif cause == "disk":
            self._disk_failures += time.monotonic() >= self._resume_at
            self._resume_at = time.monotonic() + _DISK_PAUSE
        if cause and self._causes[task.key, cause] < _allowed(task.label, cause):
            self._queues[running.pool] = {task.key: task} | self._queues[running.pool]
            return False
        if cause:
            self.failures[task.key] = cause, outcome.reason
        if cause not in (None, "chemistry") and task.key not in self._failed_before:
            self._failing.add(task.smiles or task.geometry)
        self._wanted.remove(task.key)
        return True

    def _record(self, task: Calculation, name: str, outcome: Outcome) -> None:
        facts = {key: value for key, value in vars(outcome).items() if key != "result"}
        attempt = Attempt(name=name, label=task.label, family=family(task), law_seconds=demand(task).seconds, **facts)
        self._store.put_attempt(attempt, RESULT.dump_json(outcome.result).decode() if outcome.result else None)
        self._count(attempt)
        if outcome.cause:
            log.warning("%s (%s) on %s: %s", task.label, task.key, outcome.host or "a worker", outcome.reason)
        if outcome.cause in (None, "chemistry"):
            shutil.rmtree(self._attempts / task.key, ignore_errors=True)

    def _count(self, attempt: Attempt) -> None:
        if (attempt.key, attempt.name) not in self._recorded:
            self._recorded.add((attempt.key, attempt.name))
            self.core_seconds += attempt.core_seconds
            self.spent[attempt.key] += attempt.core_seconds
        if attempt.cause is None:
            self._succeeded.add(attempt.key)
            self.failures.pop(attempt.key, None)
            self.timings.record(attempt.family, attempt.law_seconds, self.spent[attempt.key])
        elif attempt.cause == "chemistry":
            self.failures[attempt.key] = attempt.cause, attempt.reason

    def close(self) -> None:
        """Stop the workers, and record how far they got."""
        while self._transports:
            self._transports.popitem()[1].close()
        while self._running:
            self._adopt(self._running.popitem()[1].task)
