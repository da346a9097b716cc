"""One attempt at a calculation, in a child process with its own folder and limits.

The folder holds `log`, a checkpoint, and `outcome.json`. Until the attempt ends, that file says it was lost.
"""

import errno
import os
import resource
import select
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import psutil
import torch
from pyscf import gto, lib
from threadpoolctl import threadpool_limits

from ccladder.chem.errors import CcladderError
from ccladder.workers import costs, external
from ccladder.workers.calculations import OUTCOME, Calculation, Cause, Limits, Outcome
from ccladder.workers.compute import compute
from ccladder.workers.outcomes import write_outcome
from ccladder.workers.tether import fork_tied, release
from ccladder.workers.workspace import CHECKPOINT, Checkpoint, Shelf, Workspace

_POLL = 0.1  # seconds between looks at the child's memory
_REPORT = 5.0  # seconds between records of what a lost attempt would have cost
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def attempt(task: Calculation, limits: Limits, folder: Path) -> Outcome:
    """Run `task` in `folder`, going on from any checkpoint in the folders beside it."""
    started = time.time()
    outcome = Outcome(task.key, None, "lost", "it was interrupted", started=started, host=socket.gethostname())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.parent.iterdir():  # one that was killed has left its scratch files
            for left in Path(limits.scratch or earlier).glob(f"ccladder-{earlier.name}-*"):
                shutil.rmtree(left, ignore_errors=True)
        prefix, where = f"ccladder-{folder.name}-", limits.scratch or folder
        with tempfile.TemporaryDirectory(prefix=prefix, dir=where, ignore_cleanup_errors=True) as scratch:
            outcome = _supervise(task, limits, folder, Path(scratch), outcome)
        write_outcome(folder, outcome)
    except OSError as error:
        if outcome.result is None:
            outcome = replace(outcome, cause=_cause(error), reason=str(error), ended=time.time())
    return outcome


def _supervise(task: Calculation, limits: Limits, folder: Path, scratch: Path, outcome: Outcome) -> Outcome:
    costs.demand(task)  # loads the basis sets here, for later children too
    reading, writing = os.pipe()
    child = fork_tied(whole_group=task.is_external)
    if not child:
        _child(task, limits, folder, scratch, outcome, writing)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            process, reported, message = psutil.Process(child), time.time(), b""
            while not select.select([pipe], [], [], min(_POLL, limits.seconds or _POLL))[0]:
                if breach := _breach(process, limits, outcome):
                    outcome = replace(breach, core_seconds=external.core_seconds(process))
                    break
                if time.time() - reported > _REPORT:
                    reported, spent = time.time(), external.core_seconds(process)
                    with suppress(OSError):  # no reason to end hours of work
                        write_outcome(folder, replace(outcome, core_seconds=spent, ended=reported))
            else:
                message = pipe.read()
    finally:
        psutil.Process(child).kill()
        with suppress(ProcessLookupError, PermissionError):  # and any program that it has started
            os.killpg(child, signal.SIGKILL)
        release(child)
        _, status, usage = os.wait4(child, 0)
    if message.endswith(b"\n"):
        outcome = OUTCOME.validate_json(message)
    else:
        code = os.waitstatus_to_exitcode(status)
        if outcome.cause == "lost":  # unless it was ended from outside, it has crashed
            cause: Cause = "lost" if -code in (signal.SIGKILL, signal.SIGTERM) else "error"
            outcome = replace(outcome, cause=cause, reason=f"its process ended with status {code}")
        outcome = replace(outcome, exit_status=code)
    log = folder / "log"
    tail = log.read_text(errors="replace")[-2000:] if outcome.cause and log.exists() else ""
    return _accounted(replace(outcome, log_tail=tail.replace("\0", "")), usage)


def _breach(process: psutil.Process, limits: Limits, outcome: Outcome) -> Outcome | None:
    if process.memory_info().rss > limits.memory:
        return replace(outcome, cause="memory", reason=f"it ran out of memory ({costs.gigabytes(limits.memory)})")
    if limits.seconds and time.time() - outcome.started > limits.seconds:
        return replace(outcome, cause="timeout", reason=f"it ran past the limit of {limits.seconds:.0f} s")
    return None


def _accounted(outcome: Outcome, usage: resource.struct_rusage) -> Outcome:
    seconds, peak = max(usage.ru_utime + usage.ru_stime, outcome.core_seconds), usage.ru_maxrss * _RSS_UNIT
    return replace(outcome, core_seconds=seconds, peak_memory=peak, ended=time.time())


def _cause(error: Exception) -> Cause:
    if isinstance(error, CcladderError):
        return "chemistry"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "disk"
    return "memory" if isinstance(error, MemoryError | torch.OutOfMemoryError) else "error"


def _child(task: Calculation, limits: Limits, folder: Path, scratch: Path, outcome: Outcome, pipe: int) -> NoReturn:
    try:
        try:
            _confine(limits, folder, scratch)
            spare = 0 if limits.frugal else costs.demand(task).spare(limits.memory)
            checkpoint = Checkpoint.open(folder / CHECKPOINT, folder.parent.glob(f"*/{CHECKPOINT}"))
            workspace = Workspace(Shelf(spare, scratch), checkpoint, limits.device)
            result = external.run(task, limits, folder, scratch) if task.is_external else compute(task, workspace)
            outcome = replace(outcome, result=result, cause=None, reason="")
        except Exception as error:
            reason = str(error) if isinstance(error, CcladderError) else f"{type(error).__name__}: {error}"
            outcome = replace(outcome, cause=_cause(error), reason=reason, exit_status=1)
            if outcome.cause != "disk":
                traceback.print_exc()
        outcome = _accounted(outcome, resource.getrusage(resource.RUSAGE_SELF))
        with os.fdopen(pipe, "wb") as file:
            file.write(OUTCOME.dump_json(outcome) + b"\n")
    finally:
        os._exit(0)


def _confine(limits: Limits, folder: Path, scratch: Path) -> None:
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    tempfile.tempdir = lib.param.TMPDIR = str(scratch)
    gto.Mole.max_memory = (limits.memory + costs.BASELINE) // 2**21  # half-way: PySCF overshoots this advice
    torch.set_num_threads(limits.threads)
    if limits.threads != lib.num_threads():
        threadpool_limits(limits.threads)
