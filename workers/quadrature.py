"""The exchange-correlation integrals of a GGA or its hybrid, in blocks that fit the processor's cache.

PySCF evaluates the basis on the whole grid again in every SCF iteration. This keeps it, and gives the same numbers.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf.dft import numint

from ccladder.workers.workspace import Array

_BLOCK = 12 * numint.BLKSIZE
#: Where PySCF puts ∂/∂x of the value and of each first derivative, then ∂/∂y and ∂/∂z.
_DERIVATIVES = ((1, 4, 5, 6), (2, 5, 7, 8), (3, 6, 8, 9))


class Quadrature(numint.NumInt):
    """For one geometry and one grid."""

    def __init__(self, room: float) -> None:
        """`room`: bytes in which the basis may be kept."""
        self._room = room
        self._kept: dict[int, Array] = {}

    def block_loop(self, *arguments: Any, **options: Any) -> Any:
        return super().block_loop(*arguments, **options | {"blksize": 4 * _BLOCK})

    def _blocks(self, mol: Any, grids: Any, order: int) -> Iterator[tuple[slice, Array]]:
        """The basis and its derivatives, as [derivative, function, point]."""
        for start in range(0, len(grids.weights), _BLOCK):
            points = slice(start, start + _BLOCK)
            values = self._kept.get(start) if order == 1 else None
            if values is None:
                values = self.eval_ao(mol, grids.coords[points], deriv=order).transpose(0, 2, 1)
                if order == 1 and (len(self._kept) + 1) * values.nbytes < self._room:
                    self._kept[start] = values
            yield points, values

    def _potential(self, mol: Any, grids: Any, code: str, densities: Array) -> tuple[Array, float, Array]:
        """Electron counts, the energy, and its derivatives in ρ and ∇ρ times the weights, as [spin, 4, point]."""
        rho = np.empty((len(densities), 4, len(grids.weights)))
        for points, values in self._blocks(mol, grids, 1):
            rho[:, :, points] = np.einsum("kmg,smg->skg", values, densities @ values[0])
        rho[:, 1:] *= 2
        matters = rho[:, 0].sum(0) * np.abs(grids.weights) > 1e-13
        compact = np.ascontiguousarray(rho[:, :, matters])
        energy, slopes = self.eval_xc_eff(code, compact if len(rho) == 2 else compact[0], deriv=1, xctype="GGA")[:2]
        weighted = np.zeros_like(rho)
        weighted[:, :, matters] = slopes * grids.weights[matters]
        return rho[:, 0] @ grids.weights, float((compact[:, 0].sum(0) * energy) @ grids.weights[matters]), weighted

    def _matrices(self, mol: Any, grids: Any, code: str, densities: Array) -> tuple[Array, float, Array]:
        counts, energy, weighted = self._potential(mol, grids, code, densities)
        weighted[:, 0] /= 2
        half = np.zeros(densities.shape)
        for points, values in self._blocks(mol, grids, 1):
            half += np.einsum("kmg,skg->smg", values, weighted[:, :, points]) @ values[0].T
        return counts, energy, half + half.mT

    def nr_rks(self, mol: Any, grids: Any, code: str, density: Array, **_: Any) -> tuple[float, float, Array]:
        counts, energy, matrices = self._matrices(mol, grids, code, np.asarray(density)[None])
        return counts[0], energy, matrices[0]

    def nr_uks(self, mol: Any, grids: Any, code: str, densities: Array, **_: Any) -> tuple[Array, float, Array]:
        return self._matrices(mol, grids, code, np.asarray(densities))

    def nuclear_gradient(self, field: Any) -> Array:
        """The exchange-correlation part, on a grid that stays put."""
        mol, grids = field.mol, field.grids
        densities = np.asarray(field.make_rdm1()).reshape(-1, mol.nao, mol.nao)
        weighted, by_function = self._potential(mol, grids, field.xc, densities)[2], np.zeros((3, mol.nao))
        for points, values in self._blocks(mol, grids, 2):
            slopes = weighted[:, :, points]
            partners = np.einsum("smg,skg->kmg", densities @ values[0], slopes)
            partners[0] += (densities @ np.einsum("kmg,skg->smg", values[1:4], slopes[:, 1:])).sum(0)
            for axis, derivatives in enumerate(_DERIVATIVES):
                by_function[axis] += sum(np.vecdot(values[d], p) for d, p in zip(derivatives, partners, strict=True))
        return -2 * np.add.reduceat(by_function, mol.aoslice_by_atom()[:, 2], axis=1).T


class _ExchangeOnly(numint.NumInt):
    """Leaves the grid out of PySCF's gradient, but not the exact exchange."""

    def _xc_type(self, code: str) -> str:
        return "HF"


def nuclear_gradient(field: Any) -> Array:
    if not isinstance(field._numint, Quadrature):
        return field.nuc_grad_method().kernel()
    rest = field.copy().set(_numint=_ExchangeOnly()).nuc_grad_method().kernel()
    return rest + field._numint.nuclear_gradient(field)
