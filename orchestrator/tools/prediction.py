"""`predict`: a finished campaign's model, applied to new candidates."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.roster import INPUT, Roster
from ccladder.chem.units import kcal_per, unit
from ccladder.models import model
from ccladder.orchestrator.calls import Counter
from ccladder.orchestrator.control.subjects import Subjects, with_extras
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.filling import replay
from ccladder.orchestrator.filling.outright import fill_all
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.intake.columns import read_columns
from ccladder.orchestrator.recipes.ladder import recipes
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.spec import Resources, Spec


def predict(
    folder: Folder, spec: Spec, candidates: Roster, units: str | None, resources: Resources, progress: Counter | None
) -> pd.DataFrame:
    """`units` are those of the input's cheap columns too. No audit has seen these rows, so there is no claim."""
    if not folder.model.exists():
        step = "wait until it ends" if folder.status()["state"] == "running" else "resume it first"
        raise InputError(f"{folder.path} has no model yet; {step}")
    fitted, spec = (model.load(folder.model), spec.model_copy(update={"units": unit(units or spec.shown_units())}))
    first = spec.first_rungs()
    cheap = read_columns(spec, candidates, [*spec.cheap, *(first if spec.replay else ())])
    notes: list[list[str]] = [[] for _ in range(len(candidates))]
    if spec.replay:
        filled, problems = {}, list(replay.problems(spec, candidates))
    else:
        ladder = recipes(spec)
        filled = fill_all(candidates, {level: ladder[level] for level in first}, resources, progress) if first else {}
        prices = Prices(candidates, {spec.reference: ladder[spec.reference]}, (), sys.maxsize)
        problems = [
            found.reason if (found := prices.obstacle(r, spec.reference)) else "" for r in range(len(candidates))
        ]
    for (row, level), result in filled.items():
        cheap.loc[row, level] = np.nan if result.value is None else result.value
        notes[row] += [f"at {level}, {note}" for note in result.detail.notes]
    rows = np.flatnonzero([not problem for problem in problems])
    computed = {row: result.detail.states for (row, level), result in filled.items() if level == first[0]}
    subjects = Subjects(candidates, rows, spec.property, computed, Parallel.of(resources), fitted.graphs)
    details = {level: {row: result.detail for (row, at), result in filled.items() if at == level} for level in first}
    columns: dict[str, Any] = {
        name: np.full(len(candidates), np.nan) for name in ("mean", "lower", "upper", "distance")
    }
    source = np.full(len(candidates), "failed", dtype=object)
    if len(rows):
        features = subjects.features(flat=fitted.flat)
        forecast = fitted.forecast(features, with_extras(cheap.iloc[rows].reset_index(drop=True), details, rows))
        for name, values in columns.items():
            values[rows] = getattr(forecast, name)
        source[rows] = np.where(forecast.outside, "extrapolated", "predicted")
    scale = kcal_per(spec.shown_units())
    outside = "it is unlike the candidates that the model learned from"
    table = pd.DataFrame(
        {
            "id": candidates.table["id"],
            "smiles": candidates.table["smiles"],
            "value": columns["mean"] / scale,
            "units": spec.shown_units(),
            "lower": columns["lower"] / scale,
            "upper": columns["upper"] / scale,
            "source": source.astype(str),
            "level": np.where(source == "failed", "", spec.reference),
            "latent_distance": columns["distance"],
            "note": [
                problem or "; ".join([outside] * (kind == "extrapolated") + own + list(candidate.notes))
                for candidate, problem, kind, own in zip(candidates, problems, source, notes, strict=True)
            ],
        }
    )
    if not (spec.replay or spec.is_external()):  # where each row stands alone
        _take_known(table, folder, candidates)
    own = candidates.table[[name for name in candidates.table if name.startswith(INPUT)]]
    own = own.rename(columns=lambda name: name.removeprefix(INPUT))
    own = own[[name for name in own if not any(own[name].equals(table[key]) for key in ("id", "smiles"))]]
    return pd.concat([table, own.rename(columns=lambda name: f"input_{name}" if name in table else name)], axis=1)


def _take_known(table: pd.DataFrame, folder: Folder, candidates: Roster) -> None:
    """A candidate whose reference value the campaign has is not predicted."""
    with suppress(OSError, ValueError):  # the first campaigns stored no keys
        known = pd.read_parquet(folder.results, columns=["value", "units", "source", "note"])
        known["key"] = pd.read_parquet(folder.roster, columns=["key"])["key"]
        known = known[known["source"].isin(["computed", "imported"]) & (known["key"] != 0)].drop_duplicates("key")
        for found in candidates.table[["key"]].reset_index().merge(known).to_dict("records"):
            value = found["value"] * kcal_per(found["units"]) / kcal_per(table["units"].iat[0])
            names = ["value", "lower", "upper", "source", "note"]
            table.loc[found["index"], names] = [value, value, value, found["source"], found["note"]]
