"""The exchange-correlation integrals of a GGA or its hybrid, in blocks that fit the processor's cache.

PySCF evaluates the whole basis on the whole grid in every SCF iteration. This keeps the functions that reach each
block, in single precision. Once the density changes little only the change is integrated, so the rounding becomes a
constant, of about 1e-7 of the exchange-correlation energy, and the SCF converges as far as in double precision.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf.dft import numint
from pyscf.gto.eval_gto import make_screen_index
from scipy.spatial import KDTree

from ccladder.workers.workspace import Array

_BLOCK = 12 * numint.BLKSIZE
_CUTOFF = 1e-6  # a function that is smaller throughout a block is left out of it
_NEGLIGIBLE = 1e-11  # electrons at one point
_SMALL_CHANGE = 0.01  # in the density matrix
#: Where PySCF puts ∂/∂x of the value and of each first derivative, then ∂/∂y and ∂/∂z.
_DERIVATIVES = ((1, 4, 5, 6), (2, 5, 7, 8), (3, 6, 8, 9))


def single(values: Array) -> Array:
    """In single precision, less the smallest numbers, whose products would be subnormal and so very slow."""
    rounded = values.astype(np.float32, order="C")
    rounded += 2.0**-20
    rounded -= 2.0**-20
    return rounded


def by_atom(mol: Any, by_function: Array) -> Array:
    """From [axis, function] to [atom, axis]."""
    return np.add.reduceat(by_function, mol.aoslice_by_atom()[:, 2], axis=1).T


class Quadrature(numint.NumInt):
    """For one geometry and one grid."""

    def __init__(self, grids: Any, room: float) -> None:
        """Builds `grids`, with near points together. `room`: bytes in which the basis may be kept."""
        grids.build(sort_grids=False)
        used = np.flatnonzero(np.abs(grids.weights) > 1e-14)
        used = used[KDTree(grids.coords[used], leafsize=_BLOCK // 8).indices]
        grids.coords, grids.weights = grids.coords[used], grids.weights[used]
        self._mol, self._coords, self._weights, self._room = grids.mol, grids.coords, grids.weights, room
        self._kept: dict[int, tuple[Array, Array]] = {}
        #: The last density matrices, ρ, slopes and potential matrices.
        self._last: tuple[Any, ...] = (np.inf,)

    def block_loop(self, *arguments: Any, **options: Any) -> Any:
        return super().block_loop(*arguments, **options | {"blksize": 4 * _BLOCK})

    def _evaluated(self, points: slice, order: int) -> tuple[Array, Array]:
        part, coords = self._mol.copy(deep=False), np.asfortranarray(self._coords[points])
        reaching = make_screen_index(part, coords, cutoff=_CUTOFF).any(0)
        reaching[0] = True  # PySCF needs one
        functions = np.flatnonzero(np.repeat(reaching, np.diff(part.ao_loc)))
        part._bas = part._bas[reaching]
        return functions, single(self.eval_ao(part, coords, deriv=order).transpose(0, 2, 1))

    def _blocks(self, order: int = 1) -> Iterator[tuple[slice, Array, Array]]:
        """Points, the functions that reach them, and their values as [derivative, function, point]."""
        for start in range(0, len(self._weights), _BLOCK):
            points = slice(start, start + _BLOCK)
            functions, values = (
                self._kept[start] if order == 1 and start in self._kept else self._evaluated(points, order)
            )
            if order == 1 and start not in self._kept and values.nbytes < self._room:
                self._kept[start], self._room = (functions, values), self._room - values.nbytes
            yield points, functions, values

    def _rho(self, densities: Array) -> Array:
        """ρ and ∇ρ, as [spin, 4, point]."""
        rho, densities = np.empty((len(densities), 4, len(self._weights))), densities.astype(np.float32)
        for points, functions, values in self._blocks():
            partners = densities.take(functions, 1).take(functions, 2) @ values[0]
            rho[:, :, points] = np.einsum("kmg,smg->skg", values, partners)
        rho[:, 1:] *= 2
        return rho

    def _matrices(self, slopes: Array) -> Array:
        """From the weighted derivatives of the energy in ρ and ∇ρ."""
        half, scale = np.zeros((len(slopes), self._mol.nao**2)), np.abs(slopes).max() + 1e-300
        slopes = single(slopes * (np.array([0.5, 1, 1, 1]) / scale)[:, None])
        for points, functions, values in self._blocks():
            where = (functions[:, None] * self._mol.nao + functions).ravel()
            for total, spin in zip(half, slopes[:, :, points], strict=True):
                total[where] += (np.einsum("kmg,kg->mg", values, spin) @ values[0].T).ravel()
        half = half.reshape(len(slopes), self._mol.nao, -1)
        return scale * (half + half.mT)

    def _functional(self, code: str, rho: Array, order: int) -> tuple[float, Array]:
        """The energy, and its derivatives of that order in ρ and ∇ρ, as [..., point]."""
        matters = rho[:, 0].sum(0) * np.abs(self._weights) > _NEGLIGIBLE
        compact = rho.compress(matters, axis=2)
        found = self.eval_xc_eff(code, compact if len(rho) == 2 else compact[0], deriv=order, xctype="GGA")
        derivatives = np.zeros((*found[order].shape[:-1], len(matters)))
        derivatives[..., matters] = found[order]
        return float((compact[:, 0].sum(0) * found[0]) @ self._weights[matters]), derivatives

    def _potential(self, code: str, densities: Array) -> tuple[Array, float, Array]:
        near = np.abs(densities - self._last[0]).max() < _SMALL_CHANGE
        old_densities, old_rho, old_slopes, old_matrices = self._last if near else (0, 0, 0, 0)
        rho = old_rho + self._rho(densities - old_densities)
        energy, derivatives = self._functional(code, rho, 1)
        slopes = derivatives.reshape(rho.shape) * self._weights
        matrices = old_matrices + self._matrices(slopes - old_slopes)
        self._last = (densities.copy(), rho, slopes, matrices.copy())
        return rho[:, 0] @ self._weights, energy, matrices

    def nr_rks(self, mol: Any, grids: Any, code: str, density: Array, **_: Any) -> tuple[float, float, Array]:
        counts, energy, matrices = self._potential(code, np.asarray(density)[None])
        return counts[0], energy, matrices[0]

    def nr_uks(self, mol: Any, grids: Any, code: str, densities: Array, **_: Any) -> tuple[Array, float, Array]:
        return self._potential(code, np.asarray(densities))

    def cache_xc_kernel(
        self, mol: Any, grids: Any, code: str, orbitals: Array, occupations: Array, spin: int = 0, **_: Any
    ) -> tuple[Array, None, Array]:
        """For stability analysis and the second-order solver."""
        orbitals = np.reshape(orbitals, (-1, *np.shape(orbitals)[-2:]))
        rho = self._rho(orbitals * np.reshape(occupations, (len(orbitals), 1, -1)) @ orbitals.mT)
        rho = np.repeat(rho / 2, 2, axis=0) if spin + 1 > len(rho) else rho
        return rho, None, self._functional(code, rho, 2)[1]

    def _response(self, changes: Array, kernel: Array) -> Array:
        """`changes`: [spin, ..., μ, ν]"""
        spins, changes = len(changes), (changes + changes.mT) / 2
        kernel, found = kernel.reshape(4 * spins, 4 * spins, -1), np.empty(changes.shape)
        for index in np.ndindex(changes.shape[1:-2]):
            rho = self._rho(changes[:, *index]).reshape(4 * spins, -1) * self._weights
            found[:, *index] = self._matrices(np.einsum("ag,abg->bg", rho, kernel).reshape(spins, 4, -1))
        return found

    def nr_rks_fxc(self, *arguments: Any, **_: Any) -> Array:
        return self._response(np.asarray(arguments[4])[None], arguments[9])[0]

    def nr_uks_fxc(self, *arguments: Any, **_: Any) -> Array:
        return self._response(np.asarray(arguments[4]), arguments[9])

    def nuclear_gradient(self, code: str, densities: Array) -> Array:
        """The exchange-correlation part, on a grid that stays put."""
        if not np.array_equal(densities, self._last[0]):
            self._potential(code, densities)
        weighted, by_function = single(self._last[2]), np.zeros((3, self._mol.nao))
        densities = densities.astype(np.float32)
        for points, functions, values in self._blocks(2):
            slopes, near = weighted[:, :, points], densities.take(functions, 1).take(functions, 2)
            partners = np.einsum("smg,skg->kmg", near @ values[0], slopes)
            for density, spin in zip(near, slopes, strict=True):
                partners[0] += density @ np.einsum("kmg,kg->mg", values[1:4], spin[1:])
            for axis, derivatives in enumerate(_DERIVATIVES):
                terms = (np.vecdot(values[d], p) for d, p in zip(derivatives, partners, strict=True))
                by_function[axis, functions] += sum(terms)
        return -2 * by_atom(self._mol, by_function)
