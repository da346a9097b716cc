"""Errors on labels that a model has not seen, nor any other member of their series."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.models.decisions.calibration import Calibration
from ccladder.models.learners.encoding import Encodings
from ccladder.models.learners.splits import folds
from ccladder.models.learners.teacher import Teacher
from ccladder.models.records import AUDIT, Floats, Indices, Request, Strategy

FEWEST = 8  # labels
_FOLDS = 5


@dataclass(frozen=True)
class Validation:
    """Each label, and its forecast by a model that was tuned and fitted on the other folds."""

    values: Floats
    mean: Floats
    spread: Floats

    @classmethod
    def of(
        cls,
        features: pd.DataFrame,
        cheap: pd.DataFrame,
        values: Floats,
        series: Indices | None,
        strategy: Strategy = "default",
        seed: int = 0,
    ) -> Self:
        """Every row needs a value."""
        if len(values) < FEWEST:
            raise InputError(f"validation needs {FEWEST} values, and there are {len(values)}")
        encodings, rng = Encodings(features, cheap, strategy), np.random.default_rng(seed)
        mean, spread = np.zeros((2, len(values)))
        for held, _ in folds(np.arange(len(values)) if series is None else series, _FOLDS, rng):
            table = values.astype(float)[:, None]
            table[held] = np.nan
            inputs = encodings.given(table[:, 0])[1]
            found = Teacher(strategy).fit(inputs, table, [], series, rng).predict(inputs.take(held))
            mean[held], spread[held] = found.mean, found.spread
        return cls(values, mean, spread)

    @property
    def error(self) -> float:
        return float(np.abs(self.mean - self.values).mean())

    @property
    def half_width(self) -> float:
        """Of a 90% interval, in spreads."""
        scored = zip(self.values.tolist(), self.mean.tolist(), self.spread.tolist(), strict=True)
        return Calibration.of([Request(row, AUDIT, "done", *test) for row, test in enumerate(scored)], 1).half_width
