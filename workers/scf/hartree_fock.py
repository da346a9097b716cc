"""Restricted and restricted open-shell Hartree-Fock, held in a chosen state."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf import scf

from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.scf.guides import orthonormal_basis
from ccladder.workers.scf.steps import Point, Step, canonical, descent, pulay
from ccladder.workers.workspace import Array, Checkpoint

_SOFTEST = 0.2  # Eh
_SAME_STATE = 0.8  # the least overlap of any occupied orbital with the guide's
RELAXED = 0.6  # the same for a guide that is only a guess, whose hole may localise


def occupations_of(mol: Any, count: int) -> Array:
    return np.less.outer(np.arange(count), mol.nelec).sum(1, dtype=float)


@dataclass(frozen=True)
class Determinant:
    mol: Any
    energy: float
    #: Doubly occupied, singly occupied and empty orbitals, each in order of energy.
    orbitals: Array
    #: The α and β Fock matrices over those orbitals.
    focks: tuple[Array, Array]
    #: B[P, i, μ] for the occupied ones.
    half: Array

    @property
    def occupied(self) -> Array:
        return self.orbitals[:, : self.mol.nelec[0]]

    @property
    def energies(self) -> Array:
        return np.diag(self.focks[0] + self.focks[1]) / 2


class HartreeFock:
    """The integrals of one geometry and basis, on which any charge and spin can be solved."""

    def __init__(self, mol: Any, factors: Factors) -> None:
        self.factors, self.overlap = factors, mol.intor_symmetric("int1e_ovlp")
        is_relativistic = getattr(mol, "relativistic", False)
        self._core = scf.hf.SCF(mol).sfx2c1e().get_hcore() if is_relativistic else scf.hf.get_hcore(mol)
        self._orthonormal = orthonormal_basis(self.overlap)

    def first_guess(self, mol: Any) -> Array:
        """The lowest orbitals in the field of the superposed atoms."""
        density = scf.hf.init_guess_by_minao(mol)
        values, vectors = np.linalg.eigh(density)
        orbitals = vectors[:, values > 1e-8] * np.sqrt(values[values > 1e-8] / 2)
        fock = self._build(orbitals, orbitals.shape[1])[0]
        return (self._orthonormal @ np.linalg.eigh(self._transform(fock))[1])[:, : mol.nelec[0]]

    def solve(
        self,
        mol: Any,
        guide: Array | None,
        tolerance: float = 1e-4,
        checkpoint: Checkpoint | None = None,
        hold: bool = True,
    ) -> Determinant:
        """The solution that `guide` leads to. With no guide, the lowest orbitals are filled.

        `tolerance` bounds the norm of the orbital gradient. `hold`: the guide is itself a solution, so one that
        does not resemble it is another state, and is refused.
        """
        checkpoint = checkpoint or Checkpoint()
        start = self.first_guess(mol) if guide is None else guide
        held = None if guide is None else self._completed(guide)
        recovery = [  # how to step, from where, and how many times
            (pulay(mol, held, shift=0.0), checkpoint.load().get("occupied", start), 25),
            (descent(_SOFTEST), start, 200),  # quick and sure, but it slides off a state that is a saddle point
            (pulay(mol, held, shift=0.0), start, 70),
            (pulay(mol, held, shift=0.4), start, 150 if hold else 70),
        ]
        other = None
        for steps, begin, most in recovery:
            if found := self._iterate(mol, self._completed(begin), steps, most, tolerance, checkpoint):
                if guide is None or self.resemblance(mol, found.occupied, guide) > (_SAME_STATE if hold else RELAXED):
                    return found
                other = other or (None if hold else found)
        if other:
            return other
        raise ChemistryError("the SCF did not converge to the intended state, by DIIS, descent or a level shift")

    def descend(self, mol: Any, start: Array) -> Determinant | None:
        """Loosely, to whichever minimum lies below these occupied orbitals."""
        return self._iterate(mol, self._completed(start), descent(_SOFTEST), 150, 1e-3, Checkpoint())

    def resemblance(self, mol: Any, first: Array, second: Array) -> float:
        """The least cosine between two states' occupied spaces, of either spin."""
        overlap = first.T @ self.overlap @ second
        return min(np.linalg.svd(overlap[:n, :n], compute_uv=False).min(initial=1) for n in mol.nelec)

    def _transform(self, operator: Array) -> Array:
        return self._orthonormal.T @ operator @ self._orthonormal

    def _completed(self, occupied: Array) -> Array:
        """A full orthonormal set in the orthonormal basis, whose leading columns span `occupied` in order."""
        return np.linalg.qr(self._orthonormal.T @ self.overlap @ occupied, mode="complete")[0]

    def _build(self, occupied: Array, paired: int) -> tuple[Array, Array, Array]:
        """The α and β Fock matrices, and B[P, i, μ]."""
        half = self.factors.half(occupied)
        charges = np.einsum("Pim,mi->Pi", half, occupied)
        field = self._core + self.factors.coulomb(charges.sum(1) + charges[:, :paired].sum(1))
        every, unpaired = (part.reshape(-1, len(occupied)) for part in (half, half[:, paired:]))
        alpha = field - every.T @ every
        return alpha, alpha + unpaired.T @ unpaired, half

    def _iterate(
        self, mol: Any, vectors: Array, step: Step, iterations: int, tolerance: float, checkpoint: Checkpoint
    ) -> Determinant | None:
        filled, paired = mol.nelec
        occupations = occupations_of(mol, len(vectors))
        for _ in range(iterations):
            orbitals = self._orthonormal @ vectors
            checkpoint.keep(occupied=orbitals[:, :filled])
            *focks, half = self._build(orbitals[:, :filled], paired)
            alpha = orbitals.T @ focks[0] @ orbitals
            beta = orbitals.T @ focks[1] @ orbitals if mol.spin else alpha
            # Roothaan's effective Fock matrix: each off-diagonal block is the gradient for that rotation.
            effective = (alpha + beta) / 2
            effective[:paired, paired:filled] = beta[:paired, paired:filled]
            effective[paired:filled, filled:] = alpha[paired:filled, filled:]
            effective = np.triu(effective) + np.triu(effective, 1).T
            gradient = effective * (occupations[:, None] - occupations)
            core = np.einsum("mi,mi->i", orbitals[:, :filled], self._core @ orbitals[:, :filled])
            twice = (core + np.diag(alpha)[:filled]).sum() + (core + np.diag(beta)[:filled])[:paired].sum()
            if np.linalg.norm(gradient) < tolerance * np.sqrt(2):
                turn = canonical(effective, occupations)
                return Determinant(
                    mol,
                    float(twice / 2 + mol.energy_nuc()),
                    orbitals @ turn,
                    (turn.T @ alpha @ turn, turn.T @ beta @ turn),
                    turn[:filled, :filled].T @ half,
                )
            del half
            vectors = step(Point(vectors, occupations, float(twice / 2), effective, gradient))
        return None
