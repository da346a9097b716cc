"""Wavefunction diagnostics from DFT diagnostics and CD-RACs (Duan et al., 2022). A row is one state of one structure.

The paper's networks had 10,000 rows and a campaign has tens, so each diagnostic gets the default Gaussian process.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.models.features.table import describe_racs
from ccladder.models.learners.encoding import Encoder
from ccladder.models.learners.latent import typical_size
from ccladder.models.learners.teacher import Teacher
from ccladder.models.model import Labels, Model
from ccladder.models.records import EXTRAS, series_numbers
from ccladder.models.validation import FEWEST, Validation


@dataclass(frozen=True)
class DiagnosticsForecast:
    """Tables with a row per state and a column per diagnostic."""

    value: pd.DataFrame
    lower: pd.DataFrame  # 90% interval
    upper: pd.DataFrame
    #: True where the state is unlike those learned from, so that the interval is untested.
    outside: pd.DataFrame


@dataclass(frozen=True)
class DiagnosticsModel:
    #: By diagnostic. Each model works in a unit of its own, since diagnostics differ in size by a factor of 10,000.
    models: dict[str, Model]
    units: dict[str, float]
    #: A row per diagnostic: its `states` and `series`, the mean absolute `error` on held-out series, and the
    #: `baseline` error of always guessing the median.
    validation: pd.DataFrame

    @classmethod
    def fit(
        cls,
        geometries: Sequence[Geometry],
        known: pd.DataFrame,
        wanted: pd.DataFrame,
        series: Iterable[str | None] | None = None,
        seed: int = 0,
    ) -> Self:
        """`known` has the DFT diagnostics and any other cheap numbers, such as the charge and the spin.

        Either table may have blanks. A column of `wanted` with fewer than eight values gets no model.
        """
        features, cheap = describe_racs(geometries), _as_extras(known)
        groups = None if series is None else series_numbers(series)
        encoder, models, units, errors = Encoder.fit(features, cheap), {}, {}, {}
        for name, column in wanted.astype(float).items():
            rows = np.flatnonzero(np.isfinite(column))
            if len(rows) < FEWEST:
                continue
            values, together = column.to_numpy()[rows], None if groups is None else groups[rows]
            unit = float(values.std()) or 1.0
            unit *= typical_size(values / unit)
            labels = Labels(features.iloc[rows], cheap.iloc[rows], values / unit)
            tested = Validation.of(labels.features, labels.cheap, labels.values, together, seed=seed)
            inputs, rng = encoder.encode(labels.features, labels.cheap), np.random.default_rng(seed)
            learner = Teacher("default").fit(inputs, labels.values[:, None], [], together, rng)
            models[name], units[name] = Model(encoder, learner, labels, tested.half_width, reach=0), unit
            errors[name] = {
                "states": len(rows),
                "series": len(rows if together is None else np.unique(together)),
                "error": unit * tested.error,
                "baseline": np.abs(values - np.median(values)).mean(),
            }
        if not models:
            most = int(wanted.count().to_numpy().max(initial=0))
            raise InputError(f"learning a diagnostic needs its value for {FEWEST} states, and there are {most}")
        return cls(models, units, pd.DataFrame.from_dict(errors, orient="index"))

    def predict(self, geometries: Sequence[Geometry], known: pd.DataFrame) -> DiagnosticsForecast:
        features, cheap = describe_racs(geometries), _as_extras(known)
        found = {name: model.forecast(features, cheap) for name, model in self.models.items()}
        value, lower, upper, outside = (
            pd.DataFrame({name: getattr(forecast, part) for name, forecast in found.items()}, index=known.index)
            for part in ("mean", "lower", "upper", "outside")
        )
        units = pd.Series(self.units)
        return DiagnosticsForecast(value * units, lower * units, upper * units, outside)


def _as_extras(known: pd.DataFrame) -> pd.DataFrame:
    return known.astype(float).add_prefix(f"{EXTRAS}/").reset_index(drop=True)
