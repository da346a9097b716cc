"""The latent space, and the covariance of two corrections to the cheap levels.

Each block of input columns is stretched by a learned weight. The covariance has

- a Matérn 3/2 term in the latent distance, which also lets the slopes on the cheap values vary from place to place,
- a linear term, which carries trends to candidates far from every label,
- a term of each candidate's own, which no neighbour can explain.

A middle rung follows the reference's correction, and departs from it by a smaller function of the same kind.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ccladder.models.learners.encoding import BASELINE, CHEAP
from ccladder.models.records import EXTRAS

_OFFSET = 4.0  # the variance of each level's constant shift
_JITTER = 1e-4
# The logarithms of the prior weights of the blocks that say more than most.
_STRETCHES = {CHEAP: -0.7, "ion": -0.7, EXTRAS: -1.2}
_SLOPES = {BASELINE: 0.2, CHEAP: 0.2, EXTRAS: -0.7}


class Points(NamedTuple):
    """Candidates, each at one level. Energies are in units of the typical correction."""

    columns: Tensor
    #: Points of one candidate share a number.
    rows: Tensor
    #: 0 for the reference, and from 1 for the middle rungs.
    rungs: Tensor
    doubt: Tensor
    #: How hard the neighbourhood is to predict, about 1.
    difficulty: Tensor

    def take(self, chosen: Tensor | np.ndarray | slice) -> "Points":
        return Points(*(part[chosen] for part in self))


class Embedded(NamedTuple):
    latent: Tensor
    amplitudes: Tensor
    linear: Tensor
    own: Tensor  # a variance
    rows: Tensor
    rungs: Tensor
    follow: Tensor
    depart: Tensor
    scatter: Tensor  # a variance


@dataclass(frozen=True)
class Kernel:
    """The hyper-parameters have independent normal priors, and are held as standard scores by name."""

    columns: list[str]
    rungs: list[str]
    #: A name that is absent has its prior mean, so the scores of one pool can start another.
    scores: dict[str, float]

    @cached_property
    def _blocks(self) -> tuple[list[str], Tensor]:
        names, members = np.unique([column.split("/")[0] for column in self.columns], return_inverse=True)
        return names.tolist(), torch.from_numpy(members)

    @cached_property
    def _cheap(self) -> Tensor:
        return torch.tensor([column.split("/")[0] in (BASELINE, CHEAP) for column in self.columns], dtype=torch.bool)

    @cached_property
    def _priors(self) -> dict[str, list[tuple[str, float, float]]]:
        """For each kind of parameter: its members, with their means and deviations. Sizes are logarithms."""
        blocks = self._blocks[0]
        return {
            "stretch": [("all", 0, 0.7)],
            "stretch-block": [(name, _STRETCHES.get(name, -1.7), 0.7) for name in blocks],
            "slope": [("all", -0.4, 0.7)],
            "slope-block": [(name, _SLOPES.get(name, -1.7), 0.7) for name in blocks],
            "size": [("smooth", -0.3, 1), ("varying-slope", -1, 0.7), ("own", -2.2, 0.7)],
            "follow": [(name, 1, 0.15) for name in self.rungs],
            "depart": [(name, -1.2, 0.8) for name in self.rungs],
            "scatter": [(name, -2, 0.4) for name in self.rungs],
        }

    @cached_property
    def _flat(self) -> tuple[list[str], Tensor, Tensor]:
        entries = [(f"{kind}:{name}", *prior) for kind, members in self._priors.items() for name, *prior in members]
        names, means, deviations = zip(*entries, strict=True)
        return list(names), torch.tensor(means), torch.tensor(deviations)

    @cached_property
    def vector(self) -> Tensor:
        return torch.tensor([self.scores.get(name, 0.0) for name in self._flat[0]])

    def at(self, vector: Tensor) -> Self:
        scores = {name: score for name, score in zip(self._flat[0], vector.tolist(), strict=True) if score}
        return type(self)(self.columns, self.rungs, scores)

    def embed(self, points: Points, vector: Tensor | None = None) -> Embedded:
        """With `vector`, at those scores, and differentiable in them."""
        flat = self._flat[1] + self._flat[2] * (self.vector if vector is None else vector)
        value = dict(zip(self._priors, flat.split([len(group) for group in self._priors.values()]), strict=True))
        stretch, slope = (
            torch.exp(value[kind] + value[f"{kind}-block"][self._blocks[1]]) for kind in ("stretch", "slope")
        )
        smooth, varying, own = value["size"].exp()
        x, rungs, difficulty = points.columns, points.rungs, points.difficulty
        amplitudes = torch.cat([smooth * difficulty[:, None], varying * x[:, self._cheap]], dim=1)
        return Embedded(
            latent=x * stretch,
            amplitudes=amplitudes,
            linear=x * slope,
            own=(own * difficulty) ** 2 + points.doubt,
            rows=points.rows,
            rungs=rungs,
            follow=torch.cat([torch.ones(1), value["follow"]])[rungs],
            depart=torch.cat([torch.zeros(1), value["depart"].exp()])[rungs],
            scatter=torch.cat([torch.zeros(1), value["scatter"].exp()])[rungs] ** 2,
        )


def distances(first: Tensor, second: Tensor) -> Tensor:
    squares = (first**2).sum(dim=1, keepdim=True) + (second**2).sum(dim=1)
    return squares.addmm_(first, second.T, alpha=-2).clamp_min_(1e-8).sqrt_()


def covariance(a: Embedded, b: Embedded, apart: Tensor | None = None) -> Tensor:
    """`apart` has the latent distances, if they are at hand. It works in place, since a new matrix costs as much."""
    reach = -(3**0.5) * (distances(a.latent, b.latent) if apart is None else apart)
    matrix = (a.amplitudes @ b.amplitudes.T).mul_(reach.exp()).mul_(1 - reach).addmm_(a.linear, b.linear.T)
    twins = _twins(a.rows, b.rows)
    if not (a.rungs.any() or b.rungs.any()):
        return matrix.index_put_(twins, a.own[twins[0]], accumulate=True).add_(_OFFSET)
    departed = (a.depart[:, None] ** 2 * matrix + _OFFSET).index_put_(twins, a.scatter[twins[0]], accumulate=True)
    followed = a.follow[:, None] * b.follow * matrix.index_put(twins, a.own[twins[0]], accumulate=True)
    return followed + (a.rungs[:, None] == b.rungs) * departed


def _twins(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The pairs of points that belong to one candidate."""
    pairs = np.flatnonzero(first.numpy()[:, None] == second.numpy())
    return torch.from_numpy(pairs // len(second)), torch.from_numpy(pairs % len(second))


def variance(a: Embedded) -> Tensor:
    """The diagonal of `gram`."""
    shared = (a.amplitudes**2).sum(dim=1) + (a.linear**2).sum(dim=1)
    return _steadied(a.follow**2 * (shared + a.own) + a.depart**2 * shared + a.scatter + _OFFSET)


def gram(a: Embedded) -> Tensor:
    """The covariance of points with each other, positive definite in spite of single precision."""
    matrix = covariance(a, a)
    matrix.diagonal().copy_(_steadied(matrix.diagonal()))
    return matrix


def _steadied(variances: Tensor) -> Tensor:
    return variances * (1 + _JITTER / 10) + _JITTER
