"""The model of a whole table: values, intervals, its domain, and the experiments that would teach it most."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from ccladder.models.records import Floats, Forecast, Hits, Indices, Mask
from ccladder.models.tabular import explanation
from ccladder.models.tabular.design import Design, Kind, Scaler
from ccladder.models.tabular.pipeline import GUIDE, Fitted
from ccladder.models.tabular.product import ProductProcess, levels

_PLENTY, _MOST_ENTRIES = 10, 2000
_SLACK = 1.25  # times the distance within which 95% of the training entries have neighbours


@dataclass(frozen=True)
class Regime:
    """The model for one kind of row: with a catalyst that it has not seen, or with nothing new but the conditions."""

    fitted: Fitted
    chosen: tuple[str, ...]
    #: Half of a 90% interval, in spreads.
    width: float

    def forecast(self, design: Design) -> Floats:
        """The values, and the ends of their intervals."""
        mean = self.fitted.predict_each(design, self.chosen).mean(axis=0)
        ends = mean + np.outer([0, -self.width, self.width], self.fitted.spread(design))
        return np.clip(ends, self.fitted.floor, self.fitted.ceiling)


@dataclass(frozen=True)
class Territory:
    """Where the training rows lie in one block of descriptors."""

    block: int
    scaler: Scaler
    entries: Floats
    reach: float

    @classmethod
    def all_of(cls, design: Design) -> tuple[Self, ...]:
        features, found = design.features, []
        for block in np.flatnonzero(np.bincount(features.block, features.kind < Kind.LEVEL) > 1).tolist():
            scaler = Scaler.of(design, (features.block == block) & (features.kind != Kind.FRAGMENT))
            if len(scaler.kept):
                entries = np.random.default_rng(0).permutation(levels(scaler.apply(design))[0])[:_MOST_ENTRIES]
                # The second nearest, or ligands that were each tried on two metals would leave no room for another.
                gaps = np.sort(cdist(entries, entries), axis=1)[:, 2 if len(entries) >= _PLENTY else 1]
                found.append(cls(block, scaler, entries, _SLACK * float(np.quantile(gaps, 0.95))))
        return tuple(found)

    def distance(self, design: Design) -> Floats:
        """To the nearest training entry. Beyond 1 is outside."""
        entries, which = levels(self.scaler.apply(design, clipped=False))
        return cdist(entries, self.entries).min(axis=1)[which] / self.reach


@dataclass(frozen=True)
class Model:
    new: Regime
    #: None: the table had too few rows for each catalyst to validate one.
    known: Regime | None
    territories: tuple[Territory, ...]
    #: For each training row: its leaf in each tree of the forest, and its catalyst.
    leaves: Indices
    catalysts: Indices

    def forecast(self, design: Design, familiar: Mask) -> Floats:
        found = np.empty((3, len(design)))
        for regime, rows in ((self.new, ~familiar), (self.known or self.new, familiar)):
            if rows.any():
                found[:, rows] = regime.forecast(design.take(np.flatnonzero(rows)))
        return found

    def proximity(self, design: Design) -> Floats:
        """By row and training catalyst."""
        own = explanation.leaves(self.new.fitted, design)
        return explanation.proximity(own, self.leaves, self.catalysts, int(self.catalysts.max()) + 1)

    def suggest(
        self, design: Callable[[Indices], Design], forecast: Floats, count: int, highest: bool | None, seed: int
    ) -> list[int]:
        """The rows that remove most error from all the rows, or most doubt about which are the highest or lowest."""
        import torch

        from ccladder.models.decisions import screening, selection

        fitted, (mean, lower, upper) = (self.known or self.new).fitted, forecast
        process, loss = fitted.predictors[GUIDE], upper - lower
        none, ones = np.zeros(len(mean), dtype=bool), np.ones(len(mean))
        if highest is not None:
            view = Forecast(mean, lower, upper, loss, np.zeros(len(mean)), none, np.zeros((len(mean), 0), dtype=int))
            loss = screening.screen(Hits(count=count, highest=highest), view, np.full(len(mean), np.nan)).probability

        def covariance(rows: Indices, _: Indices) -> torch.Tensor:
            if not isinstance(process, ProductProcess):
                return torch.eye(len(rows))
            return torch.tensor(process.covariance(fitted.scaler.apply(design(rows))), dtype=torch.float32)

        options = selection.Options(~none[:, None], none[:, None], ones[:, None], none, ones)
        return [row for row, _ in selection.best_first(covariance, loss, options, count, np.random.default_rng(seed))]
