"""Recipes for metal complexes against scalar-relativistic CCSD(T) at the basis limit.

python benchmarks/metal_reference.py [--device cuda] [--processes N] [--threads N] [--table FILE]

It computes the energies that the table lacks, and prints each recipe's errors. Helium only stands in for ligands,
so it is double zeta in every basis.
"""

import argparse
import csv
import multiprocessing
import time
from pathlib import Path

from ccladder.workers.runtime import load_libraries

OCTAHEDRON = [("He", *(sign * (axis == k) for k in range(3))) for axis in range(3) for sign in (1, -1)]
#: The metal, its ligands at unit distance, and two states: charge, multiplicity and the distance in Å.
CASES = {
    "Fe(II) IP": ("Fe", [], (2, 5, 0), (3, 6, 0)),
    "Fe(II)He6 1-5": ("Fe", OCTAHEDRON, (2, 1, 1.8), (2, 5, 2.0)),
    "Mn(II)F 4-6": ("Mn", [("F", 0, 0, 1)], (1, 4, 1.70), (1, 6, 1.75)),
}
BASES = {
    "dz": ("ccsd(t)", "cc-pvdz"),
    "tz": ("mp2", "cc-pvtz"),
    "qz": ("mp2", "cc-pvqz"),
    "tz-dz": ("ccsd(t)", "tz-dz"),
    "dz-dk": ("ccsd(t)", "cc-pvdz(-dk)"),
    "tz-dz-dk": ("ccsd(t)", "tz-dz-dk"),
    "tz-dk": ("ccsd(t)", "cc-pvtz(-dk)"),
    "qz-dk": ("ccsd(t)", "cc-pvqz(-dk)"),
}
COLUMNS = ["case", "state", "basis", "functions", "hf", "mp2", "ccsd(t)", "t1", "seconds"]


def compute(case: str, index: int, bases: list[str], options: argparse.Namespace) -> None:
    load_libraries()
    import torch
    from threadpoolctl import threadpool_limits

    from ccladder.chem.geometry import Geometry
    from ccladder.workers import wavefunction
    from ccladder.workers.basis import is_relativistic, molecule_of, resolve
    from ccladder.workers.calculations import Calculation
    from ccladder.workers.dft import kohn_sham
    from ccladder.workers.scf.guides import project
    from ccladder.workers.workspace import Workspace

    torch.set_num_threads(options.threads)
    threadpool_limits(options.threads)
    metal, ligands, *states = CASES[case]
    charge, multiplicity, distance = states[index]
    atoms = [(metal, 0, 0, 0), *((symbol, *(distance * step for step in axis)) for symbol, *axis in ligands)]
    geometry = Geometry.of([atom[0] for atom in atoms], [atom[1:] for atom in atoms])

    def run(function, method: str, name: str, guides: tuple, **more: bool):  # noqa: ANN001, ANN202
        basis = resolve(name, geometry.symbols)
        helium = dict(resolve("cc-pvdz(-dk)" if is_relativistic(basis) else "cc-pvdz", ["He"]))
        basis = tuple((dict(basis) | helium).items())
        task = Calculation("energy", charge, multiplicity, method, basis, geometry).having(x2c=is_relativistic(basis))
        task, mol = task.having(**more), molecule_of(task)
        projected = [project(guide, geometry, mol) for guide in guides]
        return function(task, mol, projected, Workspace(device=options.device)), mol.nao

    guides = run(kohn_sham.state, "b3lyp", "def2-svp", ())[0].orbitals[:1]
    guides = run(wavefunction.state, "mp2", "cc-pvdz", guides, stirred=True)[0].orbitals
    for name in bases:
        started = time.perf_counter()
        result, size = run(wavefunction.energy, *BASES[name], guides)
        energies = [round(result.energies.get(method, float("nan")), 6) for method in COLUMNS[4:7]]
        rest = round(result.diagnostics.get("t1", float("nan")), 3), round(time.perf_counter() - started, 1)
        with options.table.open("a", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow([case, index, name, size, *energies, *rest])


def report(path: Path) -> None:
    import pandas as pd

    from ccladder.chem.units import KCAL_PER_HARTREE
    from ccladder.orchestrator.recipes.energies import extrapolated

    table = pd.read_csv(path).set_index(["state", "basis", "case"])[["hf", "mp2", "ccsd(t)"]]
    gap = (table.loc[1] - table.loc[0]) * KCAL_PER_HARTREE

    def limit(method: str, suffix: str) -> pd.Series:
        triple, quadruple = (gap.loc[zeta + suffix] for zeta in ("tz", "qz"))
        return quadruple["hf"] + extrapolated(triple[method] - triple["hf"], quadruple[method] - quadruple["hf"])

    found = {name: gap.loc[name, "ccsd(t)"] for name in ("dz", "tz-dz", "dz-dk", "tz-dz-dk", "tz-dk", "qz-dk")}
    for name, suffix in (("dz", ""), ("dz-dk", "-dk"), ("tz-dz-dk", "-dk"), ("tz-dk", "-dk")):
        found[f"{name} + MP2 limit"] = found[name] - gap.loc[name, "mp2"] + limit("mp2", suffix)
    best = limit("ccsd(t)", "-dk")
    errors = pd.DataFrame(found).sub(best, axis=0).T
    print(best.round(1).to_string(), errors.assign(largest=errors.abs().max(axis=1)).round(1).to_string(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--table", type=Path, default=Path(__file__).parent / "results" / "metal-reference.csv")
    options = parser.parse_args()
    if not options.table.exists():
        options.table.write_text(",".join(COLUMNS) + "\n")
    known = {tuple(row[:3]) for row in csv.reader(options.table.read_text().splitlines())}
    missing = [(c, i, [b for b in BASES if (c, str(i), b) not in known], options) for c in CASES for i in (0, 1)]
    with multiprocessing.get_context("spawn").Pool(options.processes, maxtasksperchild=1) as pool:
        pool.starmap(compute, [job for job in missing if job[2]], chunksize=1)
    report(options.table)


if __name__ == "__main__":
    main()
