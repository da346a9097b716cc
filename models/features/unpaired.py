"""The shape of the singly occupied orbitals in GFN2-xTB: where they lie, how widely, and whether they bond."""

from typing import Any

import numpy as np

from ccladder.chem.geometry import Geometry
from ccladder.chem.xtb import orbital_labels
from ccladder.models.features.graph import Graph, Values
from ccladder.models.records import Floats

_WINDOW = 0.018  # Eh; in a closed shell, orbitals this near the highest may lose the electron instead


def spread_over(graph: Graph, share: Floats) -> Values:
    """How widely something is spread, given each atom's share of it. A group is an atom with its hydrogens."""
    hydrogens = graph.families.get("H", np.zeros(len(share)))
    grouped = share * (1 - hydrogens) + graph.bonded @ (share * hydrogens)
    return {
        "concentration": np.log((share**2).sum() + 1e-3),
        "group-concentration": np.log((grouped**2).sum() + 1e-3),
        "largest": share.max(),
        "largest-group": grouped.max(),
        "extent": share @ graph.distances @ share,
        "self-repulsion": share @ (1 / np.sqrt(1 + graph.distances**2)) @ share,
    }


def unpaired(graph: Graph, geometry: Geometry, result: Any) -> tuple[Values, Floats]:
    """Features, and each atom's Löwdin share of those orbitals. A closed shell's highest stand in for them."""
    atoms, momenta = orbital_labels(geometry.symbols)
    orbitals, occupations = result.get("orbital-coefficients"), result.get("orbital-occupations")
    weights = 1 - np.abs(1 - occupations)
    if weights.sum() < 0.5:
        levels = np.where(occupations > 1, result.get("orbital-energies"), -1e3)
        weights = np.exp((levels - levels.max()) / _WINDOW)
    weights /= weights.sum()

    # The orbitals are orthonormal, so CCᵀ is the inverse of the overlap S. In Löwdin's basis they are √S C.
    sizes, axes = np.linalg.eigh(orbitals @ orbitals.T)
    populations, overlap = ((axes / np.sqrt(sizes)) @ (axes.T @ orbitals)) ** 2, (axes / sizes) @ axes.T
    density, owners = populations @ weights, np.eye(len(graph.symbols))[atoms]
    share = density @ owners
    bonding = owners.T @ (((orbitals * weights) @ orbitals.T) * overlap) @ owners
    np.fill_diagonal(bonding, 0)

    values = {f"on-{name}": float(members @ share) for name, members in graph.families.items()}
    values |= spread_over(graph, share) | {
        "runner-up": np.sort(np.append(share, 0))[-2],
        "s-character": density[(momenta == 0) & (geometry.numbers[atoms] > 1)].sum(),
        "d-character": density[momenta == 2].sum(),
        "bonding": np.maximum(bonding, 0)[graph.bonded].sum(),
        "antibonding": np.minimum(bonding, 0)[graph.bonded].sum(),
        "through-space": bonding[~graph.bonded].sum(),
        "neighbours": share @ graph.bonded.sum(axis=1),
        "charge": share @ result.get("charges"),
    }
    if len(graph.metals):
        electrons = (populations @ occupations) * (atoms == graph.metals[0])
        values |= {f"metal-{name}": electrons[momenta == momentum].sum() for momentum, name in enumerate("spd")}
    return values, share
