"""The cheap levels as one baseline and the differences from it, with blanks filled in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ccladder.models.records import Floats

_ROUNDS = 20
_RIDGE = 1e-4  # keeps nearly collinear levels solvable


@dataclass(frozen=True)
class Filler:
    """A joint normal distribution of the cheap values and a few leading features, fitted by EM.

    A blank is replaced by its conditional mean, and its conditional variance tells how much that can be trusted.
    """

    mean: Floats
    covariance: Floats
    #: Each level's share of the baseline. A level with many blanks has next to none.
    shares: Floats

    @classmethod
    def fit(cls, cheap: Floats, context: Floats, lead: int | None = None) -> Self:
        """Every column of `cheap` needs at least one value. With `lead`, that column alone is the baseline."""
        table = np.hstack([cheap, context])
        shares = np.isfinite(cheap).mean(axis=0) ** 4 if lead is None else np.eye(cheap.shape[1])[lead]
        filler = cls(np.nanmean(table, axis=0), np.diag(np.nanvar(table, axis=0) + _RIDGE), shares / shares.sum())
        # Features are shrunk as if there were a few more rows, in which they say nothing of the cheap values.
        shrinkage = np.r_[np.zeros(cheap.shape[1]), np.full(context.shape[1], 1 / len(table))] + _RIDGE
        for _ in range(_ROUNDS if np.isnan(cheap).any() else 1):
            filled, _, unexplained = filler._condition(table)
            centred = filled - filled.mean(axis=0)
            covariance = (centred.T @ centred + unexplained) / len(table) + np.diag(shrinkage)
            filler = cls(filled.mean(axis=0), covariance, filler.shares)
        return filler

    def fill(self, cheap: Floats, context: Floats) -> tuple[Floats, Floats, Floats]:
        """The values without blanks, their weighted mean, and the variance that filling adds to that mean."""
        filled, variance, _ = self._condition(np.hstack([cheap, context]))
        filled = filled[:, : len(self.shares)]
        return filled, filled @ self.shares, variance

    def _condition(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        """The filled table, the variance of each row's baseline, and the conditional covariances summed over rows."""
        filled, variance, total = table.copy(), np.zeros(len(table)), np.zeros_like(self.covariance)
        gaps = np.isnan(table)
        for blank in np.unique(gaps[gaps.any(axis=1)], axis=0):
            rows, seen = np.flatnonzero((gaps == blank).all(axis=1)), ~blank
            cross = self.covariance[np.ix_(seen, blank)]
            slopes = np.linalg.solve(self.covariance[np.ix_(seen, seen)], cross)
            filled[np.ix_(rows, blank)] = self.mean[blank] + (table[np.ix_(rows, seen)] - self.mean[seen]) @ slopes
            left = self.covariance[np.ix_(blank, blank)] - cross.T @ slopes
            shares = self.shares[np.flatnonzero(blank)]
            variance[rows] = shares @ left @ shares
            total[np.ix_(blank, blank)] += len(rows) * left
        return filled, variance, total
