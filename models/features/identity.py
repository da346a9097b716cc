"""What a chemist reads off the formula: composition, charge and spin, and a metal's first shell."""

from collections import Counter

import numpy as np

from ccladder.chem.elements import NUMBER
from ccladder.chem.geometry import covalent_radius
from ccladder.models.features.graph import Graph, Values, numbered
from ccladder.models.records import Subject


def composition(graph: Graph) -> Values:
    return {symbol: float(count) for symbol, count in Counter(graph.symbols).items()}


def charge_and_spin(subject: Subject) -> Values:
    values: Values = {}
    for name, state in (("start", subject.states[0]), ("end", subject.states[-1])):
        values[f"{name}-charge"] = state.charge or 0
        values[f"{name}-multiplicity"] = state.multiplicity or 0
    return values


def metal_ion(subject: Subject, graph: Graph) -> Values:
    """The ion as a category and as numbers, so that both Fe(II) and Co(III) are near other d6 ions."""
    if not len(graph.metals):
        return {}
    symbol = graph.symbols[graph.metals[0]]
    spins = "-".join(str(state.multiplicity) for state in subject.states)
    values = {symbol: 1.0, f"spins-{spins}": 1.0, "number": float(NUMBER[symbol])}
    if subject.oxidation_state is not None:
        electrons = NUMBER[symbol] - subject.oxidation_state
        values |= {"oxidation-state": subject.oxidation_state, "electrons": electrons}
        values |= {f"electrons-{electrons}": 1.0, f"{symbol}{subject.oxidation_state:+}": 1.0}
    return values


def donors(graph: Graph) -> Values:
    """Counts of the donor atoms, by element and by element with its number of bonds."""
    if not len(graph.metals):
        return {}
    atoms = np.flatnonzero(graph.bonded[graph.metals[0]])
    kinds = [graph.symbols[atom] for atom in atoms]
    kinds += [f"{graph.symbols[atom]}-{graph.bonded[atom].sum()}" for atom in atoms]
    return {kind: float(count) for kind, count in Counter(kinds).items()}


def first_shell(graph: Graph) -> Values:
    """The lengths of the metal's bonds, and how they compare with the donors' sizes."""
    if not len(graph.metals) or not graph.bonded[graph.metals[0]].any():
        return {}
    atoms = np.flatnonzero(graph.bonded[graph.metals[0]])
    lengths = graph.distances[graph.metals[0], atoms]
    gaps = lengths - [covalent_radius(graph.symbols[atom]) for atom in atoms]
    ranks = np.linspace(0, 1, 6)
    return (
        numbered("length", np.quantile(lengths, ranks))
        | numbered("gap", np.quantile(gaps, ranks))
        | {"length-mean": lengths.mean(), "length-sd": lengths.std(), "gap-mean": gaps.mean(), "gap-sd": gaps.std()}
    )
