"""A Gaussian process whose kernel is a product, with one factor for each column of the table.

A factor is part constant, part smooth in the column's descriptors, and part peculiar to each distinct entry. The
product therefore holds every main effect and interaction, and the likelihood says how much of each there is. For a
catalyst unlike any it has seen, it falls back on what the conditions do on average.

The kernel may also be a sum of such products, whose columns then do not interact.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ccladder.models.records import Floats, Indices

_LEAST_NOISE = 1e-4
_DOUBT = 1.5  # the deviation of the prior on each logarithm


def levels(x: Floats) -> tuple[Floats, Indices]:
    """The distinct rows, and which of them each row is."""
    mixed = (x * np.sqrt(np.arange(2, x.shape[1] + 2) * np.pi)).sum(axis=1)
    _, first, which = np.unique(mixed, return_index=True, return_inverse=True)
    return x[first], which


def _factor(distances: Floats, settings: Floats) -> tuple[Floats, Floats]:
    """The factor, and its derivatives by the logits of its smooth and peculiar parts and by its log length."""
    _, smooth, peculiar = shares = softmax([0, *settings[:2]])
    reach, same = distances * (5**0.5 / np.exp(settings[2])), distances < 1e-9
    decay = np.exp(-reach)
    matern = (1 + reach + reach**2 / 3) * decay
    factor = shares[0] + smooth * matern + peculiar * same
    slopes = [smooth * (matern - factor), peculiar * (same - factor), smooth * reach**2 * (1 + reach) * decay / 3]
    return factor, np.array(slopes)


def _unpacked(settings: Floats, term: Indices) -> tuple[Floats, Floats]:
    return settings[: 3 * len(term)].reshape(-1, 3), np.exp(settings[3 * len(term) : -1])


@dataclass(frozen=True)
class ProductProcess:
    points: Floats
    values: Floats
    block: Indices
    #: The product that each block is in.
    term: Indices
    #: Three settings for each block, and then the logarithms of each product's variance and of the noise.
    settings: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, block: Indices, term: Indices, tuning: Indices) -> Self:
        """`block` and `term` are by feature. The settings are fitted to the `tuning` rows."""
        _, first, block = np.unique(block, return_index=True, return_inverse=True)
        term = np.unique(term[first], return_inverse=True)[1]
        return cls(x, y, block, term, _likeliest(x[tuning], y[tuning], block, term))

    @property
    def noise(self) -> float:
        return float(np.exp(self.settings[-1]) + _LEAST_NOISE)

    def _kernel(self, first: Floats, second: Floats) -> Floats:
        shapes, variances = _unpacked(self.settings, self.term)
        products = [np.full((len(first), len(second)), variance) for variance in variances]
        for block, shape in enumerate(shapes):
            (these, rows), (those, columns) = (levels(x[:, self.block == block]) for x in (first, second))
            products[self.term[block]] *= _factor(cdist(these, those), shape)[0][:, columns][rows]
        return reduce(np.add, products)

    @cached_property
    def _root(self) -> Floats:
        matrix = self._kernel(self.points, self.points)
        matrix[np.diag_indices_from(matrix)] += self.noise
        return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)

    @cached_property
    def _weights(self) -> Floats:
        return cho_solve((self._root, True), self.values, check_finite=False)

    def _explained(self, x: Floats) -> Floats:
        return solve_triangular(self._root, self._kernel(x, self.points).T, lower=True, check_finite=False)

    def predict(self, x: Floats) -> Floats:
        return self._kernel(x, self.points) @ self._weights

    def deviation(self, x: Floats) -> Floats:
        """Of a new measurement."""
        whole = _unpacked(self.settings, self.term)[1].sum()
        return np.sqrt(np.maximum(whole - (self._explained(x) ** 2).sum(axis=0), 0) + self.noise)

    def covariance(self, x: Floats) -> Floats:
        """Of new measurements."""
        explained = self._explained(x)
        return self._kernel(x, x) - explained.T @ explained + self.noise * np.eye(len(x))


def _likeliest(x: Floats, y: Floats, block: Indices, term: Indices) -> Floats:
    parts, prior = [], []
    for index in range(len(term)):
        entries, which = levels(own := x[:, block == index])
        parts.append((cdist(entries, entries), (which[:, None] * len(entries) + which).ravel()))
        typical = np.sqrt(2 * own.var(axis=0).sum()) + 1e-6
        prior += [-0.5, -4.0 if own.shape[1] == 1 else -2.0, np.log(1.5 * typical)]
    prior += [0.5 - np.log(term.max() + 1)] * (term.max() + 1) + [-2.0]

    def cost(settings: Floats) -> tuple[float, Floats]:
        shapes, variances = _unpacked(settings, term)
        factors = [_factor(distances, shape) for (distances, _), shape in zip(parts, shapes, strict=True)]
        products = variances[:, None] * np.ones(len(y) ** 2)
        for (factor, _), (_, pairs), own in zip(factors, parts, term, strict=True):
            products[own] *= factor.take(pairs)
        noisy = products.sum(axis=0).reshape(len(y), -1)
        noisy[np.diag_indices_from(noisy)] += np.exp(settings[-1]) + _LEAST_NOISE
        root = cholesky(noisy.T, lower=True, overwrite_a=True, check_finite=False)
        weights, lower = cho_solve((root, True), y, check_finite=False), lapack.dpotri(root, lower=True)[0]
        # Each derivative of the kernel is symmetric, so one triangle of the inverse, taken twice, will do.
        pull = lower.T - np.diag(lower.diagonal() / 2) - np.outer(weights, weights / 2)
        products *= pull.ravel()
        gradient = []
        for (factor, slopes), (_, pairs), own in zip(factors, parts, term, strict=True):
            gradient += list(slopes.reshape(3, -1) @ (np.bincount(pairs, products[own], factor.size) / factor.ravel()))
        gradient += [*products.sum(axis=1), pull.trace() * np.exp(settings[-1])]
        stray = (settings - prior) / _DOUBT
        return y @ weights / 2 + np.log(root.diagonal()).sum() + stray @ stray / 2, gradient + stray / _DOUBT

    bounds = [(centre - 7, centre + 7) for centre in prior]
    return minimize(cost, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 30, "ftol": 1e-4}).x
