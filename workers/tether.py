"""Run Parsl's interchange or pool, with all that it starts, for only as long as the controller lives.

    python -m ccladder.workers.tether PID FOLDER NAME

They would otherwise outlive one that was killed, and so would FOLDER, which holds their temporary files.
"""

import ctypes
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress

import psutil

from ccladder.workers.launch import launch

_PR_SET_CHILD_SUBREAPER = 36  # from linux/prctl.h
#: By child: the pipe whose closing kills it.
_LIFELINES: dict[int, int] = {}


def is_alive(process: psutil.Process) -> bool:
    """A process that was killed stays a zombie until its parent notices."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def fork_tied(whole_group: bool) -> int:
    """Fork a child that is killed when this process ends, however that happens. Returns what os.fork does.

    `whole_group`: the child leads a new process group, all of which is killed.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(reading)
        _LIFELINES[child] = writing
        return child
    os.close(writing)
    if whole_group:
        os.setsid()

    def watch() -> None:
        os.read(reading, 1)
        os.kill(0 if whole_group else os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    return 0


def die_with_parent() -> None:
    """For a process that was not forked by `fork_tied`."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def release(child: int) -> None:
    """Kill a child of `fork_tied`, if it still runs."""
    os.close(_LIFELINES.pop(child))


def main() -> None:
    owner, folder, name = psutil.Process(int(sys.argv[1])), sys.argv[2], sys.argv[3]
    if sys.platform == "linux":  # adopt the orphans, since a container's first process may never reap them
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    child = fork_tied(whole_group=True)
    if not child:
        # multiprocessing puts a socket 32 characters below it, and a socket's path may have 107.
        tempfile.tempdir = folder if len(os.fsencode(folder)) <= 75 else "/tmp"
        launch(name, [])
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the owner to act on
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while is_alive(owner):
            with suppress(psutil.TimeoutExpired):
                sys.exit(psutil.Process(child).wait(0.2))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        signal.alarm(3)  # a process that is stuck on a file system is not waited for
        with suppress(ChildProcessError):
            while True:
                os.wait()
        if not is_alive(owner):
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
