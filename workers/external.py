"""Running the user's own program for one energy, from the template and command of a site profile.

The program is started without a shell, and its input is filled in with nothing but numbers and element symbols.
"""

import json
import math
import os
import re
import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from ccladder.chem.geometry import Geometry
from ccladder.workers.calculations import Calculation, Limits, Result
from ccladder.workers.failures import ChemistryError

_OUTPUTS = "program-outputs"
_POLL = 1.0  # seconds between looks at the program's memory
#: Open MPI 4 would bind every worker's ranks to the same first cores, and find only one slot in a Slurm job of ours.
_OPEN_MPI = {"OMPI_MCA_hwloc_base_binding_policy": "none", "OMPI_MCA_rmaps_base_oversubscribe": "1"}


class ProgramError(Exception):
    """The program gave no energy, and did not say that the molecule is the cause."""


def render(template: str, geometry: Geometry, charge: int, multiplicity: int, limits: Limits) -> str:
    atoms = zip(geometry.symbols, geometry.coordinates, strict=True)
    environment = SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
    return environment.from_string(template).render(
        geometry="\n".join(f"{symbol:<2} {x:12.6f} {y:12.6f} {z:12.6f}" for symbol, (x, y, z) in atoms),
        atoms=len(geometry.symbols),
        charge=charge,
        multiplicity=multiplicity,
        threads=limits.threads,
        memory_mb=limits.memory // 2**20 // (1 + limits.frugal),
    )


def run(task: Calculation, limits: Limits, folder: Path, scratch: Path) -> Result:
    """In the attempt's own process, whose standard output is the `log` in `folder`."""
    assert task.geometry is not None
    options, log = dict(task.options), folder / "log"
    text = render(options["template"], task.geometry, task.charge, task.multiplicity, limits)
    (scratch / options["input"]).write_text(text, encoding="utf-8")
    program = shutil.which(str(limits.program)) or str(limits.program)  # ORCA needs its full path to run in parallel
    status = _execute([program, *json.loads(options["arguments"])], limits, scratch)
    if options["output"] and (scratch / options["output"]).exists():
        with (scratch / options["output"]).open("rb") as written, log.open("ab") as file:
            shutil.copyfileobj(written, file)
    with suppress(OSError):  # the energy is worth more than the copy
        _keep(log, task, folder.parents[2] / _OUTPUTS)
    return Result({task.method: read_energy(log.read_text(errors="replace"), status, options)})


def _execute(command: list[str], limits: Limits, scratch: Path) -> int:
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(limits.threads))
    folders = dict.fromkeys(["TMPDIR", "PSI_SCRATCH", "GAUSS_SCRDIR"], str(scratch))
    environment = _OPEN_MPI | dict(os.environ) | threads | folders
    program = subprocess.Popen(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return program.wait(_POLL)
        processes = psutil.Process().children(recursive=True)
        # Ranks share libraries and memory, which the quick measure counts once for each.
        if _memory(processes, exact=False) > limits.memory and _memory(processes, exact=True) > limits.memory:
            raise MemoryError(f"the program took more than a worker's {limits.memory / 2**30:.1f} GB")


def _memory(processes: list[psutil.Process], exact: bool) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            sizes = process.memory_full_info() if exact else process.memory_info()
            total += getattr(sizes, "pss", sizes.rss)
    return total


def core_seconds(process: psutil.Process) -> float:
    """Of a process and all that it has started."""
    total = 0.0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def read_energy(output: str, status: int, options: dict[str, str]) -> float:
    """The last energy in the output of a program that ended well, in Eh."""
    if options["unconverged"] and (match := re.search(options["unconverged"], output, re.MULTILINE)):
        raise ChemistryError(f"the program did not converge: {' '.join(match[0].split())[:200]}")
    if status:
        raise ProgramError(f"the program ended with status {status}")
    if options["finished"] and not re.search(options["finished"], output, re.MULTILINE):
        raise ProgramError(f"the program's output lacks {options['finished']!r}")
    found = re.findall(options["energy"], output, re.MULTILINE)
    with suppress(IndexError, ValueError):
        if math.isfinite(energy := float(found[-1].lower().replace("d", "e"))):
            return energy
    raise ProgramError(f"the program's output has no number that matches {options['energy']!r}")


def _keep(log: Path, task: Calculation, outputs: Path) -> None:
    assert task.geometry is not None
    counts = Counter(sorted(task.geometry.symbols, key=lambda symbol: (symbol not in ("C", "H"), symbol)))
    formula = "".join(f"{symbol}{count if count > 1 else ''}" for symbol, count in counts.items())
    outputs.mkdir(exist_ok=True)
    shutil.copyfile(log, outputs / f"{formula}_q{task.charge}_m{task.multiplicity}_{task.key[:12]}.out")
