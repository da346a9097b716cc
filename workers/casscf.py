"""Diagnostics from CASSCF, started from MP2's natural orbitals."""

from typing import Any

import numpy as np
from pyscf import df, mcscf, scf

from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.cc.mp2 import frontier_occupations, mp2_density
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.scf.hartree_fock import HartreeFock
from ccladder.workers.workspace import Array, Workspace


def active_range(occupations: Array, alpha: int, beta: int, size: int) -> range:
    """The singly occupied orbitals, then those furthest from 2 and 0. The occupations descend.

    A degenerate set that the count would split is left out, unless that leaves nothing to correlate.
    """
    unusual = np.minimum(occupations, 2 - occupations)
    unusual[beta:alpha] = np.inf
    order = np.argsort(-unusual, kind="stable")
    count = wanted = min(max(size, alpha - beta), len(order))
    while 0 < count < len(order) and np.isclose(unusual[order[count - 1]], unusual[order[count]], 1e-3, 0):
        count -= 1
    chosen = order[: count if count > alpha - beta + 1 else wanted]
    return range(min(chosen.min(), beta), max(chosen.max() + 1, alpha))


def casscf(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    factors = Factors(mol, task.basis, workspace.shelf)
    determinant = HartreeFock(mol, factors).solve(mol, guides[0])
    space = ActiveSpace.of(determinant)
    occupations, vectors = (part[..., ::-1] for part in np.linalg.eigh(mp2_density(determinant.half, space)[1]))
    alpha, beta = (spin.electrons for spin in space.spins)
    active = active_range(occupations, alpha, beta, int(task.option("active")))
    electrons = alpha - active.start, beta - active.start
    orbitals = np.hstack([determinant.orbitals[:, : mol.nelec[0] - alpha], space.coefficients @ vectors])
    field = scf.RHF(mol).sfx2c1e() if mol.relativistic else scf.RHF(mol)
    field = field.density_fit(with_df=df.DF(mol, factors.auxiliary)) if factors.auxiliary else field
    solver = mcscf.CASSCF(field.set(chkfile=None), len(active), electrons)
    solver.set(natorb=True, chkfile=None, conv_tol=1e-5, conv_tol_grad=3e-3, max_cycle_macro=60)
    solver.fix_spin_(ss=mol.spin / 2 * (mol.spin / 2 + 1)).kernel(orbitals)
    if not solver.converged:
        raise ChemistryError(f"CASSCF in {len(active)} orbitals did not converge")
    natural = np.linalg.eigvalsh(solver.fcisolver.make_rdm1(solver.ci, len(active), electrons))
    homo, lumo = frontier_occupations(natural, *electrons)
    found = {"c0_squared": float(np.square(solver.ci).max()), "n_homo_cas": homo, "n_lumo_cas": lumo}
    return Result({"casscf": float(solver.e_tot)}, diagnostics=found)
