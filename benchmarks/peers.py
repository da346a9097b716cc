"""CCSD(T)/cc-pVDZ after the SCF, beside PySCF on MKL and Psi4, on the same threads.

python benchmarks/peers.py --psi4 PATH/bin/python [--threads 1 2] [--wheel]

Psi4 comes from conda-forge. One thread is timed in processor seconds, and more by the clock.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from ccladder.chem.conformers import low_conformers
from ccladder.chem.geometry import Geometry
from ccladder.chem.units import KCAL_PER_HARTREE


def _linear(metal: str, length: float) -> Geometry:
    return Geometry.of([metal, "F", "F"], [[0, 0, 0], [0, 0, length], [0, 0, -length]])


#: The structure, and the charge and multiplicity of each state.
SYSTEMS = {
    "dimethylamine": ("CNC", (0, 1), (1, 2)),
    "furan": ("c1ccoc1", (0, 1), (1, 2)),
    "acetone": ("CC(C)=O", (0, 1), (1, 2)),
    "pyridine": ("c1ccncc1", (0, 1)),
    "ZnF2": (_linear("Zn", 1.74), (0, 1)),
    "MnF2": (_linear("Mn", 1.80), (0, 6)),
}


def make_job(geometry: Geometry, charge: int, multiplicity: int) -> dict[str, Any]:
    return {
        "symbols": geometry.symbols,
        "positions": geometry.coordinates,
        "charge": charge,
        "multiplicity": multiplicity,
    }


def run_engine(engine: str, job: dict[str, Any], threads: int = 1, python: str = sys.executable) -> dict[str, float]:
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    with tempfile.TemporaryDirectory() as scratch:
        settings = dict.fromkeys(names, str(threads)) | {"PSI_SCRATCH": scratch}
        settings |= {"OMP_WAIT_POLICY": "passive"} if engine in ("ours", "pyscf_mkl") else {}
        command = [python, str(Path(__file__).resolve().with_name("engines.py")), engine]
        text = json.dumps(job | {"threads": threads})
        printed = subprocess.check_output(command, input=text, text=True, cwd=scratch, env=os.environ | settings)
    found = json.loads(printed.splitlines()[-1])
    return found | {"seconds": found["cpu" if threads == 1 else "wall"]}


def compare(name: str, job: dict[str, Any], threads: int, psi4: str) -> tuple[float, float]:
    """Print a row. Returns our speed over the faster peer's, and our energy less PySCF's in kcal/mol."""
    own = run_engine("ours", job | {"count_flops": threads == 1}, threads)
    pyscf = run_engine("pyscf_mkl", job, threads)
    modules = ["ccenergy", "fnocc"] if job["multiplicity"] == 1 else ["ccenergy"]
    runs = [run_engine("psi4", job | {"frozen": own["frozen"], "module": m}, threads, psi4) for m in modules]
    best = min(run["seconds"] for run in runs)
    ratio = min(pyscf["seconds"], best) / own["seconds"]
    share = f"{own['flops'] / own['seconds'] / own['peak']:.0%} of {own['peak'] / 1e9:.0f}" if "flops" in own else ""
    times = " | ".join(f"{seconds:.1f}" for seconds in (own["seconds"], pyscf["seconds"], best, ratio))
    apart = f"{runs[0]['energy'] - pyscf['energy']:.0e}"
    print(
        f"| {name} | {job['multiplicity']} | {own['functions']} | {threads} | {times} | {share} | {apart} |", flush=True
    )
    return ratio, (own["energy"] - pyscf["energy"]) * KCAL_PER_HARTREE


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--psi4", help="the Python of an environment with Psi4")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--only", nargs="*", default=list(SYSTEMS))
    parser.add_argument("--wheel", action="store_true", help="time the furan cation with PySCF's wheel as installed")
    options = parser.parse_args()
    if options.wheel:
        job = make_job(low_conformers("c1ccoc1")[0], 1, 2)
        own, theirs = (run_engine(engine, job)["seconds"] for engine in ("ours", "wheel"))
        print(f"Furan cation: {own:.1f} s against the wheel's {theirs:.1f} s, {theirs / own:.1f} times as fast")
    for threads in options.threads if options.psi4 else ():
        print("| System | 2S+1 | Functions | Threads | ccladder | PySCF | Psi4 | Ratio | GFLOP/s | Psi4 − PySCF, Eh |")
        ratios: dict[str, list[float]] = {"closed": [], "open": []}
        for name in options.only:
            structure, *states = SYSTEMS[name]
            geometry = low_conformers(structure)[0] if isinstance(structure, str) else structure
            found = [compare(name, make_job(geometry, *state), threads, options.psi4) for state in states]
            for (_, multiplicity), (ratio, _) in zip(states, found, strict=True):
                ratios["closed" if multiplicity == 1 else "open"].append(ratio)
            if len(found) == 2:
                print(f"{name}: the difference of the states is {found[1][1] - found[0][1]:+.3f} kcal/mol from PySCF's")
        for kind, values in filter(lambda item: item[1], ratios.items()):
            print(f"{kind} shells on {threads}: geometric mean {geometric_mean(values):.1f}, least {min(values):.1f}")


if __name__ == "__main__":
    main()
