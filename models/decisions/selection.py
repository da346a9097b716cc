"""Which calculations remove the most expected loss from the whole pool per core-second.

A label removes its own row's loss, and some of the loss of every row that is correlated with it. How much is
known before its value is, so each pick can allow for those before it and for the calculations in flight. That is
what makes a batch diverse.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from ccladder.models.records import Floats, Indices, Mask

_SHORTLIST = 1500  # rows weighed at once
_TRUST = 0.4  # the share of the promised gain on other rows that is counted


@dataclass(frozen=True)
class Options:
    """Tables with a row per candidate and a column per level, the reference first."""

    free: Mask
    pending: Mask
    seconds: Floats
    #: Where the rows are part of a wider pool: which were drawn from it at random, and how many each stands for.
    sampled: Mask
    stands_for: Floats


def best_first(
    covariance: Callable[[Indices, Indices], torch.Tensor],
    loss: Floats,
    options: Options,
    count: int,
    rng: np.random.Generator,
) -> Iterator[tuple[int, int]]:
    """Up to `count` pairs of a row and a level. `loss` is each row's, and is taken to shrink with its deviation.

    `covariance(rows, levels)` gives the posterior covariance of those values in single precision, and is overwritten.
    """
    if not count or not options.free.any():
        return
    rows, stands_for = _shortlist(loss, options, max(_SHORTLIST, 2 * count), rng)
    wanted = options.free[rows] | options.pending[rows]
    wanted[:, 0] = True
    # The rows at the reference level come first: they are what is to be predicted.
    levels, places = np.nonzero(wanted.T)
    items, size = rows[places], len(rows)
    matrix = covariance(items, levels)
    left = matrix.diagonal()
    floor = 1e-6 * float(left.max())
    price = torch.tensor(loss[rows], dtype=torch.float32) / left[:size].clamp_min(floor).sqrt()
    others = price * torch.tensor(_TRUST * stands_for * options.stands_for[rows] / 2, dtype=torch.float32)
    seconds, free = torch.tensor(options.seconds[items, levels]), torch.tensor(options.free[items, levels])
    own, every = torch.tensor(places), torch.arange(len(items))

    def observe(item: int) -> None:
        column = matrix[item] / left[item].clamp_min(floor).sqrt()
        matrix.addr_(column, column, alpha=-1)
        free[item] = False
        if levels[item] == 0:
            others[item] = 0
            free[own == item] = False

    for item in np.flatnonzero(options.pending[items, levels]).tolist():
        observe(item)
    for _ in range(count):
        if not free.any():
            return
        variances = left.clamp_min(floor)
        deviations = variances[:size].sqrt()
        squares, weights = matrix[:, :size].square(), others / deviations
        at_home = squares[every, own] / variances
        gain = squares @ weights / variances - at_home * weights[own]
        gain += price[own] * (deviations[own] - (variances[own] - at_home).clamp_min(0).sqrt())
        item = int(torch.where(free, gain / seconds, -torch.inf).argmax())
        yield int(items[item]), int(levels[item])
        observe(item)


def _shortlist(loss: Floats, options: Options, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """A sample that favours large losses and low costs, and how many rows like it each member stands for."""
    pending = options.pending.sum(axis=1) > 0
    rows = np.flatnonzero(options.free.any(axis=1) | pending)
    if len(rows) <= size:
        return rows, np.ones(len(rows))
    appeal = (loss[rows] + 1e-3 * loss[rows].mean() + 1e-12) / np.sqrt(options.seconds[rows, 0])
    # Priority sampling, whose weights make sums over the sample unbiased.
    priority = appeal / (1 - rng.random(len(rows)))
    threshold = np.partition(priority, -size - 1)[-size - 1]
    flying = rng.permutation(np.flatnonzero(pending[rows]))[:size]
    chosen = np.union1d(np.flatnonzero(priority > threshold), flying)
    return rows[chosen], np.where(pending[rows[chosen]], 1, np.maximum(threshold / appeal[chosen], 1))
