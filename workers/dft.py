"""Converging a DFT solver on the intended state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ccladder.chem.elements import has_metal
from ccladder.workers.failures import ChemistryError
from ccladder.workers.workspace import Array

_OUT_OF_ORDER = 0.1  # Eh; a GGA's ground state may have its d orbitals out of order by a few hundredths
_SAME_STATE = 0.5  # the least overlap of any occupied orbital with the guide's


def one_guide(guides: Sequence[Array]) -> Array | None:
    """A restricted guide, or the α and β orbitals of an unrestricted one as [spin, function, orbital]."""
    return np.array(guides) if len(guides) > 1 else next(iter(guides), None)


def _by_spin(mol: Any, guide: Array) -> list[Array]:
    return [
        spin[:, :count] for spin, count in zip(np.broadcast_to(guide, (2, *guide.shape[-2:])), mol.nelec, strict=True)
    ]


def solved(field: Any, guide: Array | None) -> Any:
    """In the guide's state, or else the ground state."""
    return ground_state(field) if guide is None else converge(field, density_of(field.mol, guide), guide)


def density_of(mol: Any, occupied: Array) -> Array:
    alpha, beta = (spin @ spin.T for spin in _by_spin(mol, occupied))
    return np.array([alpha, beta]) if mol.spin else alpha + beta


def converge(field: Any, density: Array | None, guide: Array | None = None) -> Any:
    """Run the recovery sequence: DIIS, a level shift, a second-order solver. `guide` is the state to keep.

    A metal's d orbitals need not fill in order, and a shift slows their turning, so a guided one soon goes on to the
    second-order solver. Where that turns the d shell downhill, it is this functional's own state.
    """
    metal = has_metal(field.mol.elements)
    turning = metal and guide is not None
    for shift, cycles in ((field.level_shift, 30 if turning else 50), (0.3, 10 if turning else 150)):
        trial = field.copy().set(level_shift=shift, max_cycle=cycles)
        if guide is not None and (shift or metal):
            _hold(trial, guide)
        trial.kernel(density)
        if trial.converged and resembles(trial, guide) and not (metal and _is_excited(trial)):
            return trial
    second = field.newton()
    # From a density PySCF would fill the lowest orbitals again, which puts a cation's electrons anywhere.
    second.kernel(trial.mo_coeff, trial.mo_occ) if metal else second.kernel(dm0=density)
    found = second.undo_soscf()
    kept = resembles(found, guide) or (metal and found.e_tot < field.energy_tot(density))
    if found.converged and kept and not (metal and _is_excited(found)):
        return found
    raise ChemistryError("the SCF did not converge to the intended state, even with a second-order solver")


def _is_excited(field: Any) -> bool:
    """Whether an empty orbital lies far below an occupied one. The energies are taken without any level shift."""
    orbitals, size = np.asarray(field.mo_coeff), np.shape(field.mo_occ)[-1]
    energies = np.einsum("...mi,...mi->...i", orbitals, field.get_fock() @ orbitals).reshape(-1, size)
    return any(
        spin[filled].max(initial=-np.inf) - spin[~filled].min(initial=np.inf) > _OUT_OF_ORDER
        for spin, filled in zip(energies, np.reshape(field.mo_occ, (-1, size)) > 0, strict=True)
    )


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
    covariant = _by_spin(field.mol, field.get_ovlp() @ guide)

    def filled(orbitals: Array, held: Array) -> Array:
        return 1.0 * (np.argsort(np.argsort(-((held.T @ orbitals) ** 2).sum(0))) < held.shape[1])

    def by_overlap(energies: Array, orbitals: Array) -> Array:
        return (
            np.array(list(map(filled, orbitals, covariant))) if field.mol.spin else 2 * filled(orbitals, covariant[0])
        )

    field.get_occ = by_overlap


def occupied_by_spin(field: Any) -> list[Array]:
    spins = zip(field.mo_coeff, field.mo_occ, strict=True) if field.mol.spin else [(field.mo_coeff, field.mo_occ)] * 2
    return [orbitals[:, occupations > 0] for orbitals, occupations in spins]


def resembles(field: Any, guide: Array | None) -> bool:
    if guide is None:
        return True
    pairs = zip(_by_spin(field.mol, field.get_ovlp() @ guide), occupied_by_spin(field), strict=True)
    return all(np.linalg.svd(held.T @ found, compute_uv=False).min(initial=1) > _SAME_STATE for held, found in pairs)
