"""From features and cheap values to the columns that a learner sees."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ccladder.models.features.contacts import contacts_in
from ccladder.models.features.skeleton import graphs_in
from ccladder.models.features.table import KNOWN, block_of
from ccladder.models.graphs import Graphs
from ccladder.models.learners.cheap import Filler
from ccladder.models.learners.latent import typical_size
from ccladder.models.records import CONTACTS, EXTRAS, GRAPH_STRATEGIES, SKELETON, Floats, Indices, Strategy

BASELINE, CHEAP = "baseline", "cheap"  # the blocks made of cheap values
_LEVEL = "level"  # the block with xTB's value of the property
#: Blocks whose columns each have a meaning and a unit of their own. The rest are cut to principal components.
NAMED = {BASELINE, CHEAP, _LEVEL, "orbitals", "transfer", "ion", "shell", "shell-change", "state"}
NAMED |= {"composition", "spin", "spin-start", "topology", EXTRAS}
_PAPER = {"cdracs", "cdracs-change", "racs"}
_SAMPLE = 4000  # rows that are enough to fix the scales
_COMPONENTS = 40
_WHITENING = 0.25  # half-way, because small components say more than their size suggests
_CONTEXT = 20  # principal components of all features, which help to fill blank cheap values
_FEWEST_VALUES = 30  # a level with fewer cannot be filled in, and is left out if another has twice as many
_CLIP = 3.0  # standard deviations, beyond which a column grows logarithmically
_CONSTANT = 1e-5
# A level leads if its errors scatter by less than this share of the mean's, on so many labels, and few rows lack it.
_LEADS, _FEWEST_TO_LEAD, _COMPLETE = 1 / 3, 12, 0.9


@dataclass(frozen=True)
class Inputs:
    """Centred columns named `block/column`, and the cheap levels' own prediction."""

    names: list[str]
    columns: Floats
    baseline: Floats
    #: The variance of the baseline where blanks were filled in.
    doubt: Floats
    graphs: Graphs | None = None

    def require_graphs(self) -> Graphs:
        if self.graphs is None:
            raise ValueError("a graph network needs an encoder that was fitted for it")
        return self.graphs

    def take(self, rows: Indices) -> "Inputs":
        graphs = None if self.graphs is None else self.graphs.take(rows)
        return Inputs(self.names, self.columns[rows], self.baseline[rows], self.doubt[rows], graphs)


@dataclass(frozen=True)
class Block:
    """The way from a group of related columns to a few centred ones. A blank counts as the mean."""

    name: str
    sources: list[str]
    centre: Floats
    scale: Floats
    clipped: bool
    outputs: list[str]
    rotation: Floats

    @classmethod
    def fit(cls, name: str, table: pd.DataFrame, *, plain: bool) -> Self:
        """Each column gets unit variance if `plain`, and otherwise the block as a whole does."""
        scale = table.std(ddof=0).to_numpy(float)
        table, scale = table.loc[:, scale > _CONSTANT], scale[scale > _CONSTANT]
        sources, centre = list(table), table.mean().to_numpy(float)
        histogram = not plain and name not in NAMED and "racs" not in name
        if histogram or (name == CHEAP and not plain):
            scale = np.ones(len(sources))
        elif name == BASELINE:
            scale = np.array([typical_size(table[source].to_numpy()) for source in sources])
        clipped = not histogram and name not in (BASELINE, CHEAP)
        outputs, rotation = sources, np.eye(len(sources))
        if sources and not plain:
            columns = cls(name, sources, centre, scale, clipped, outputs, rotation).apply(table)
            if name not in NAMED or name == CHEAP:
                rotation, variances = _principal_axes(columns, _COMPONENTS)
                outputs = [f"{name}/{index}" for index in range(len(variances))]
                rotation /= variances**_WHITENING
            if name != BASELINE:
                rotation /= np.sqrt(((columns @ rotation) ** 2).sum(axis=1).mean())
        return cls(name, sources, centre, scale, clipped, outputs, rotation)

    def apply(self, table: pd.DataFrame) -> Floats:
        columns = (table.reindex(columns=self.sources, fill_value=0).to_numpy(float) - self.centre) / self.scale
        columns = np.nan_to_num(columns)
        return (_CLIP * np.arcsinh(columns / _CLIP) if self.clipped else columns) @ self.rotation


@dataclass(frozen=True)
class Encoder:
    structural: list[Block]
    levels: list[str]
    context: Floats
    filler: Filler
    energetic: list[Block]
    #: Keeps to the inputs of Duan et al. (2022): CD-RACs, the cheap values and their extras, standardised.
    plain: bool
    #: The strategy whose graphs are wanted, if it has any.
    graphs: str | None = None

    @classmethod
    def fit(
        cls, features: pd.DataFrame, cheap: pd.DataFrame, strategy: Strategy = "default", lead: str | None = None
    ) -> Self:
        """The baseline is the level `lead`, or else the mean of all."""
        plain = strategy in ("paper", "delta-ml", "delta-ml+")
        step = len(cheap) // _SAMPLE + 1
        features, cheap = features.iloc[::step], cheap.iloc[::step]
        extras = _finite(cheap, [column for column in cheap if column.startswith(f"{EXTRAS}/")])
        cheap = cheap.drop(columns=list(extras))
        names = {column.split("/")[0] for column in features} - {_LEVEL, SKELETON, CONTACTS}
        chosen = sorted(names & _PAPER if plain else names)
        structural = [Block.fit(name, _block(features, name), plain=plain) for name in chosen]
        columns = _structure(structural, features)
        axes, variances = _principal_axes(columns, _CONTEXT)
        context = axes / np.sqrt(variances)
        counts = np.isfinite(_values(cheap, list(cheap))).sum(axis=0)
        levels = list(cheap.columns[counts >= np.clip(counts.max(initial=0) / 2, 1, _FEWEST_VALUES)])
        filler = Filler.fit(_values(cheap, levels), columns @ context, levels.index(lead) if lead else None)
        filled, baseline, _ = filler.fill(_values(cheap, levels), columns @ context)
        tables = _energies(filled, baseline[:, None], features, plain)
        energetic = [Block.fit(name, table, plain=plain) for name, table in tables.items()]
        energetic += [Block.fit(EXTRAS, extras, plain=plain)] if extras.shape[1] else []
        return cls(
            structural, levels, context, filler, energetic, plain, strategy if strategy in GRAPH_STRATEGIES else None
        )

    def encode(self, features: pd.DataFrame, cheap: pd.DataFrame) -> Inputs:
        columns = _structure(self.structural, features)
        filled, baseline, doubt = self.filler.fill(_values(cheap, self.levels), columns @ self.context)
        tables = _energies(filled, baseline[:, None], features, self.plain)
        tables |= {block.name: _finite(cheap, block.sources) for block in self.energetic if block.name == EXTRAS}
        columns = np.hstack([columns, *(block.apply(tables[block.name]) for block in self.energetic)])
        names = [name for block in self.structural + self.energetic for name in block.outputs]
        return Inputs(names, columns.astype(np.float32), baseline, doubt, self._graphs(features))

    def _graphs(self, features: pd.DataFrame) -> Graphs | None:
        if self.graphs == "ensemble":
            return contacts_in(features)
        return graphs_in(features, populations=self.graphs == "delta-ml+") if self.graphs else None


class Encodings:
    """A pool's inputs about the mean of its cheap levels, or about one that the labels show to be far better."""

    def __init__(self, features: pd.DataFrame, cheap: pd.DataFrame, strategy: Strategy) -> None:
        self._features, self._cheap, self._strategy = features, cheap, strategy
        self._made: dict[str | None, tuple[Encoder, Inputs]] = {}
        self._about(None)

    def given(self, values: Floats) -> tuple[Encoder, Inputs]:
        """`values` are the reference's, and NaN in the rows that have none."""
        encoder, inputs = self._about(None)
        cheap = _values(self._cheap, encoder.levels)
        scatters = {}
        for level, column in zip(encoder.levels, cheap.T, strict=True):
            rows = np.flatnonzero(np.isfinite(values - column))
            if len(rows) >= _FEWEST_TO_LEAD and np.isfinite(column).mean() >= _COMPLETE:
                scatters[level] = typical_size((values - column)[rows]) / typical_size((values - inputs.baseline)[rows])
        best = min(scatters, key=scatters.__getitem__, default=None)
        return self._about(best if best and scatters[best] < _LEADS else None)

    def _about(self, lead: str | None) -> tuple[Encoder, Inputs]:
        if lead not in self._made:
            encoder = Encoder.fit(self._features, self._cheap, self._strategy, lead)
            self._made[lead] = encoder, encoder.encode(self._features, self._cheap)
        return self._made[lead]


def _block(features: pd.DataFrame, name: str) -> pd.DataFrame:
    """A block's columns, blank in the rows that lack it."""
    flag, table = f"{name}/{KNOWN}", block_of(features, name)
    if flag in features:
        return table if features[flag].all() else table.where(features[flag] > 0, axis=0)
    return table


def _structure(blocks: list[Block], features: pd.DataFrame) -> Floats:
    parts = [np.zeros((len(features), 0))]
    for block in blocks:
        table = _block(features, block.name)
        known = features.get(f"{block.name}/{KNOWN}", pd.Series(np.full(len(features), table.shape[1])))
        parts.append(block.apply(table) * (known.to_numpy() > 0)[:, None])
    return np.hstack(parts)


def _values(cheap: pd.DataFrame, levels: list[str]) -> Floats:
    values = cheap.reindex(columns=levels).to_numpy(float)
    return np.where(np.isfinite(values), values, np.nan)


def _finite(cheap: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(_values(cheap, columns), columns=columns)


def _energies(filled: Floats, baseline: Floats, features: pd.DataFrame, plain: bool) -> dict[str, pd.DataFrame]:
    """The blocks that hold values of the property itself."""
    if plain:
        return {CHEAP: pd.DataFrame(filled).add_prefix(f"{CHEAP}/")}
    return {
        BASELINE: pd.DataFrame(baseline, columns=[f"{BASELINE}/mean"]),
        CHEAP: pd.DataFrame(filled - baseline).add_prefix(f"{CHEAP}/"),
        _LEVEL: _block(features, _LEVEL).reindex(columns=[f"{_LEVEL}/gfn2"]) - baseline,
    }


def _principal_axes(columns: Floats, most: int) -> tuple[Floats, Floats]:
    """The leading axes of centred columns, each with its largest entry positive, and their variances."""
    if not columns.size:
        return np.zeros((columns.shape[1], 0)), np.zeros(0)
    variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
    kept = np.flatnonzero(variances > max(1e-6 * variances[-1], _CONSTANT**2 / 4))[::-1][:most]
    axes = axes[:, kept]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))]), variances[kept]
