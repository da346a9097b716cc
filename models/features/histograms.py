"""Smooth histograms of distances and bond angles, by element. None depends on the order of the atoms."""

from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from ccladder.models.features.graph import Graph, Values, numbered
from ccladder.models.records import Floats

# Evenly spaced in log r, so that bond lengths are resolved finely and far contacts coarsely.
_LOG_DISTANCES = np.linspace(np.log(0.95), np.log(4.5), 20)
_ANGLES = np.linspace(55, 180, 10)  # degrees


def smear(values: Floats, centres: Floats) -> Floats:
    """Gaussians as wide as the centres are apart, along a new last axis."""
    return np.exp(-0.5 * ((values[..., None] - centres) / (centres[1] - centres[0])) ** 2)


def by_pair(graph: Graph, bins: Floats) -> Values:
    """Sum `bins`, shaped (atom, atom, bin), over the atom pairs of each two families of elements."""
    values: Values = {}
    members = np.array(list(graph.families.values()))
    counts = members @ (members @ bins.reshape(len(bins), -1)).reshape(-1, *bins.shape[1:])
    for (i, first), (j, second) in combinations_with_replacement(enumerate(graph.families), 2):
        values |= numbered(f"{first}-{second}", counts[i, j] / 2 if i == j else counts[i, j])
    return values


@lru_cache(2)  # one candidate's
def _shells(graph: Graph) -> Floats:
    """Each pair's share of each distance bin. Far pairs are many and say little, so they fade."""
    distances = np.maximum(graph.distances, 0.1)
    return smear(np.log(distances), _LOG_DISTANCES) * np.exp(-2 * _LOG_DISTANCES)


def radial(graph: Graph) -> Values:
    return by_pair(graph, _shells(graph))


def radial_about(graph: Graph, weights: Floats) -> Values:
    """The distances to each family of elements, as seen from atoms with these weights."""
    seen = np.tensordot(weights, _shells(graph), 1)
    values: Values = {}
    for name, members in graph.families.items():
        values |= numbered(name, members @ seen)
    return values


def angular(graph: Graph, weights: Floats | None = None) -> Values:
    """Bond angles, by the element at the apex, whose weight they carry."""
    apex, left, right = np.nonzero(np.triu(graph.bonded[:, :, None] & graph.bonded[:, None, :], 1))
    a, b, c = graph.distances[apex, left], graph.distances[apex, right], graph.distances[left, right]
    cosines = np.clip((a**2 + b**2 - c**2) / np.maximum(2 * a * b, 1e-6), -1, 1)
    bins = smear(np.degrees(np.arccos(cosines)), _ANGLES)
    values: Values = {}
    for name, members in graph.families.items():
        values |= numbered(name, (members if weights is None else members * weights)[apex] @ bins)
    return values
