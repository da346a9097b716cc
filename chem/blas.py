"""A fast BLAS for the libraries whose wheels bundle a slow one."""

import ctypes
import platform
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@cache
def prefer_mkl() -> None:
    """On x86-64 Linux torch's library exports MKL's BLAS and LAPACK, which then serve whatever is loaded later.

    PySCF's own is up to ten times as slow, and tblite's is the unoptimised reference. torch itself is not imported.
    """
    torch = find_spec("torch")
    if platform.machine() == "x86_64" and torch and torch.origin:
        with suppress(OSError):  # another system, or a build that keeps its libraries elsewhere
            ctypes.CDLL(str(Path(torch.origin).parent / "lib" / "libtorch_cpu.so"), ctypes.RTLD_GLOBAL)
