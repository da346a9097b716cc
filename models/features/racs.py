"""Revised autocorrelations (RACs) and their Coulomb-decay form (CD-RACs), as molSimplify defines them.

A name reads `start-scope-property-depth`, with `D` in front for a difference. Starts are every atom (f),
the metal (mc) or the donor atoms (lc). Scopes are the whole graph, or the axial or the equatorial ligands.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ccladder.chem.elements import NUMBER
from ccladder.chem.geometry import covalent_radius
from ccladder.models.features.graph import Graph, Values
from ccladder.models.records import Floats, Indices

_PROPERTIES = ("Z", "I", "T", "chi", "S")
_TRANS = np.cos(np.radians(135))

# Pauling's scale, and Allen's for the noble gases that it lacks. The f block is all near the default.
_ELECTRONEGATIVITY = {
    "H": 2.20, "He": 4.16, "Li": 0.98, "Be": 1.57, "B": 2.04, "C": 2.55, "N": 3.04, "O": 3.44, "F": 3.98,
    "Ne": 4.79, "Na": 0.93, "Mg": 1.31, "Al": 1.61, "Si": 1.90, "P": 2.19, "S": 2.58, "Cl": 3.16, "Ar": 3.24,
    "K": 0.82, "Ca": 1.00, "Sc": 1.36, "Ti": 1.54, "V": 1.63, "Cr": 1.66, "Mn": 1.55, "Fe": 1.83, "Co": 1.88,
    "Ni": 1.91, "Cu": 1.90, "Zn": 1.65, "Ga": 1.81, "Ge": 2.01, "As": 2.18, "Se": 2.55, "Br": 2.96,
    "Kr": 3.00, "Rb": 0.82, "Sr": 0.95, "Y": 1.22, "Zr": 1.33, "Nb": 1.60, "Mo": 2.16, "Tc": 1.90, "Ru": 2.20,
    "Rh": 2.28, "Pd": 2.20, "Ag": 1.93, "Cd": 1.69, "In": 1.78, "Sn": 1.96, "Sb": 2.05, "Te": 2.10, "I": 2.66,
    "Xe": 2.60, "Cs": 0.79, "Ba": 0.89, "Hf": 1.30, "Ta": 1.50, "W": 2.36, "Re": 1.90, "Os": 2.20, "Ir": 2.20,
    "Pt": 2.28, "Au": 2.54, "Hg": 2.00, "Tl": 1.62, "Pb": 2.33, "Bi": 2.02, "Po": 2.00, "At": 2.20,
}  # fmt: skip
_DEFAULT_ELECTRONEGATIVITY = 1.2


def whole_racs(graph: Graph, *, decay: bool, divide: bool) -> Values:
    """The f-all products, which any molecule has. `decay` needs a geometry; `divide` is by the atom count."""
    return _named("f-all", _correlate(graph, slice(None), decay, divide)[0])


def complex_racs(graph: Graph, *, decay: bool, divide: bool) -> Values:
    """The metal- and ligand-centred sets, about the first metal. Empty without one."""
    if not len(graph.metals):
        return {}
    products, differences = _correlate(graph, graph.metals[:1], decay, divide)
    values = _named("mc-all", products) | _named("Dmc-all", differences)
    for scope, ligands in _ligands(graph).items():
        whole, centred = [], []
        for atoms in ligands:
            ligand = _isolated(graph, atoms)
            donors = np.flatnonzero(graph.bonded[graph.metals[0], atoms])
            whole.append(_correlate(ligand, slice(None), decay, divide)[0])
            centred.append(_correlate(ligand, donors, decay, divide) / len(donors))
        if ligands:
            products, differences = np.mean(centred, axis=0)
            values |= _named(f"f-{scope}", np.mean(whole, axis=0))
            values |= _named(f"lc-{scope}", products) | _named(f"Dlc-{scope}", differences)
    return values


def _correlate(graph: Graph, starts: Indices | slice, decay: bool, divide: bool) -> Floats:
    """Products and differences, shaped (2, property, depth)."""
    properties = _properties(graph)
    weights = graph.apart[:, starts].copy()
    if decay:
        weights[1:] /= np.maximum(graph.distances[starts], 0.1)
    own, reached = properties[starts], weights @ properties
    products = np.einsum("ip,dip->pd", own, reached)
    if decay:
        products[:, 0] = 0.5 * (own**2.4).sum(axis=0)  # the Coulomb matrix's diagonal
    differences = own.T @ weights.sum(axis=2).T - reached.sum(axis=1).T
    return np.array([products, differences]) / (len(properties) if divide else 1)


def _properties(graph: Graph) -> Floats:
    return np.array(
        [
            (NUMBER[s], 1, count, _ELECTRONEGATIVITY.get(s, _DEFAULT_ELECTRONEGATIVITY), covalent_radius(s))
            for s, count in zip(graph.symbols, graph.bonded.sum(axis=1).tolist(), strict=True)
        ]
    )


def _named(prefix: str, values: Floats) -> Values:
    return {
        f"{prefix}-{name}-{depth}": value
        for name, row in zip(_PROPERTIES, values.tolist(), strict=True)
        for depth, value in enumerate(row)
    }


def _isolated(graph: Graph, atoms: Indices) -> Graph:
    symbols = tuple(graph.symbols[atom] for atom in atoms)
    geometry = graph.geometry and graph.geometry.of(symbols, graph.geometry.positions[atoms])
    return Graph(symbols, graph.bonded[np.ix_(atoms, atoms)], geometry)


def _ligands(graph: Graph) -> dict[str, list[Indices]]:
    """The atoms of each axial and each equatorial ligand.

    The axis is the trans pair least like the other donors, so a lone ligand or a trans pair among spectators
    is axial. Where two pairs tie, as for a cis pair, the axis is the one left over.
    """
    metal = graph.metals[0]
    without_metal = graph.bonded.copy()
    without_metal[metal], without_metal[:, metal] = False, False
    _, fragment = connected_components(without_metal, directed=False)
    donors = np.flatnonzero(graph.bonded[metal])
    numbers = np.array([NUMBER[symbol] for symbol in graph.symbols])
    # The donor's element decides first, then the size of its ligand.
    kind = {d: 1000 * numbers[d] + numbers[fragment == fragment[d]].sum() for d in donors.tolist()}
    pairs = _trans_pairs(graph, metal, donors)
    kinds = [sorted(kind[donor] for donor in pair) for pair in pairs]
    axis = min(zip(kinds, pairs, strict=True), key=lambda k: (kinds.count(k[0]), k[0]), default=((), ()))[1]
    members = {"ax": set(axis), "eq": set(donors.tolist()) - set(axis)}
    return {
        scope: [np.flatnonzero(fragment == label) for label in sorted({fragment[donor] for donor in among})]
        for scope, among in members.items()
    }


def _trans_pairs(graph: Graph, metal: int, donors: Indices) -> list[tuple[int, ...]]:
    if graph.geometry is None:
        return []
    positions = graph.geometry.positions
    arms = (positions[donors] - positions[metal]) / np.maximum(graph.distances[metal, donors], 0.1)[:, None]
    return [tuple(donors[pair].tolist()) for pair in np.argwhere(np.triu(arms @ arms.T < _TRANS))]
