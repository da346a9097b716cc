"""The active orbitals of a determinant, made semicanonical for each spin."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pyscf.data.elements import chemcore

from ccladder.workers.cc.algebra import per_spin
from ccladder.workers.failures import ChemistryError
from ccladder.workers.scf.hartree_fock import Determinant
from ccladder.workers.workspace import Checkpoint

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Spin:
    """One spin's orbitals, as columns over the common active orbitals."""

    fock: Matrix
    occupied: Matrix
    virtual: Matrix
    occupied_energies: Matrix
    virtual_energies: Matrix

    @classmethod
    def of(cls, fock: Matrix, electrons: int) -> Self:
        unit = np.eye(len(fock))
        occupied_energies, occupied = np.linalg.eigh(fock[:electrons, :electrons])
        virtual_energies, virtual = np.linalg.eigh(fock[electrons:, electrons:])
        return cls(
            fock, unit[:, :electrons] @ occupied, unit[:, electrons:] @ virtual, occupied_energies, virtual_energies
        )

    @property
    def electrons(self) -> int:
        return self.occupied.shape[1]

    @property
    def gaps(self) -> Matrix:
        """ε_i − ε_a"""
        return self.occupied_energies[:, None] - self.virtual_energies

    @property
    def coupling(self) -> Matrix:
        """f_ia, which is not zero for an open shell."""
        return self.occupied.T @ self.fock @ self.virtual


@dataclass(frozen=True)
class ActiveSpace:
    """Both spins share one set of orbitals, so that the two-electron integrals are transformed once."""

    coefficients: Matrix  # doubly occupied, singly occupied, virtual
    spins: tuple[Spin, Spin]
    #: How many of the orbitals it takes to span the occupied ones of both spins.
    holes: int

    @classmethod
    def of(cls, determinant: Determinant) -> Self:
        """Freeze the chemical core. Only the rest is made semicanonical."""
        mol, frozen = determinant.mol, frozen_count(determinant.mol)
        focks = [fock[frozen:, frozen:] for fock in determinant.focks]
        spins = per_spin(mol.spin == 0, lambda s: Spin.of(focks[s], mol.nelec[s] - frozen))
        if any(spin.gaps.max(initial=-1) > 0 for spin in spins):  # perturbation theory would divide by about zero
            raise ChemistryError("Hartree-Fock leaves an orbital empty below a filled one, so it is an excited state")
        return cls(determinant.orbitals[:, frozen:], spins, spins[0].electrons)

    @classmethod
    def of_unrestricted(cls, field: Any) -> Self:
        """From PySCF's UHF. Each spin freezes its own core, so the common orbitals span the whole basis."""
        mol, frozen, common = field.mol, frozen_count(field.mol), field.mo_coeff[0]
        orders = [np.argsort(-occupations, kind="stable") for occupations in field.mo_occ]
        own = [common.T @ field.get_ovlp() @ c[:, order] for c, order in zip(field.mo_coeff, orders, strict=True)]
        occupied = np.hstack([own[s][:, frozen : mol.nelec[s]] for s in (0, 1)])
        turn, focks, spins = np.linalg.qr(occupied, mode="complete")[0], field.get_fock(), []
        for s in (0, 1):
            fock, active = turn.T @ common.T @ focks[s] @ common @ turn, turn.T @ own[s][:, frozen:]
            spin = Spin.of(active.T @ fock @ active, mol.nelec[s] - frozen)
            spins.append(replace(spin, fock=fock, occupied=active @ spin.occupied, virtual=active @ spin.virtual))
        return cls(common @ turn, (spins[0], spins[1]), min(occupied.shape))

    @property
    def closed(self) -> bool:
        return self.spins[0] is self.spins[1]

    def truncated(self, density: Matrix) -> "ActiveSpace":
        """Drop the half of the empty orbitals whose natural occupations in `density` are least.

        The number dropped is the same for a molecule, its cation and its other spin states.
        """
        occupations, vectors = np.linalg.eigh(density[self.holes :, self.holes :])
        filled = (self.holes + self.spins[1].electrons + 1) // 2
        dropped = min((len(density) - filled) // 2, len(occupations))
        while 0 < dropped < len(occupations) and np.isclose(
            occupations[dropped - 1], occupations[dropped], 1e-3, 1e-12
        ):
            dropped -= 1  # degenerate orbitals stay together
        unit = np.eye(len(density))
        kept = np.hstack([unit[:, : self.holes], unit[:, self.holes :] @ vectors[:, dropped:]])
        spins = per_spin(self.closed, lambda s: Spin.of(kept.T @ self.spins[s].fock @ kept, self.spins[s].electrons))
        return ActiveSpace(self.coefficients @ kept, spins, self.holes)

    def remembered(self, checkpoint: Checkpoint) -> "ActiveSpace":
        """The orbitals of an earlier attempt, if there was one: its amplitudes make sense in no others."""
        spins = per_spin(self.closed, lambda s: Spin(**(checkpoint / s).once(lambda: vars(self.spins[s]))))
        common = (checkpoint / "common").once(lambda: {"coefficients": self.coefficients})
        return ActiveSpace(common["coefficients"], spins, self.holes)


def frozen_count(mol: Any) -> int:
    return 0 if getattr(mol, "all_electron", False) else min(chemcore(mol), mol.nelec[1])
