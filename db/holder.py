"""The process that holds a campaign's lease."""

import os
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil


def _process_table() -> str:
    """Two containers may share a host name and not see each other's processes."""
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""


def _started(process: psutil.Process) -> float:
    """Seconds from boot, which do not move when the clock is set."""
    return process.create_time() - psutil.boot_time()


@dataclass(frozen=True)
class Holder:
    host: str
    table: str
    pid: int
    started: float
    since: float  # Unix time

    @classmethod
    def this_process(cls) -> Self:
        return cls(socket.gethostname(), _process_table(), os.getpid(), _started(psutil.Process()), time.time())

    def is_alive(self) -> bool | None:
        """None where that cannot be seen from here."""
        if (self.host, self.table) != (socket.gethostname(), _process_table()):
            return None
        try:
            process = psutil.Process(self.pid)
            return abs(_started(process) - self.started) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}, for {max(time.time() - self.since, 0) / 60:.0f} min"
