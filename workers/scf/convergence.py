"""Converging PySCF's SCF objects, for DFT and UHF: restricted for closed shells, unrestricted for open ones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ccladder.chem.elements import has_metal
from ccladder.workers.failures import ChemistryError
from ccladder.workers.scf.d_shell import random_turn, stirred
from ccladder.workers.scf.guides import orthonormal_basis
from ccladder.workers.scf.steps import Point, canonical, descent
from ccladder.workers.workspace import Array

_UNCONVERGED = "the SCF did not converge to the intended state, by DIIS or by descent"
_MOST_STEPS, _ROUGH_CYCLES = 300, 20
_SOFTEST = 0.1  # Eh
_STIR = 0.6  # radians
_FRONTIER = 4  # orbitals on each side of the gap
_SAME_STATE = 0.5  # the least overlap of any occupied orbital with the guide's


def one_guide(guides: Sequence[Array]) -> Array | None:
    """A restricted guide, or the α and β orbitals of an unrestricted one as [spin, function, orbital]."""
    return np.array(guides) if len(guides) > 1 else next(iter(guides), None)


def _by_spin(mol: Any, guide: Array) -> list[Array]:
    return [
        spin[:, :count] for spin, count in zip(np.broadcast_to(guide, (2, *guide.shape[-2:])), mol.nelec, strict=True)
    ]


def solved(field: Any, guide: Array | None) -> Any:
    """In the guide's state, or else the ground state.

    A metal's d orbitals turn as this functional would have them. They need not fill in order, which DIIS assumes.
    """
    if guide is None:
        return ground_state(field)
    density = density_of(field.mol, guide)
    if has_metal(field.mol.elements):
        return descend(field, _natural_orbitals(field, density))
    return converge(field, density, guide)


def density_of(mol: Any, occupied: Array) -> Array:
    alpha, beta = (spin @ spin.T for spin in _by_spin(mol, occupied))
    return np.array([alpha, beta]) if mol.spin else alpha + beta


def converge(field: Any, density: Array | None, guide: Array | None = None) -> Any:
    """Run the recovery sequence: DIIS, DIIS with a level shift, a descent. `guide` is the state to keep."""
    for shift, cycles in ((0.0, 50), (0.3, 150)):
        trial = field.copy().set(level_shift=shift, max_cycle=cycles)
        if guide is not None and shift:
            _hold(trial, guide)
        trial.kernel(density)
        if trial.converged and resembles(trial, guide):
            return trial
        if has_metal(field.mol.elements):  # a shift only slows the turning of its d orbitals
            break
    found = descend(field, _natural_orbitals(field, trial.make_rdm1() if density is None else density))
    if not resembles(found, guide):
        raise ChemistryError(_UNCONVERGED)
    return found


def descend(field: Any, orbitals: Array) -> Any:
    """To the minimum below `orbitals` [spin, function, orbital], of which the first are occupied."""
    field, step, previous = field.copy(), descent(_SOFTEST), np.inf
    mol, core, occupations = field.mol, field.get_hcore(), _occupations(field.mol, orbitals)
    spins = slice(None) if mol.spin else 0
    for _ in range(_MOST_STEPS):
        density = field.make_rdm1(orbitals[spins], occupations[spins])
        potential = field.get_veff(mol, density)
        energy = float(field.energy_tot(density, core, potential))
        fock = orbitals.mT @ field.get_fock(core, vhf=potential, dm=density) @ orbitals
        gradient = fock * (occupations[..., None] - occupations[:, None])
        flat = np.linalg.norm(gradient) < np.sqrt(2) * (field.conv_tol_grad or np.sqrt(field.conv_tol))
        if flat and abs(energy - previous) < field.conv_tol:
            turn = canonical(fock, occupations)
            levels = np.einsum("spi,spi->si", turn, fock @ turn)
            field.mo_coeff, field.mo_energy, field.mo_occ = (orbitals @ turn)[spins], levels[spins], occupations[spins]
            return field.set(e_tot=energy, converged=True)
        orbitals, previous = step(Point(orbitals, occupations, energy, fock, gradient)), energy
    raise ChemistryError(_UNCONVERGED)


def _occupations(mol: Any, orbitals: Array) -> Array:
    filled = 1.0 * (np.arange(orbitals.shape[-1]) < np.array(mol.nelec)[:, None])
    return filled if mol.spin else 2 * filled[:1]


def _natural_orbitals(field: Any, density: Array) -> Array:
    overlap = field.get_ovlp()
    orthonormal = orthonormal_basis(overlap)
    turned = orthonormal.T @ overlap @ np.array(density, ndmin=3) @ overlap @ orthonormal
    return orthonormal @ np.linalg.eigh(-turned)[1]


def ground_state(field: Any) -> Any:
    """From the default guess to a minimum, and not to a saddle point."""
    return _metal_minimum(field) if has_metal(field.mol.elements) else _stable(converge(field, None))


def _metal_minimum(field: Any) -> Any:
    """DIIS finds the charges quickly, and then circles among the d configurations."""
    lowest: dict[str, Any] = {"e_tot": np.inf}

    def remember(cycle: dict[str, Any]) -> None:
        if cycle["e_tot"] < lowest["e_tot"]:
            lowest.update(e_tot=cycle["e_tot"], dm=cycle["dm"])

    field.copy().set(max_cycle=_ROUGH_CYCLES, conv_tol=2e-3, conv_tol_grad=0.05, callback=remember).kernel()
    orbitals = _natural_orbitals(field, lowest["dm"])
    turned = stirred(field.mol, orbitals, _occupations(field.mol, orbitals), _STIR)
    return _stable(descend(field, orbitals)) if turned is None else descend(field, turned)


def _stable(field: Any) -> Any:
    """Down every internal instability. A closed shell with a wide gap has none."""
    filled = field.mol.nelec[0]
    if set(field.mol.nelec) <= {0, field.mol.nao}:  # nothing can turn
        return field
    if not field.mol.spin and np.diff(field.mo_energy[filled - 1 : filled + 1]).min(initial=1) > 0.1:
        return field
    with suppress(ChemistryError):
        # PySCF's analysis misses an instability that would break an exact symmetry.
        nudged = _natural_orbitals(field, field.make_rdm1())
        nudged = nudged @ canonical(nudged.mT @ field.get_fock() @ nudged, _occupations(field.mol, nudged))
        frontier = nudged[..., max(field.mol.nelec[1] - _FRONTIER, 0) : filled + _FRONTIER]
        frontier[:] = frontier @ random_turn(np.random.default_rng(0), frontier.shape[-1], _STIR / 4)
        field = descend(field, nudged)
        for _ in range(5):
            orbitals, _, stable, _ = field.stability(return_status=True, nroots=1, tol=1e-4)
            if stable:
                break
            lower = descend(field, _natural_orbitals(field, field.make_rdm1(orbitals, field.mo_occ)))
            if lower.e_tot > field.e_tot - 1e-5:
                break
            field = lower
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
