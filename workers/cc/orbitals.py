"""The active orbitals of a restricted determinant, made semicanonical for each spin."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pyscf.data.elements import chemcore

from ccladder.workers.cc.algebra import per_spin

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
            fock,
            unit[:, :electrons] @ occupied,
            unit[:, electrons:] @ virtual,
            occupied_energies,
            virtual_energies,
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

    @classmethod
    def of(cls, scf: Any) -> Self:
        """Freeze the chemical core of a converged RHF or ROHF. Only the rest is made semicanonical."""
        frozen = min(chemcore(scf.mol), scf.mol.nelec[1])
        order = np.lexsort((scf.mo_energy, -scf.mo_occ))
        coefficients = scf.mo_coeff[:, order[frozen:]]
        electrons = [count - frozen for count in scf.mol.nelec]
        if scf.mol.spin == 0:
            focks = [np.diag(scf.mo_energy[order[frozen:]])] * 2
        else:
            fock = scf.get_fock()
            focks = [coefficients.T @ part @ coefficients for part in (fock.focka, fock.fockb)]
        return cls(coefficients, per_spin(scf.mol.spin == 0, lambda s: Spin.of(focks[s], electrons[s])))

    @property
    def closed(self) -> bool:
        return self.spins[0] is self.spins[1]

    @property
    def holes(self) -> int:
        """How many of the orbitals hold an electron."""
        return self.spins[0].electrons

    def natural(self, density: Matrix, threshold: float) -> "ActiveSpace":
        """Keep the empty orbitals whose natural occupation in `density` exceeds `threshold`."""
        occupations, vectors = np.linalg.eigh(density[self.holes :, self.holes :])
        unit = np.eye(len(density))
        kept = np.hstack([unit[:, : self.holes], unit[:, self.holes :] @ vectors[:, occupations > threshold]])
        spins = per_spin(
            self.closed, lambda s: Spin.of(kept.T @ self.spins[s].fock @ kept, self.spins[s].electrons)
        )
        return ActiveSpace(self.coefficients @ kept, spins)
