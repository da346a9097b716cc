"""Which labels to hold out. The members of a series are near twins, so they always fall on one side."""

import numpy as np

from ccladder.models.records import Indices

_HELD_OUT = 0.2


def held_out(series: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """About a fifth of two or more labels, and the rest. A single series has to be divided."""
    groups = _shuffled(series, rng)
    sizes = np.cumsum([len(group) for group in groups[:-1]])
    cut = sizes[np.abs(sizes - round(_HELD_OUT * len(series))).argmin()]
    order = np.concatenate(groups)
    return order[:cut], order[cut:]


def folds(series: Indices, count: int, rng: np.random.Generator) -> list[tuple[Indices, Indices]]:
    """At most `count` pairs of held-out and other labels, in which each label is held out once."""
    groups = _shuffled(series, rng)
    parts = [np.sort(np.concatenate(groups[start::count])) for start in range(min(count, len(groups)))]
    return [(part, np.setdiff1d(np.arange(len(series)), part)) for part in parts]


def members_of(series: Indices) -> list[Indices]:
    order = np.argsort(series, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(series[order])) + 1)


def _shuffled(series: Indices, rng: np.random.Generator) -> list[Indices]:
    groups = members_of(series if np.ptp(series) else np.arange(len(series)))
    return [groups[place] for place in rng.permutation(len(groups))]
