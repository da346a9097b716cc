"""A model as one safetensors file: its arrays, and in the header a JSON tree of what they are."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.models.tabular import predictors
from ccladder.models.tabular.design import Scaler
from ccladder.models.tabular.graph import GraphModel
from ccladder.models.tabular.model import Model, Regime, Territory
from ccladder.models.tabular.pipeline import Fitted
from ccladder.models.tabular.product import ProductProcess

FORMAT = 1
#: Nothing else is ever built from a file.
_TYPES = {
    kind.__name__: kind
    for kind in (
        *(Model, Regime, Territory, Fitted, Scaler, ProductProcess, GraphModel),
        *(predictors.Linear, predictors.Trees, predictors.Bumps, predictors.Perceptron),
    )
}


def save(path: Path, model: Model, layout: str) -> None:
    """`layout` says how a table becomes the model's features."""
    arrays: dict[str, np.ndarray] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            arrays[name := str(len(arrays))] = item.copy(order="C")
            return {"array": name}
        if is_dataclass(item):
            return {type(item).__name__: {field.name: encode(getattr(item, field.name)) for field in fields(item)}}
        if isinstance(item, dict):
            return {"dict": {key: encode(value) for key, value in item.items()}}
        return [encode(part) for part in item] if isinstance(item, tuple) else item

    header = {"format": str(FORMAT), "model": json.dumps(encode(model)), "layout": layout}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, header))  # save_file would keep it from colleagues


def load(path: Path) -> tuple[Model, str]:
    def decode(item: Any) -> Any:
        if not isinstance(item, dict):
            return tuple(map(decode, item)) if isinstance(item, list) else item
        ((kind, content),) = item.items()
        if kind == "array":
            return file.get_tensor(content)
        parts = {key: decode(value) for key, value in content.items()}
        return parts if kind == "dict" else _TYPES[kind](**parts)

    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata()
            if int(header["format"]) <= FORMAT:
                return decode(json.loads(header["model"])), header["layout"]
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged ({error}); run ccladder fit again") from None
    raise InputError(f"{path} was written by a newer ccladder; upgrade to open it")
