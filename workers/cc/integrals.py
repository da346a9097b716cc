"""Exact two-electron integrals over the active orbitals, in the two forms that coupled cluster reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pyscf import ao2mo, lib
from torch import Tensor

from ccladder.workers.cc.algebra import inner, rotate_last
from ccladder.workers.cc.orbitals import ActiveSpace

_PANEL_ROWS = 384


def _triangle(size: int) -> int:
    return size * (size + 1) // 2


def _packing(size: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Flat indices of the pairs p ≥ q and of their transposes; each pair's packed place, and its sign."""
    p, q = torch.tril_indices(size, size)
    place = torch.empty(size, size, dtype=torch.long)
    place[p, q] = place[q, p] = torch.arange(len(p))
    steps = torch.arange(size)
    return p * size + q, q * size + p, place.flatten(), torch.sign(steps[:, None] - steps).flatten()


@contextmanager
def _packed_rows(scf: Any, space: ActiveSpace) -> Iterator[Any]:
    """(pq|rs) as a matrix over p ≥ q and r ≥ s: in memory if the SCF's integrals are, otherwise on disk."""
    if scf._eri is not None:
        yield ao2mo.incore.full(scf._eri, space.coefficients)
    else:
        with lib.H5TmpFile() as file:
            ao2mo.outcore.full(scf.mol, space.coefficients, file, max_memory=min(scf.max_memory / 4, 2000))
            yield file["eri_mo"]


class Integrals:
    """`holes[k, r, p, q]` is (kr|pq) for k that holds an electron. `ladder` applies all the others.

    The ladder matrices (pr|qs) ± (ps|qr) are symmetric in the pairs p ≥ q and r ≥ s. Each is stored as panels
    of its lower triangle with the diagonal halved, which is one eighth of the full array.
    """

    def __init__(self, scf: Any, space: ActiveSpace, dtype: torch.dtype) -> None:
        size, holes = space.coefficients.shape[1], space.holes
        self.holes = torch.empty(holes, size, size, size, dtype=dtype)
        self._lower, self._upper, self._place, self._sign = _packing(size)
        self._panels: tuple[list[Tensor], list[Tensor]] = ([], [])
        pending: list[Tensor] = []
        with _packed_rows(scf, space) as rows:
            for p in range(size):
                packed = torch.from_numpy(lib.unpack_tril(rows[_triangle(p) : _triangle(p + 1)])).to(dtype)
                self.holes[: p + 1, p] = packed[:holes]
                if p < holes:
                    self.holes[p, : p + 1] = packed
                pending.append(packed[:, : p + 1, : p + 1].transpose(0, 1).reshape(p + 1, -1))  # [q, rs]
                if sum(map(len, pending)) >= _PANEL_ROWS or p == size - 1:
                    self._add_panel(pending)
                    pending = []

    def _add_panel(self, slabs: list[Tensor]) -> None:
        end = _triangle(len(slabs[-1]))
        start = end - sum(map(len, slabs))
        plus, minus = (slabs[0].new_zeros(end - start, end) for _ in range(2))
        for slab in slabs:
            lower, upper, _, _ = _packing(len(slab))
            direct, swapped = slab.index_select(1, lower), slab.index_select(1, upper)
            rows = slice(len(lower) - len(slab) - start, len(lower) - start)
            plus[rows, : len(lower)], minus[rows, : len(lower)] = direct + swapped, direct - swapped
        for panels, panel in zip(self._panels, (plus, minus), strict=True):
            panel.tril_(start).diagonal(start).mul_(0.5)
            panels.append(panel)

    def ladder(self, tau: Tensor, one_spin: bool, antisymmetric: bool) -> Tensor:
        """Σ_rs (pr|qs) τ[r, s, i, j].

        `one_spin`: τ is unchanged by swapping both r with s and i with j.
        `antisymmetric`: it also changes sign when only r and s are swapped.
        """
        flat = tau.flatten(2).flatten(0, 1)
        lower, upper = flat.index_select(0, self._lower), flat.index_select(0, self._upper)
        sign = self._sign.to(tau.dtype)
        pairs, _, place, pair_sign = _packing(tau.shape[2])

        def apply(panels: list[Tensor], part: Tensor, signs: Tensor | int) -> Tensor:
            part = part.T[pairs] if one_spin else part.T.contiguous()
            result = torch.zeros_like(part)
            for panel in panels:
                end = panel.shape[1]
                start = end - len(panel)
                result[:, start:end] += inner(part[:, :end], panel)
                result[:, :end] += inner(part[:, start:end], panel.T)
            result = result[place] * signs if one_spin else result
            return result.T.contiguous().index_select(0, self._place)

        result = apply(self._panels[1], (lower - upper) / 2, pair_sign[:, None]) * sign[:, None]
        if not antisymmetric:
            weight = 0.25 * (1 + sign[self._lower, None])  # the pairs r = s are met once, not twice
            result += apply(self._panels[0], (lower + upper) * weight, 1)
        return result.reshape(tau.shape)

    def block(self, first: Tensor, second: Tensor, third: Tensor, fourth: Tensor) -> Tensor:
        """(kr|pq) in four sets of orbitals, the first of them occupied."""
        tensor = rotate_last(rotate_last(rotate_last(self.holes, fourth), third), second)
        return rotate_last(tensor, first[: len(self.holes)])
