"""The bond graph of one state, from its geometry or else from SMILES."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from rdkit import Chem

from ccladder.chem.elements import METALS, NUMBER
from ccladder.chem.geometry import Geometry
from ccladder.models.records import Floats, Indices, Mask

#: Names and values within one block of features. A name that is absent stands for zero.
Values = dict[str, float]

# Like elements share their columns, which bounds the table's width. The composition tells them apart.
FAMILIES = {
    "H": "H", "C": "C", "N": "N", "O": "O", "F": "F",
    "B": "P", "Si": "P", "P": "P", "Ge": "P", "As": "P", "Sb": "P",
    "S": "S", "Se": "S", "Te": "S",
    "Cl": "X", "Br": "X", "I": "X",
    **dict.fromkeys(METALS, "M"),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Graph:
    """Hydrogens and metal–donor bonds included."""

    symbols: tuple[str, ...]
    bonded: Mask
    geometry: Geometry | None = None

    @classmethod
    def of_geometry(cls, geometry: Geometry) -> Self:
        return cls(geometry.symbols, geometry.bonds(), geometry)

    @classmethod
    def of_molecule(cls, molecule: Chem.Mol) -> Self:
        symbols = tuple(atom.GetSymbol() for atom in molecule.GetAtoms())
        return cls(symbols, Chem.GetAdjacencyMatrix(molecule).astype(bool))

    @cached_property
    def apart(self) -> Floats:
        """Shaped (depth, atom, atom): 1 where the shortest path between two atoms has 0, 1, 2 or 3 bonds."""
        within = [np.eye(len(self.symbols))]
        for _ in range(3):
            within.append(np.minimum(within[-1] @ self.bonded + within[-1], 1))
        return np.diff(within, axis=0, prepend=0)

    @cached_property
    def distances(self) -> Floats:
        """In Å."""
        if self.geometry is None:
            raise ValueError("a graph from SMILES has no distances")
        return self.geometry.distances()

    @cached_property
    def heavy(self) -> Indices:
        return np.flatnonzero([symbol != "H" for symbol in self.symbols])

    @cached_property
    def skeleton(self) -> Chem.Mol:
        """The heavy atoms, joined by single bonds."""
        molecule = Chem.RWMol()
        for atom in self.heavy:
            molecule.AddAtom(Chem.Atom(NUMBER[self.symbols[atom]]))
        for first, second in np.argwhere(np.triu(self.bonded[np.ix_(self.heavy, self.heavy)])).tolist():
            molecule.AddBond(first, second, Chem.BondType.SINGLE)
        return molecule

    @cached_property
    def metals(self) -> Indices:
        return np.flatnonzero([symbol in METALS for symbol in self.symbols])

    @cached_property
    def families(self) -> dict[str, Floats]:
        """For each family of elements that is present, 1 on its atoms and 0 elsewhere."""
        names = np.array([FAMILIES.get(symbol, "other") for symbol in self.symbols])
        return {str(name): (names == name).astype(float) for name in np.unique(names)}


def numbered(name: str, values: Floats) -> Values:
    return {f"{name}-{index}": value for index, value in enumerate(values.tolist())}


def difference(end: Values, start: Values) -> Values:
    return {name: end.get(name, 0.0) - start.get(name, 0.0) for name in end | start}
