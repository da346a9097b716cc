"""Loading the numerical libraries so that they run at the machine's speed."""

import ctypes
import importlib
import platform
from functools import cache
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@cache
def load_libraries() -> None:
    """Import everything that a calculation needs, and compute nothing: a fork after a torch product hangs.

    PySCF's wheel bundles an old OpenBLAS that is up to ten times too slow. On x86-64 Linux torch exports MKL's
    BLAS, which takes its place if it is loaded first.
    """
    import torch

    library = Path(torch.__file__).parent / "lib" / "libtorch_cpu.so"
    if platform.machine() == "x86_64" and library.exists():
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    if platform.libc_ver()[0] == "glibc":
        # Reuse the blocks of the inner loops. By default each goes back to the system and is faulted in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)
    for module in ("ccladder.workers.compute", "pyscf.grad", "pyscf.df.grad.rks", "pyscf.df.grad.uks"):
        importlib.import_module(module)
