"""Loading the numerical libraries so that they run at the machine's speed."""

import ctypes
import importlib
import os
import platform
import shutil
import socket
from dataclasses import replace
from functools import cache
from pathlib import Path

from ccladder.chem.blas import prefer_mkl
from ccladder.workers.calculations import REVISION, Calculation, Limits, Outcome
from ccladder.workers.failures import WorkerUnfit

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@cache
def load_libraries() -> None:
    """Import everything that a calculation needs, and compute nothing: a fork after a torch product hangs."""
    importlib.import_module("torch")
    prefer_mkl()
    if platform.libc_ver()[0] == "glibc":
        # Reuse the blocks of the inner loops. By default each goes back to the system and is faulted in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)
    # PySCF imports the whole of itself when it first misses an attribute.
    for module in ("ccladder.workers.attempt", "tblite.interface", "pyscf.__all__", "pyscf.df.grad.roks", "pyscf.x2c"):
        importlib.import_module(module)


def _preflight(limits: Limits, folder: Path, revision: int) -> None:
    host = socket.gethostname()
    if revision != REVISION:
        raise WorkerUnfit(f"{host} has another version of ccladder; set the profile's python to the controller's")
    if not folder.parent.parent.is_dir():
        raise WorkerUnfit(f"{host} cannot see {folder.parents[2]}; keep the campaign on a shared file system")
    if limits.scratch and not os.access(limits.scratch, os.W_OK):
        raise WorkerUnfit(f"{host} cannot write to {limits.scratch}; change the profile's scratch")
    if limits.program and not shutil.which(limits.program):
        raise WorkerUnfit(f"{host} cannot run {limits.program}; check the level's command and the profile's setup")
    try:
        load_libraries()
    except (ImportError, OSError) as error:
        raise WorkerUnfit(f"{host} cannot load a library ({error}); check the profile's setup and python") from None


def run(task: Calculation, limits: Limits, folder: Path, revision: int) -> Outcome:
    """What a Parsl worker is sent. Unpickling it imports nothing that `load_libraries` must come before."""
    limits = replace(limits, scratch=limits.scratch and os.path.expandvars(limits.scratch))
    _preflight(limits, folder, revision)
    from ccladder.workers.attempt import attempt

    return attempt(task, limits, folder)
