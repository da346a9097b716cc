"""From features and cheap values to the columns that a learner sees. No reference value is used here."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ccladder.models.features.table import KNOWN
from ccladder.models.records import Floats, Indices

_SAMPLE = 4000  # rows that are enough to fix the scales


@dataclass(frozen=True)
class Inputs:
    """Centred columns of about unit scale, named `block/column`, and the cheap levels' own prediction."""

    names: tuple[str, ...]
    columns: Floats
    baseline: Floats

    def take(self, rows: Indices) -> "Inputs":
        return Inputs(self.names, self.columns[rows], self.baseline[rows])


@dataclass(frozen=True)
class Encoder:
    sources: list[str]
    levels: list[str]
    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, features: pd.DataFrame, cheap: pd.DataFrame, *, plain: bool) -> Self:
        levels = [name for name in cheap if cheap[name].notna().any()]
        table = pd.concat([features, cheap[levels].add_prefix("cheap/")], axis=1)
        table = table.iloc[:: len(cheap) // _SAMPLE + 1]
        blocks = ("cheap", "cdracs", "racs") + (() if plain else ("transfer", "orbitals", "ion"))
        sources = [c for c in table if c.split("/")[0] in blocks and not c.endswith(KNOWN)]
        scale = table[sources].std(ddof=0).fillna(0).to_numpy(float)
        centre = table[sources].mean().fillna(0).to_numpy(float)
        return cls(sources, levels, centre, np.where(scale > 1e-6, scale, 1))

    def encode(self, features: pd.DataFrame, cheap: pd.DataFrame) -> Inputs:
        cheap = cheap.reindex(columns=self.levels).add_prefix("cheap/").reset_index(drop=True)
        table = pd.concat([features.reset_index(drop=True), cheap], axis=1)
        table = table.reindex(columns=self.sources, fill_value=0)
        columns = np.nan_to_num((table.to_numpy(float) - self.centre) / self.scale)
        baseline = cheap.mean(axis=1).fillna(self.centre[-len(self.levels) :].mean() if self.levels else 0)
        return Inputs(tuple(self.sources), columns, baseline.to_numpy(float))
