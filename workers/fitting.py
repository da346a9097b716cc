"""Two-electron integrals in factorised form: (μν|λσ) = Σ_P B[P, μ, ν] B[P, λ, σ]."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pyscf import df, lib
from pyscf.ao2mo.outcore import balance_partition
from pyscf.gto import moleintor
from scipy import linalg

from ccladder.workers.basis import fitting_basis, function_count
from ccladder.workers.calculations import Basis
from ccladder.workers.workspace import Array, Shelf

#: Up to this many basis functions, exact integrals cost no more than fitted ones.
EXACT_UP_TO = 44
BLOCK_BYTES = 2**26
UNPACKED_BYTES = 2**22  # stays in the processor's cache


class Factors:
    """B = L⁻¹ (P|μν), where L Lᵀ is the fitting metric.

    The integrals are kept packed over μ ≥ ν. In a large basis they stay raw, and L⁻¹ is applied only once an
    index has been transformed to the few occupied orbitals.
    """

    def __init__(self, mol: Any, basis: Basis, shelf: Shelf, generous: bool = False, exact: bool = False) -> None:
        self.size = mol.nao
        #: The fitting basis. None: the factors are exact.
        self.auxiliary = None
        if exact or function_count(basis, mol.elements) <= EXACT_UP_TO:
            vectors = _cholesky(mol.intor("int2e", aosym="s4"), 1e-10)
            self._blocks, self._inverse = [shelf.put(vectors)], None
            self.count = len(vectors)
            return
        self.auxiliary = fitting_basis(basis, generous)
        auxiliary = df.make_auxmol(mol, self.auxiliary)
        self.count = auxiliary.nao
        self._inverse = _inverse_factor(auxiliary.intor("int2c2e", hermi=1))
        found = three_centre(mol, auxiliary, "int3c2e", BLOCK_BYTES // (4 * mol.nao**2), aosym="s2ij")
        blocks: Iterable[Array] = (block.T for _, block in found)
        if self.size < 6 * mol.nelectron and 4 * self.count * self.size**2 < BLOCK_BYTES:
            blocks, self._inverse = [self._whitened(np.concatenate(list(blocks)))], None
        self._blocks = [shelf.put(block) for block in blocks]

    def _unpacked(self) -> Iterator[tuple[slice, Array]]:
        start, step = 0, max(UNPACKED_BYTES // (8 * self.size**2), 1)
        buffer = np.empty((step, self.size, self.size))
        for block in self._blocks:
            packed = block.get()
            for piece in np.split(packed, range(step, len(packed), step)):
                yield slice(start, start + len(piece)), lib.unpack_tril(piece, out=buffer)
                start += len(piece)

    def _whitened(self, raw: Array) -> Array:
        if self._inverse is None:
            return raw
        flat = raw.reshape(self.count, -1)
        return linalg.blas.dtrmm(1.0, self._inverse.T, flat.T, side=1, overwrite_b=True).T.reshape(raw.shape)

    def half(self, orbitals: Array) -> Array:
        """B[P, i, μ]"""
        raw = np.empty((self.count, orbitals.shape[1], self.size))
        for rows, square in self._unpacked():
            np.matmul(orbitals.T, square, out=raw[rows])
        return self._whitened(raw)

    def full(self, orbitals: Array) -> Array:
        """B[P, p, q]"""
        raw = np.empty((self.count, orbitals.shape[1], orbitals.shape[1]))
        for rows, square in self._unpacked():
            np.matmul(orbitals.T @ square, orbitals, out=raw[rows])
        return self._whitened(raw)

    def coulomb(self, charges: Array) -> Array:
        """Σ_P charges[P] B[P, μ, ν]"""
        weights = charges if self._inverse is None else charges @ self._inverse
        packed, start = 0.0, 0
        for block in self._blocks:
            integrals = block.get()
            packed = packed + weights[start : start + len(integrals)] @ integrals
            start += len(integrals)
        return lib.unpack_tril(packed)


def three_centre(mol: Any, auxiliary: Any, kind: str, most: int, **layout: Any) -> Iterator[tuple[slice, Array]]:
    """libcint's integrals of that kind for about `most` fitting functions at a time, and which those are."""
    joined, starts = mol + auxiliary, auxiliary.ao_loc
    name, basis = joined._add_suffix(kind), (joined._atm, joined._bas, joined._env)
    options = moleintor.make_cintopt(*basis, name)
    for first, last, _ in balance_partition(starts, max(most, 16)):
        shells = (0, mol.nbas, 0, mol.nbas, mol.nbas + first, mol.nbas + last)
        yield slice(starts[first], starts[last]), moleintor.getints(name, *basis, shells, cintopt=options, **layout)


def _cholesky(matrix: Array, tolerance: float) -> Array:
    """Rows V with Vᵀ V equal to a positive semidefinite matrix, to within `tolerance`."""
    factor, pivots, rank, _ = linalg.lapack.dpstrf(matrix, tol=tolerance, overwrite_a=True)
    return np.ascontiguousarray(np.triu(factor[:rank])[:, np.argsort(pivots)])


def _inverse_factor(metric: Array) -> Array:
    """L⁻¹. The ridge keeps a nearly dependent fitting set positive definite."""
    lower = linalg.cholesky(metric + 1e-11 * np.diag(np.diag(metric)), lower=True)
    return np.ascontiguousarray(linalg.lapack.dtrtri(lower, lower=True)[0])
