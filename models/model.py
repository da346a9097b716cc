"""A fitted model, and its file."""

import json
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.models.convolution import Convolution, Schedule
from ccladder.models.features.flat import FRAGMENTS
from ccladder.models.features.table import KNOWN, block_of
from ccladder.models.learners import growth
from ccladder.models.learners.blend import Blend
from ccladder.models.learners.cheap import Filler
from ccladder.models.learners.encoding import Block, Encoder, Inputs
from ccladder.models.learners.graph_network import GraphNetwork
from ccladder.models.learners.kernel import Kernel
from ccladder.models.learners.network import Network
from ccladder.models.learners.process import Process
from ccladder.models.learners.teacher import Learner
from ccladder.models.records import Floats, Forecast, Indices, Mask

FORMAT = "1"
_FAR = 2.5  # times the labelled candidates' usual distance from each other


@dataclass(frozen=True)
class Labels:
    """The candidates with a reference value, as they were described. A later campaign can start from them."""

    features: pd.DataFrame
    cheap: pd.DataFrame
    values: Floats


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    learner: Learner
    labels: Labels
    #: Half of a 90% interval, in spreads.
    half_width: float
    #: The heavy atoms of the largest candidate that could have tested the intervals. None sets no limit.
    reach: float | None = None

    @property
    def flat(self) -> bool:
        """Whether new candidates are to be described with `flat=True`."""
        return f"{FRAGMENTS}/{KNOWN}" in self.labels.features

    @property
    def graphs(self) -> bool:
        """Whether new candidates are to be described with `graphs=True`."""
        return self.encoder.graphs is not None

    def forecast(self, features: pd.DataFrame, cheap: pd.DataFrame, covered: Mask | None = None) -> Forecast:
        """For any candidates. A cheap column that is missing counts as blank.

        Those that are larger than every label get wider intervals, unless they are `covered` by the audit or,
        without that mask, within the model's reach.
        """
        return self.forecast_encoded(self.encoder.encode(features, cheap), features, covered)

    def forecast_encoded(
        self, inputs: Inputs, features: pd.DataFrame, covered: Mask | None, rows: Indices | None = None
    ) -> Forecast:
        """`rows` numbers the candidates of the pool that was learned on, which may have middle rungs' values."""
        learner = self.learner
        found = learner.predict(inputs, rows) if isinstance(learner, Process) else learner.predict(inputs)
        sizes = growth.heavy_atoms(features)
        if covered is None:
            covered = sizes <= (np.inf if self.reach is None else self.reach)
        excess = np.where(covered, 1, np.maximum(sizes / growth.heavy_atoms(self.labels.features).max(), 1))
        spread = found.spread * excess**self.exponent if (excess > 1).any() else found.spread
        outside = (
            (found.distance > _FAR) | self._has_new_element(features) | self._has_new_state(features) | (excess > 1)
        )
        lower, upper = found.mean - self.half_width * spread, found.mean + self.half_width * spread
        return Forecast(found.mean, lower, upper, spread, found.distance, outside, found.nearest)

    @cached_property
    def exponent(self) -> float:
        """Of the spread's growth with size. Testing it takes another fit, which a network is too slow for."""
        if isinstance(self.learner, Process):
            return growth.exponent(self.learner, growth.heavy_atoms(self.labels.features))
        return growth.UNTESTED

    def _has_new_element(self, features: pd.DataFrame) -> Mask:
        seen = block_of(self.labels.features, "composition").any()
        new = block_of(features, "composition").drop(columns=seen.index[seen], errors="ignore")
        return new.any(axis=1).to_numpy(bool)

    def _has_new_state(self, features: pd.DataFrame) -> Mask:
        """A charge or a spin that no label has, as a radical among closed shells."""
        seen, own = block_of(self.labels.features, "state").align(block_of(features, "state"), axis=1, fill_value=0)
        new = np.zeros(len(features), dtype=bool)
        for name in seen:
            new |= ~np.isin(own[name], seen[name])
        return new


_LEARNERS = (Kernel, Process, Blend, Network, GraphNetwork, Convolution, Schedule)
_PARTS = {part.__name__: part for part in (Model, Labels, Encoder, Block, Filler, Inputs, *_LEARNERS)}


def save(model: Model, path: Path | str) -> None:
    """Write arrays as safetensors and the rest as JSON in its header. The file appears whole or not at all."""
    arrays: dict[str, np.ndarray] = {}
    metadata = {"format": FORMAT, "model": json.dumps(_pack(model, arrays))}
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(serialise(arrays, metadata))


def load(path: Path | str) -> Model:
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise InputError(f"{path} is not a model in format {FORMAT}, which this version reads")
            return _unpack(json.loads(metadata["model"]), file)
    except (OSError, SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} cannot be read as a model: {error}") from error


def _pack(item: Any, arrays: dict[str, np.ndarray]) -> Any:
    if is_dataclass(item):
        packed = {field.name: _pack(getattr(item, field.name), arrays) for field in fields(item)}
        return {"part": type(item).__name__, "fields": packed}
    if isinstance(item, pd.DataFrame):
        table = item.to_numpy() if item.shape[1] else np.zeros(item.shape)
        return {"columns": list(item.columns), "table": _pack(table, arrays)}
    if isinstance(item, np.ndarray):
        arrays[key := str(len(arrays))] = np.asarray(item, order="C")
        return {"array": key}
    if isinstance(item, dict):
        return {"mapping": item}
    return [_pack(element, arrays) for element in item] if isinstance(item, list) else item


def _unpack(item: Any, file: Any) -> Any:
    match item:
        case {"part": name, "fields": packed}:
            return _PARTS[name](**{field: _unpack(value, file) for field, value in packed.items()})
        case {"columns": columns, "table": table}:
            return pd.DataFrame(_unpack(table, file), columns=columns)
        case {"array": key}:
            return file.get_tensor(key)
        case {"mapping": mapping}:
            return mapping
        case list():
            return [_unpack(element, file) for element in item]
    return item
