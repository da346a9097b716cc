"""Density-fitted Coulomb and exchange matrices for DFT, and their nuclear gradient, as large matrix products."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf import df, lib
from scipy import linalg

from ccladder.workers.dft.quadrature import by_atom, single
from ccladder.workers.fitting import UNPACKED_BYTES, three_centre
from ccladder.workers.workspace import Array

_DERIVATIVE_BYTES = 2**24
_SETTLED = 2e-3  # the largest change in the density matrix


def _roots(density: Array) -> tuple[Array, Array]:
    """Rows P and N, as few as will do, with Pᵀ P − Nᵀ N equal to a symmetric matrix."""
    values, vectors = np.linalg.eigh(density)
    rows, least = (vectors * np.sqrt(np.abs(values))).T, 1e-12 * np.abs(values).max()
    return rows[values > least], rows[values < -least]


class FittedField(df.DF):
    """PySCF's factors B[P, μ, ν], in memory or on disk. Exchange costs in proportion to the density's rank."""

    _last: Array | float = np.inf

    def _pieces(self) -> Iterator[Array]:
        """B, packed over μ ≥ ν, a few P at a time."""
        step = max(UNPACKED_BYTES // (8 * self.mol.nao**2), 4)
        for block in self.loop(8 * step):
            yield from np.split(block, range(step, len(block), step))

    def get_jk(
        self,
        dm: Array,
        hermi: int = 1,
        with_j: bool = True,
        with_k: bool = True,
        direct_scf_tol: float = 1e-13,
        omega: float | None = None,
    ) -> tuple[Array | None, Array | None]:
        if omega or hermi != 1 or not with_k:
            return super().get_jk(dm, hermi, with_j, with_k, direct_scf_tol, omega or None)
        size = self.mol.nao
        densities = np.reshape(np.asarray(dm), (-1, size, size))
        packed = lib.pack_tril(densities * (2 - np.eye(size)))
        roots = [rows for density in densities for rows in _roots(density)]
        # Single precision will do for a change of density, which only steers a solver, and far from convergence.
        rough = any(map(len, roots[1::2]))
        if not rough:
            rough, self._last = _SETTLED < np.abs(densities.sum(0) - self._last).max() < np.inf, densities.sum(0)
        narrowed = single if rough else np.asarray
        stacked, ends = narrowed(np.concatenate(roots)), np.cumsum([len(rows) for rows in roots])
        coulomb, squares = np.zeros(packed.shape), np.zeros((len(roots), size, size))
        for piece in self._pieces():
            for total, density in zip(coulomb, packed, strict=True):
                total += (piece @ density) @ piece
            halves = stacked @ narrowed(lib.unpack_tril(piece)).reshape(-1, size).T
            for total, half in zip(squares, np.split(halves.reshape(-1, size), len(piece) * ends[:-1]), strict=True):
                total += half.T @ half if len(half) else 0
        exchange = squares[::2] - squares[1::2]
        return lib.unpack_tril(coulomb).reshape(np.shape(dm)), exchange.reshape(np.shape(dm))

    def nuclear_gradient(self, densities: Array, exact_share: float) -> Array:
        """Of the Coulomb energy and that share of exchange. `densities`: the total, or α and β."""
        mol, auxiliary, total = self.mol, self.auxmol, densities.sum(0)
        share, count = exact_share * len(densities) / 2, auxiliary.nao
        occupied = [_roots(density)[0] for density in densities] if share else []
        packed = lib.pack_tril(total * (2 - np.eye(mol.nao)))
        ends = np.cumsum([1, *(len(rows) * (len(rows) + 1) // 2 for rows in occupied)])
        fitted, start = np.empty((count, ends[-1])), 0  # of the density, and of each product of occupied orbitals
        for piece in self._pieces():
            square = lib.unpack_tril(piece) if occupied else None
            products = (lib.pack_tril(rows @ square @ rows.T) for rows in occupied if len(rows))
            fitted[start : start + len(piece)] = np.column_stack([piece @ packed, *products])
            start += len(piece)
        lower = linalg.cholesky(auxiliary.intor("int2c2e", hermi=1), lower=True, overwrite_a=True)
        fitted = linalg.blas.dtrsm(1.0, lower, fitted.T, side=1, lower=True, overwrite_b=True).T
        charges, *pairs, _ = np.split(fitted, ends, axis=1)
        spins = [(rows, pair) for rows, pair in zip(occupied, pairs, strict=True) if len(rows)]

        metric = charges @ charges.T
        for rows, pair in spins:
            diagonal = pair[:, np.cumsum(np.arange(len(rows)) + 1) - 1]
            metric -= share * (2 * (pair @ pair.T) - diagonal @ diagonal.T)
        by_fitting = np.vecdot(auxiliary.intor("int2c2e_ip1"), metric)
        by_function = np.zeros((3, mol.nao))
        for some, derivatives in _derivatives(mol, auxiliary):
            weights = charges[some, :, None] * total
            for orbitals, pair in spins:
                weights -= orbitals.T @ lib.unpack_tril(share * pair[some]) @ orbitals
            forces = 2 * np.einsum("xPnm,Pnm->xPm", derivatives, weights)
            by_function -= forces.sum(1)
            by_fitting[:, some] += forces.sum(2)  # moving all three centres changes nothing
        return by_atom(mol, by_function) + by_atom(auxiliary, by_fitting)


def _derivatives(mol: Any, auxiliary: Any) -> Iterator[tuple[slice, Array]]:
    """(∇μ ν|P) as [axis, P, ν, μ], for a few P at a time."""
    for rows, found in three_centre(mol, auxiliary, "int3c2e_ip1", _DERIVATIVE_BYTES // (24 * mol.nao**2), comp=3):
        yield rows, found.transpose(0, 3, 2, 1)
