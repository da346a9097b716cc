"""Peak memory against its budget and its prediction, the cost of a process start, and the work lost to a kill."""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ccladder.workers.runtime import load_libraries

load_libraries()

from ccladder.chem.conformers import low_conformers
from ccladder.workers.attempt import attempt
from ccladder.workers.basis import function_count, resolve
from ccladder.workers.calculations import Calculation, Limits, Outcome
from ccladder.workers.costs import demand

#: SMILES, charge, method, basis, and the budget in MB. None: the least that the memory model allows.
CASES = [
    ("c1ccoc1", 1, "ccsd(t)", "cc-pvdz", 8192),
    ("c1ccoc1", 1, "ccsd(t)", "cc-pvdz", None),
    ("c1ccncc1", 0, "ccsd(t)", "cc-pvdz", 8192),
    ("c1ccncc1", 1, "fno-ccsd(t)", "cc-pvdz", 8192),
    ("c1ccoc1", 1, "mp2", "cc-pvqz", 8192),
    ("c1ccoc1", 1, "mp2", "cc-pvqz", None),
    ("c1ccoc1", 1, "b3lyp", "def2-svp", 8192),
    ("c1ccoc1", 1, "b3lyp", "def2-svp", None),
    ("CCC", 0, "ccsd(t)", "cc-pvtz", None),
]


def run(task: Calculation, limits: Limits, folder: Path) -> Outcome:
    return attempt(task, limits, folder / task.key / str(time.time_ns()))


def make_task(smiles: str, charge: int, method: str, basis: str, folder: Path) -> Calculation:
    geometry = low_conformers(smiles)[0]
    search = Calculation("state", charge, charge + 1, "mp2", resolve("cc-pvdz", geometry.symbols), geometry)
    found = run(search, Limits(2**33), folder).result
    assert found
    return replace(
        search, kind="energy", method=method, basis=resolve(basis, geometry.symbols), guides=found.orbitals[:1]
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tiny, began = make_task("[He]", 0, "hf", "sto-3g", folder), time.time()
        assert all(run(tiny, Limits(2**33), folder).result for _ in range(10))
        print(f"A whole attempt at a trivial calculation takes {(time.time() - began) / 10:.3f} s")
        for smiles, charge, method, basis, megabytes in CASES:
            task = make_task(smiles, charge, method, basis, folder / str(megabytes))
            assert task.geometry
            limits = Limits(megabytes << 20 if megabytes else int(demand(task).least_memory))
            outcome, predicted = run(task, limits, folder / str(megabytes)), demand(task).peak(limits.memory)
            print(
                f"{smiles} {charge:+} {method}/{basis}, {function_count(task.basis, task.geometry.symbols)} functions: "
                f"budget {limits.memory >> 20} MB, peak {outcome.peak_memory >> 20} MB, "
                f"predicted {predicted / outcome.peak_memory - 1:+.0%}; {outcome.core_seconds:.0f} s {outcome.reason}",
                flush=True,
            )
        first = run(task, replace(limits, seconds=(outcome.ended - outcome.started) * 0.7), folder / "killed")
        rest = run(task, limits, folder / "killed")
        assert first.cause == "timeout" and rest.result and outcome.result
        lost = first.core_seconds + rest.core_seconds - outcome.core_seconds
        change = rest.result.energies[method] - outcome.result.energies[method]
        print(f"The last, killed at 70% of its time, lost {lost:.0f} s, and its energy moved by {change:.0e} Eh")


if __name__ == "__main__":
    main()
