"""What DFT gives at one geometry: energies, populations, solvation and finite-temperature diagnostics."""

from typing import Any

import numpy as np
from pyscf import lo, scf
from pyscf.solvent import smd

from ccladder.chem.elements import has_metal
from ccladder.chem.units import BOLTZMANN
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.dft.functionals import dispersion, solver
from ccladder.workers.failures import STATE_DIFFERS, ChemistryError
from ccladder.workers.fitting import EXACT_UP_TO
from ccladder.workers.scf import convergence
from ccladder.workers.scf.guides import occupied_of, pack
from ccladder.workers.scf.states import by_dft
from ccladder.workers.workspace import Array, Workspace

_SURFACE_POINTS = 194  # on each atom's sphere


def solved_field(task: Calculation, mol: Any, guides: list[Array], grid: int = 3) -> Any:
    """A metal's d orbitals go on turning long after the energy has settled, so its convergence is looser."""
    metal = has_metal(mol.elements)
    field = solver(mol, task.method, min(grid, 2) if metal else grid, fitted=metal or mol.nao > EXACT_UP_TO)
    field.conv_tol = 2e-6 if metal else 1e-7
    return convergence.solved(field, convergence.one_guide(guides))


def state(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    """Its orbitals are a restricted guide and, for an open shell, the α and β ones, whose symmetry may be broken."""
    field = by_dft(mol, task.method)
    alpha, beta = convergence.occupied_by_spin(field)
    found = [occupied_of(field), alpha, np.pad(beta, ((0, 0), (0, mol.spin)))][: 3 if mol.spin else 1]
    return Result({task.method: float(field.e_tot)}, orbitals=tuple(pack(each, task.basis) for each in found))


def energy(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    assert task.geometry is not None
    field = solved_field(task, mol, guides)
    spin, kept = mol.spin / 2, convergence.resembles(field, convergence.one_guide(guides))
    return Result(
        {task.method: float(field.e_tot) + dispersion(task.geometry, task.method)[0]},
        notes=() if kept else (STATE_DIFFERS.format(task.method),),
        diagnostics={"spin_contamination": float(field.spin_square()[0]) - spin * (spin + 1) if spin else 0.0},
        arrays={"populations": tuple(natural_populations(field).tolist())} if task.option("populations") else {},
    )


def natural_populations(field: Any) -> Array:
    """Each atom's electrons, in PySCF's natural atomic orbitals."""
    mol, density = field.mol, field.make_rdm1()
    projector = field.get_ovlp() @ lo.orth_ao(field, "nao")
    by_orbital = np.einsum("mi,mi->i", projector, (density.sum(0) if mol.spin else density) @ projector)
    return np.add.reduceat(by_orbital, mol.aoslice_by_atom()[:, 2])


def solvation(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    """SMD (Marenich, Cramer and Truhlar, 2009). The grid's error cancels between the two, so it is coarse."""
    gas = solved_field(task, mol, guides, grid=1)
    energies, density = {"gas": float(gas.e_tot)}, gas.make_rdm1()
    model = smd.SMD(mol, task.option("solvent"))
    model.sasa_ng = _SURFACE_POINTS
    guide = None if has_metal(mol.elements) else convergence.one_guide(guides)  # a d shell may have left it already
    solution = convergence.converge(smd.smd_for_scf(gas, model), density, guide)
    return Result(energies | {"solution": float(solution.e_tot)})


def smeared(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    """Nondynamical correlation from Fermi-Dirac occupations (Ramos-Cordoba, Salvador and Matito, 2016)."""
    field = solver(mol, task.method, grid=1)
    kelvin = 5000 + 20000 * field._numint.libxc.hybrid_coeff(field.xc)
    field = scf.addons.smearing_(field, sigma=kelvin * BOLTZMANN, method="fermi", fix_spin=bool(mol.spin))
    start = None if (guide := convergence.one_guide(guides)) is None else convergence.density_of(mol, guide)
    for damping in (0, 0.7):
        field.set(damp=damping, diis_start_cycle=1 + 20 * bool(damping), max_cycle=100, conv_tol=1e-6).kernel(start)
        if field.converged:
            shares = np.clip(np.ravel(field.mo_occ) if mol.spin else np.repeat(field.mo_occ / 2, 2), 0, 1)
            static, total = (shares * (1 - shares)).sum() / 2, np.sqrt(shares * (1 - shares)).sum() / 4
            ratio = static / total if total else 0.0
            return Result({}, diagnostics={f"i_nd_{task.method}": float(static), f"r_nd_{task.method}": float(ratio)})
    raise ChemistryError("the SCF at a finite temperature did not converge")
