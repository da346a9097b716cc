"""Atoms in space, and the bonds that their distances imply."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccladder.chem.elements import METALS, NUMBER, SYMBOLS

BOHR = 0.529177210544  # Å, CODATA 2022
_BROKEN = 1.3  # times the summed covalent radii

# Covalent radii in Å, as tabulated by molSimplify. Other elements take RDKit's.
_RADII = {
    "H": 0.37, "He": 0.46, "C": 0.77, "N": 0.75, "O": 0.73, "F": 0.71, "P": 1.06, "S": 1.02, "Cl": 0.99,
    "Cr": 1.27, "Mn": 1.39, "Fe": 1.25, "Co": 1.26, "Br": 1.14,
}  # fmt: skip


def covalent_radius(symbol: str) -> float:
    if symbol in _RADII:
        return _RADII[symbol]
    from rdkit import Chem

    return Chem.GetPeriodicTable().GetRcovalent(symbol)


@dataclass(frozen=True)
class Geometry:
    """Element symbols and positions in Å."""

    symbols: tuple[str, ...]
    coordinates: tuple[tuple[float, float, float], ...]

    @classmethod
    def of(cls, symbols: ArrayLike, positions: ArrayLike) -> Self:
        """Round to 1e-6 Å, so that a geometry that was written out and read back keeps its identity."""
        rounded = np.round(np.asarray(positions, dtype=float).reshape(-1, 3), 6) + 0.0
        return cls(tuple(np.asarray(symbols).tolist()), tuple(map(tuple, rounded.tolist())))

    @property
    def positions(self) -> NDArray[np.float64]:
        return np.array(self.coordinates, dtype=float)

    @property
    def numbers(self) -> NDArray[np.int64]:
        return np.array([NUMBER[symbol] for symbol in self.symbols])

    def distances(self) -> NDArray[np.float64]:
        positions = self.positions
        return np.linalg.norm(positions[:, None] - positions[None], axis=-1)

    def stretches(self) -> NDArray[np.float64]:
        """Each distance over the two atoms' summed covalent radii."""
        radii = np.array([covalent_radius(symbol) for symbol in self.symbols])
        return self.distances() / (radii[:, None] + radii[None])

    def bonds(self) -> NDArray[np.bool_]:
        """The adjacency matrix. Atoms are bonded within a multiple of their summed covalent radii.

        The multiples are molSimplify's: 1.15, but 1.37 from a metal to a donor and 1.6 to helium.
        Hydrogen, and a carbon behind a nearer donor, keep 1.15: they come close to a metal without binding.
        """
        distances, stretch = self.distances(), self.stretches()
        bonded = stretch < 1.15
        symbols = np.array(self.symbols)
        reach = np.select([symbols == "He", symbols == "H"], [1.6, 1.15], 1.37)
        metals = np.isin(symbols, list(METALS))
        for metal in np.flatnonzero(metals):
            behind = (bonded & ~metals & (distances[metal][None] < distances[metal][:, None])).any(axis=1)
            donors = bonded[metal] | ((stretch[metal] < reach) & ~(behind & (symbols == "C")))
            bonded[metal], bonded[:, metal] = donors, donors
        np.fill_diagonal(bonded, False)
        return bonded


def same_bonds(first: Geometry, second: Geometry) -> bool:
    """Whether two geometries have one bond graph, whatever the order of their atoms.

    A bond that has only lengthened, as a one-electron C–C bond does to 2.0 Å, is still that bond.
    """
    if first.symbols == second.symbols:
        if np.abs(first.positions - second.positions).max() < 0.01:  # too little to break one
            return True
        longer = np.maximum(first.stretches(), second.stretches())
        if (longer[first.bonds() != second.bonds()] < _BROKEN).all():
            return True
    return _graph_colours(first) == _graph_colours(second)


def _graph_colours(geometry: Geometry) -> list[int]:
    """Weisfeiler-Lehman colours: each atom's element, refined by its neighbours' colours."""
    neighbours = [np.flatnonzero(row) for row in geometry.bonds()]
    colours = [SYMBOLS.index(symbol) for symbol in geometry.symbols]
    for _ in range(4):
        colours = [
            hash((own, *sorted(colours[j] for j in near))) for own, near in zip(colours, neighbours, strict=True)
        ]
    return sorted(colours)
