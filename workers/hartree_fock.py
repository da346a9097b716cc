"""Restricted and restricted open-shell Hartree-Fock, held in a chosen state."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf import scf

from ccladder.workers.diis import pulay_weights
from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.workspace import Array, Checkpoint

#: The recovery sequence before a second-order solver is tried: level shift in Eh, iterations.
_ATTEMPTS = ((0.0, 50), (0.4, 150))
_DEPTH = 10
_SAME_STATE = 0.8  # the least overlap of any occupied orbital with the guide's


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
        self._core = scf.hf.get_hcore(mol)
        values, vectors = np.linalg.eigh(self.overlap)
        self._orthonormal = (vectors / np.sqrt(np.abs(values)))[:, values > 1e-7]

    def first_guess(self, mol: Any) -> Array:
        """The lowest orbitals in the field of the superposed atoms."""
        density = scf.hf.init_guess_by_minao(mol)
        values, vectors = np.linalg.eigh(density)
        orbitals = vectors[:, values > 1e-8] * np.sqrt(values[values > 1e-8] / 2)
        fock = self._build(orbitals, orbitals.shape[1])[0]
        return (self._orthonormal @ np.linalg.eigh(self._transform(fock))[1])[:, : mol.nelec[0]]

    def solve(
        self, mol: Any, guide: Array | None, tolerance: float = 1e-4, checkpoint: Checkpoint | None = None
    ) -> Determinant:
        """The solution whose occupied orbitals resemble `guide`. With no guide, the lowest orbitals are filled.

        `tolerance` bounds the norm of the orbital gradient.
        """
        checkpoint = checkpoint or Checkpoint()
        start = self.first_guess(mol) if guide is None else guide
        held = None if guide is None else self._completed(guide)
        for attempt in (*_ATTEMPTS, None):
            begin = checkpoint.load().get("occupied", start) if attempt == _ATTEMPTS[0] else start
            if attempt is None:
                begin = _second_order(mol, self._orthonormal @ self._completed(start))
            found = self._iterate(mol, begin, held, *(attempt or _ATTEMPTS[-1]), tolerance, checkpoint)
            if found and (guide is None or self.resemblance(mol, found.occupied, guide) > _SAME_STATE):
                return found
        raise ChemistryError("the SCF did not converge to the intended state, even with a second-order solver")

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
        self,
        mol: Any,
        start: Array,
        held: Array | None,
        shift: float,
        iterations: int,
        tolerance: float,
        checkpoint: Checkpoint,
    ) -> Determinant | None:
        filled, paired = mol.nelec
        vectors = self._completed(start)
        occupations = (np.arange(len(vectors)) < filled) + 1.0 * (np.arange(len(vectors)) < paired)
        history: list[tuple[Array, Array]] = []
        for _ in range(iterations):
            orbitals = self._orthonormal @ vectors
            checkpoint.keep(occupied=orbitals[:, :filled])
            *focks, half = self._build(orbitals[:, :filled], paired)
            alpha, beta = (orbitals.T @ fock @ orbitals for fock in focks)
            # Roothaan's effective Fock matrix: each off-diagonal block is the gradient for that rotation.
            effective = (alpha + beta) / 2
            effective[:paired, paired:filled] = beta[:paired, paired:filled]
            effective[paired:filled, filled:] = alpha[paired:filled, filled:]
            effective = np.triu(effective) + np.triu(effective, 1).T
            gradient = effective * (occupations[:, None] - occupations)
            if np.linalg.norm(gradient) < tolerance * np.sqrt(2):
                core = np.einsum("mi,mi->i", orbitals[:, :filled], self._core @ orbitals[:, :filled])
                energy = (core + np.diag(alpha)[:filled]).sum() + (core + np.diag(beta)[:filled])[:paired].sum()
                turn = _canonical(effective, paired, filled)
                return Determinant(
                    mol,
                    float(energy / 2 + mol.energy_nuc()),
                    orbitals @ turn,
                    (turn.T @ alpha @ turn, turn.T @ beta @ turn),
                    turn[:filled, :filled].T @ half,
                )
            del half
            effective -= np.diag(shift * occupations / 2)
            history = [
                *history[1 - _DEPTH :],
                (vectors @ effective @ vectors.T, vectors @ gradient @ vectors.T),
            ]
            errors = np.array([error.ravel() for _, error in history])
            weights = pulay_weights(errors @ errors.T, 1e-12)
            vectors = np.linalg.eigh(sum(w * fock for w, (fock, _) in zip(weights, history, strict=True)))[1]
            if held is not None:
                vectors = _by_overlap(vectors, held, paired, filled)
        return None


def _by_overlap(vectors: Array, held: Array, paired: int, filled: int) -> Array:
    """Occupy the orbitals most like the initial ones (Barca, Gilbert and Gill, 2018), β within α."""
    weights = (held[:, :filled].T @ vectors) ** 2
    order = np.argsort(-weights.sum(0), kind="stable")
    order[:filled] = order[:filled][np.argsort(-weights[:paired, order[:filled]].sum(0), kind="stable")]
    return vectors[:, order]


def _canonical(fock: Array, paired: int, filled: int) -> Array:
    turn = np.zeros_like(fock)
    for block in (slice(paired), slice(paired, filled), slice(filled, None)):
        turn[block, block] = np.linalg.eigh(fock[block, block])[1]
    return turn


def _second_order(mol: Any, orbitals: Array) -> Array:
    """Occupied orbitals from PySCF's augmented-Hessian solver, which is slow but always goes downhill."""
    index = np.arange(orbitals.shape[1])
    occupations = (index < mol.nelec[0]) + 1.0 * (index < mol.nelec[1])
    solver = scf.RHF(mol).density_fit().newton()
    solver.kernel(orbitals, occupations)
    return solver.mo_coeff[:, np.argsort(-solver.mo_occ, kind="stable")[: mol.nelec[0]]]
