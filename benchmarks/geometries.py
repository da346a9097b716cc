"""B3LYP/def2-SVP geometries and frequencies, beside PySCF with geomeTRIC, in processor seconds on one thread.

OMP_NUM_THREADS=1 python benchmarks/geometries.py

Both have the same start, grid, fitting set and BLAS. A cation starts from the neutral molecule's minimum.
"""

import logging
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from typing import Any

from ccladder.workers.runtime import load_libraries

load_libraries()

import numpy as np
from pyscf import dft
from pyscf.data.elements import COMMON_ISOTOPE_MASSES
from pyscf.geomopt.geometric_solver import kernel
from pyscf.hessian.thermo import harmonic_analysis

from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.workers.basis import molecule_of, resolve
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.compute import compute
from ccladder.workers.dft.functionals import FITTING
from ccladder.workers.workspace import Workspace

MOLECULES = {"methylamine": "CN", "formic acid": "OC=O", "dimethyl ether": "COC"}


def timed(function: Callable[[Calculation], Any], task: Calculation) -> tuple[Any, float]:
    began = time.process_time()
    return function(task), time.process_time() - began


def ours(task: Calculation) -> Result:
    return compute(task, Workspace())


def plain(task: Calculation, grid: int) -> Any:
    field = dft.KS(molecule_of(task), xc="b3lypg").density_fit(FITTING)
    field.grids.level = grid
    return field


def plain_minimum(task: Calculation) -> float:
    energies = []
    with redirect_stderr(StringIO()):
        converged, _ = kernel(plain(task, 1), callback=lambda step: energies.append(step["energy"]))
    assert converged
    return energies[-1]


def plain_frequencies(task: Calculation) -> Any:
    field = plain(task, 3).run()
    masses = np.array(COMMON_ISOTOPE_MASSES)[field.mol.atom_charges()]
    return harmonic_analysis(field.mol, field.Hessian().kernel(), mass=masses)["freq_wavenumber"].real


def main() -> None:
    logging.disable()
    for name, smiles in MOLECULES.items():
        geometry = ours(Calculation("conformer", 0, 1, "gfn2-xtb", smiles=smiles)).geometry
        assert geometry
        task = Calculation("geometry", 0, 1, "b3lyp", resolve("def2-svp", geometry.symbols), geometry)
        for charge in (0, 1):
            task = replace(task, charge=charge, multiplicity=1 + charge)
            (found, seconds), (energy, theirs) = timed(ours, task), timed(plain_minimum, task)
            above = (found.energies["b3lyp"] - energy) * KCAL_PER_HARTREE
            print(f"{name} {charge:+}: {seconds:.1f} s against {theirs:.1f}, {above:+.3f} kcal/mol", flush=True)
            task = replace(task, geometry=found.geometry)
            if smiles == "OC=O" and not charge:
                modes = replace(task, kind="frequencies")
                (found, seconds), (analytic, theirs) = timed(ours, modes), timed(plain_frequencies, modes)
                errors = found.arrays["frequencies"] - analytic
                print(
                    f"  frequencies: {seconds:.1f} s against {theirs:.1f}, within {np.abs(errors).max():.1f} cm-1, "
                    f"zero-point energy {errors.sum() / 2 * kcal_per('cm-1'):+.3f} kcal/mol"
                )


if __name__ == "__main__":
    main()
