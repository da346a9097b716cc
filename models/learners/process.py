"""The default learner: a Gaussian process on the correction to the cheap levels, in a learned latent space.

A prediction's deviation is its distance from the span of the labels in the kernel's feature space. Errors on
left-out labels turn that distance into kcal/mol.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ccladder.models.learners.encoding import Inputs
from ccladder.models.learners.kernel import Embedded, Kernel, Points, distances, gram, variance
from ccladder.models.learners.latent import (
    CHUNK,
    MEAN_SIZE,
    NAMED,
    SMALLEST,
    Estimate,
    nearest,
    typical_distance,
    typical_size,
)
from ccladder.models.learners.posterior import Difficulty, Posterior, tune
from ccladder.models.records import Floats, Indices

_TUNED_ON = 600  # labels, or half of them if that is more; the cost of a step grows with the cube
_CELL = 3000  # labels in one exact posterior
_STRESS = 0.2  # errors vary with the difficulty a little more than is best for the fit
_PRIOR_LABELS = 4
_SUSPECT = 10.0  # times the expected error
_FEWEST_TO_SUSPECT = 8


@dataclass(frozen=True)
class Process:
    """The fields are the kernel and the labels. All else is derived from them on first use."""

    kernel: Kernel
    inputs: Inputs
    #: Which candidate each label belongs to, and its level: 0 for the reference, from 1 for `kernel.rungs`.
    rows: Indices
    rungs: Indices
    values: Floats
    #: For each label. Those with one number are left out together when the spreads are calibrated.
    series: Indices | None = None

    def tuned(self) -> "Process":
        points = self._labelled.take(self._sample)
        return replace(self, kernel=tune(self.kernel, points, self._targets[self._sample], self._pilot.slack))

    def roughly_tuned(self) -> "Process":
        """A start for `tuned`, which is cheaper where there are very many labels."""
        few = self._first(_TUNED_ON)
        part = Process(self.kernel, self.inputs.take(few), self.rows[few], self.rungs[few], self.values[few])
        return replace(self, kernel=(part if len(self._sample) > len(few) else self).tuned().kernel)

    def predict(self, inputs: Inputs, rows: Indices | None = None) -> Estimate:
        """The reference's value. `rows` tells which of these candidates have labels of their own."""
        size = len(inputs.baseline)
        rows = np.full(size, -1) if rows is None else rows
        mean, deviation, distance = np.zeros((3, size))
        named = np.zeros((size, NAMED), dtype=np.int64)
        for chunk in np.array_split(np.arange(size), size // CHUNK + 1):
            points = self._points(inputs.take(chunk), rows[chunk], np.zeros(len(chunk), dtype=np.int64))
            embedded = self.kernel.embed(points)
            apart = distances(self._latent, embedded.latent)
            distance[chunk], named[chunk] = nearest(apart[self._distinct].T)
            for members, posterior, among in self._routes(apart):
                part = _take(embedded, among)
                means, explained = posterior.condition(part, apart[members][:, among])
                mean[chunk[among]] = means.numpy()
                deviation[chunk[among]] = (variance(part) - (explained**2).sum(dim=0)).clamp_min(0).sqrt().numpy()
            deviation[chunk] *= points.difficulty.numpy() ** _STRESS
        spread = np.maximum(self._calibration * self._unit * deviation, SMALLEST)
        return Estimate(
            inputs.baseline + self._offsets[0] + self._unit * mean, spread, distance / self._typical_distance, named
        )

    def latent(self, inputs: Inputs) -> Tensor:
        nowhere = np.zeros(len(inputs.baseline), dtype=np.int64)
        return self.kernel.embed(self._plain_points(inputs, nowhere, nowhere)).latent

    def covariance(self, inputs: Inputs, rows: Indices, rungs: Indices) -> Tensor:
        """Of these rows of `inputs` at these levels, given the labels, up to a constant factor."""
        embedded = self.kernel.embed(self._points(inputs.take(rows), rows, rungs))
        apart = distances(self._latent, embedded.latent)
        matrix = torch.zeros((len(rows),) * 2 if len(self._cells) > 1 else 0)
        for members, posterior, among in self._routes(apart):
            part = _take(embedded, among)
            explained = posterior.condition(part, apart[members][:, among])[1]
            block = gram(part).addmm_(explained.T, explained, alpha=-1)
            if len(self._cells) == 1:
                return block
            places = torch.arange(len(rows))[among]
            matrix[places[:, None], places] = block
        return matrix

    def suspects(self) -> Indices:
        """The candidates whose reference value is far from what all other labels say."""
        scores = np.zeros(len(self.values))
        for members, posterior in self._cells:
            scores[members] = posterior.scores.abs().numpy()
        enough = (self.rungs == 0).sum() >= _FEWEST_TO_SUSPECT
        return self.rows[enough & (self.rungs == 0) & (scores > _SUSPECT * max(self._calibration, MEAN_SIZE))]

    @cached_property
    def _offsets(self) -> Floats:
        corrections = self.values - self.inputs.baseline
        levels = [corrections[self.rungs == rung] for rung in range(len(self.kernel.rungs) + 1)]
        return np.array([np.median(level) if len(level) else 0.0 for level in levels])

    @cached_property
    def _centred(self) -> Floats:
        return self.values - self.inputs.baseline - self._offsets[self.rungs]

    @cached_property
    def _unit(self) -> float:
        return typical_size(self._centred)

    @cached_property
    def _targets(self) -> Tensor:
        return torch.from_numpy(self._centred / self._unit)

    @cached_property
    def _sample(self) -> Indices:
        """The labels that fix the kernel."""
        return self._first(max(_TUNED_ON, min(len(self.values), _CELL) // 2))

    def _first(self, count: int) -> Indices:
        """Labels at random. A candidate's levels stay together, and those with a reference come first."""
        shuffled = np.random.default_rng(0).permutation(self.rows.max() + 1)[self.rows]
        order = np.lexsort((shuffled, ~np.isin(self.rows, self.rows[self.rungs == 0])))
        return np.sort(order[:count])

    def _plain_points(self, inputs: Inputs, rows: Indices, rungs: Indices) -> Points:
        doubt = torch.tensor(inputs.doubt / self._unit**2, dtype=torch.float32)
        columns = torch.tensor(inputs.columns, dtype=torch.float32)
        return Points(columns, torch.tensor(rows), torch.tensor(rungs), doubt, torch.ones(len(rows)))

    def _points(self, inputs: Inputs, rows: Indices, rungs: Indices) -> Points:
        points = self._plain_points(inputs, rows, rungs)
        return points._replace(difficulty=self._difficulty.at(self.kernel.embed(points).latent))

    @cached_property
    def _pilot(self) -> Posterior:
        """A first fit that takes every candidate as equally hard. Its errors show where that is wrong."""
        points = self._plain_points(self.inputs, self.rows, self.rungs).take(self._sample)
        return Posterior.of(self.kernel.embed(points), self._targets[self._sample])

    @cached_property
    def _difficulty(self) -> Difficulty:
        return Difficulty.of(self._pilot)

    @cached_property
    def _labelled(self) -> Points:
        return self._points(self.inputs, self.rows, self.rungs)

    @cached_property
    def _latent(self) -> Tensor:
        return self.kernel.embed(self._labelled).latent

    @cached_property
    def _distinct(self) -> Indices:
        return np.flatnonzero(self.rungs == 0)

    @cached_property
    def _typical_distance(self) -> float:
        return typical_distance(self._latent[self._distinct])

    @cached_property
    def _cells(self) -> list[tuple[Indices, Posterior]]:
        """Very many labels are divided into compact cells, each with a posterior of its own."""
        return [
            (members, Posterior.of(self.kernel.embed(self._labelled.take(members)), self._targets[members]))
            for members in _divide(self._latent.numpy(), np.arange(len(self.values)))
        ]

    def _routes(self, apart: Tensor) -> list[tuple[Indices | slice, Posterior, Indices | slice]]:
        """Each cell, with the points whose nearest label is in it."""
        if len(self._cells) == 1:
            return [(slice(None), self._cells[0][1], slice(None))]
        closest = apart.min(dim=0).indices.numpy()
        return [(members, cell, np.flatnonzero(np.isin(closest, members))) for members, cell in self._cells]

    @cached_property
    def _calibration(self) -> float:
        """The mean error of a left-out label per unit of deviation, which a few labels cannot take far from normal."""
        series = self.series
        sizes = torch.cat([p.sizes if series is None else p.sizes_by(series[members]) for members, p in self._cells])
        return float((sizes.sum() + _PRIOR_LABELS * MEAN_SIZE) / (len(sizes) + _PRIOR_LABELS))


def _take(embedded: Embedded, chosen: Indices | slice) -> Embedded:
    return Embedded(*(part[chosen] for part in embedded))


def _divide(latent: np.ndarray, members: Indices) -> list[Indices]:
    """Halve along the principal axis, until the parts are small enough."""
    if len(members) <= _CELL:
        return [members]
    points = latent[members] - latent[members].mean(axis=0)
    axis = points[np.linalg.norm(points, axis=1).argmax()]
    for _ in range(8):
        axis = points.T @ (points @ axis)
        axis /= np.linalg.norm(axis) + 1e-12
    halves = np.array_split(members[np.argsort(points @ axis, kind="stable")], 2)
    return [cell for half in halves for cell in _divide(latent, half)]
