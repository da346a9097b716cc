"""Connective steric factors: the size of the substituents on the aryl rings that a metal's donors carry.

The idea and the names are from Yang et al. (2024). The definitions are ccladder's own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rdkit import Chem
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ccladder.chem.dative import metals_of
from ccladder.chem.geometry import covalent_radius

_NAMES = [f"{measure}_C{position}" for position in range(2, 7) for measure in ("length", "width", "depth")]
Triple = tuple[float, int, int]


def steric_factors(molecule: Any) -> dict[str, float]:
    """The mean over the arms, or zeros where there is none."""
    arms = []
    for ring in _arms(molecule):
        sizes = _substituents(molecule, ring)
        # C6 is the larger ortho position, and the meta ones break a tie.
        arms.append(np.ravel(max(sizes, sizes[::-1], key=lambda way: (way[4], way[3]))))
    means = np.mean(arms, axis=0) if arms else np.zeros(len(_NAMES))
    return dict(zip(_NAMES, means.tolist(), strict=True))


def _arms(molecule: Any) -> Iterator[list[int]]:
    """Six-membered aromatic rings, in order from the ipso atom. One that is tied into the backbone is no arm."""
    metals = {metal.GetIdx() for metal in metals_of(molecule)}
    for donor, *ring in molecule.GetSubstructMatches(Chem.MolFromSmarts("*-!@c1aaaaa1")):
        if any(atom.GetIdx() in metals for atom in molecule.GetAtomWithIdx(donor).GetNeighbors()):
            yield ring


def _substituents(molecule: Any, ring: list[int]) -> list[Triple]:
    """At each position but the ipso one."""
    atoms = list(molecule.GetAtoms())
    symbols = np.array([atom.GetSymbol() for atom in atoms])
    saturated = (symbols == "C") & (np.array([atom.GetTotalDegree() for atom in atoms]) == 4)
    radii = np.array([covalent_radius(symbol) for symbol in symbols.tolist()])
    bonds = Chem.GetAdjacencyMatrix(molecule) * (radii[:, None] + radii)
    bonds[:, ring] = bonds[:, symbols == "H"] = 0  # no walk leads back into the ring
    graph, sizes = csr_array(bonds), []
    for steps, lengths in zip(*(dijkstra(graph, indices=ring[1:], unweighted=u) for u in (True, False)), strict=True):
        reached = np.isfinite(steps) & (steps > 0)
        width = np.bincount(steps[reached].astype(int)).max(initial=0)
        sizes.append((round(float(lengths[reached].max(initial=0)), 6), int(width), int(saturated[reached].sum())))
    return sizes
