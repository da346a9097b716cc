"""PySCF's SCF, for DFT and UHF: restricted for closed shells, unrestricted for open ones."""

import warnings
from typing import Any

import numpy as np
from pyscf import dft, lib, scf

from ccladder.chem.errors import InputError
from ccladder.workers.failures import ChemistryError
from ccladder.workers.quadrature import Quadrature
from ccladder.workers.workspace import Array

#: "b3lyp" changed meaning in PySCF 2.3, so the Gaussian form is named outright.
_FUNCTIONALS = {"b3lyp": "b3lypg", "m06-2x": "m062x"}
_SAME_STATE = 0.5  # the least overlap of any occupied orbital with the guide's


def check_functional(name: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            functional, _, dispersion = scf.dispersion.parse_dft(_FUNCTIONALS.get(name, name))
            dft.libxc.parse_xc(functional)
    except (KeyError, ValueError, IndexError):
        raise InputError(f"{name!r} is neither a method of ccladder nor a functional that PySCF knows") from None
    except NotImplementedError:
        dispersion = True
    if dispersion:
        raise InputError(f"{name!r} needs a dispersion correction, which is not supported")


def solver(mol: Any, method: str, grid: int = 3) -> Any:
    field = (dft.UKS if mol.spin else dft.RKS)(mol, xc=_FUNCTIONALS.get(method, method))
    field = field.density_fit(auxbasis="def2-universal-jkfit")
    field.grids.level, field.conv_tol, field.conv_check, field.chkfile = grid, 1e-7, False, None
    if dft.libxc.xc_type(field.xc) == "GGA" and not field.do_nlc():
        field._numint = Quadrature(1e6 * (mol.max_memory - lib.current_memory()[0]) / 2)
        field.grids.build(sort_grids=False)
    return field


def unrestricted(mol: Any, guide: Array, auxiliary: dict[str, Any] | None) -> Any:
    """Unrestricted Hartree-Fock in the guide's state."""
    field = scf.UHF(mol).density_fit(auxiliary) if auxiliary else scf.UHF(mol)
    return converge(field.set(conv_tol=1e-10, chkfile=None), density_of(mol, guide), guide)


def density_of(mol: Any, occupied: Array) -> Array:
    alpha, beta = (occupied[:, :count] @ occupied[:, :count].T for count in mol.nelec)
    return np.array([alpha, beta]) if mol.spin else alpha + beta


def converge(field: Any, density: Array | None, guide: Array | None = None) -> Any:
    """Run the recovery sequence: DIIS, a level shift, then a second-order solver. `guide` is the state to keep."""
    for shift, cycles in ((0, 50), (0.3, 150)):
        trial = field.copy().set(level_shift=shift, max_cycle=cycles)
        if guide is not None and shift:
            _hold(trial, guide)
        trial.kernel(density)
        if trial.converged and _resembles(trial, guide):
            return trial
    trial = field.newton()
    trial.kernel(dm0=density)
    if trial.converged and _resembles(trial, guide):
        return trial.undo_soscf()
    raise ChemistryError("the SCF did not converge to the intended state, even with a second-order solver")


def ground_state(field: Any) -> Any:
    """From the default guess, down every internal instability. A closed shell with a wide gap has none."""
    field = converge(field, None)
    filled = field.mol.nelec[0]
    if not field.mol.spin and np.diff(field.mo_energy[filled - 1 : filled + 1]).min(initial=1) > 0.1:
        return field
    for _ in range(5):
        orbitals, _, stable, _ = field.stability(return_status=True, nroots=1, tol=1e-3)
        if stable:
            break
        lower = field.newton()
        lower.kernel(orbitals, field.mo_occ)
        if not lower.converged or lower.e_tot > field.e_tot - 1e-5:
            break
        field = lower.undo_soscf()
    return field


def _hold(field: Any, guide: Array) -> None:
    """Occupy the orbitals that overlap the guide's most."""
    occupations = np.array([np.arange(guide.shape[1]) < count for count in field.mol.nelec])
    covariant = field.get_ovlp() @ guide

    def by_overlap(energies: Array, orbitals: Array) -> Array:
        weights = [
            ((covariant[:, mask].T @ spin) ** 2).sum(0) for mask, spin in zip(occupations, orbitals, strict=True)
        ]
        return np.array([np.argsort(np.argsort(-w)) < n for w, n in zip(weights, field.mol.nelec, strict=True)], float)

    field.get_occ = by_overlap


def _resembles(field: Any, guide: Array | None) -> bool:
    if guide is None:
        return True
    overlaps = (
        guide[:, :count].T @ field.get_ovlp() @ orbitals[:, occupations > 0]
        for count, orbitals, occupations in zip(field.mol.nelec, field.mo_coeff, field.mo_occ, strict=True)
    )
    return all(np.linalg.svd(overlap, compute_uv=False).min(initial=1) > _SAME_STATE for overlap in overlaps)
