"""Values without a campaign of their own: computed outright, or predicted by a finished campaign's model."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.levels import parse_level
from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per, unit
from ccladder.db.records import PARTS
from ccladder.orchestrator.calls import Counter
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.filling import replay
from ccladder.orchestrator.filling.outright import fill_all
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.intake.columns import read_columns
from ccladder.orchestrator.recipes.ladder import configured, default_reference, recipe_for, recipes
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.spec import Resources, Spec, checked_level

_STATE_FIELDS = ("charge", "multiplicity", "energy", "diagnostics")


def compute(
    candidates: Roster,
    prop: str,
    level: str | None,
    units: str | None,
    resources: Resources,
    progress: Counter | None,
    **settings: Any,
) -> pd.DataFrame:
    """`settings` are `solvent`, `electrode` and `zpe`."""
    parsed = parse_level(level := checked_level(level or default_reference(candidates), "level"))
    recipe = recipe_for(configured(prop, **settings), parsed, parsed)
    units = unit(units or recipe.prop.units)
    filled = fill_all(candidates, {level: recipe}, resources, progress)
    rows = []
    for row, candidate in enumerate(candidates):
        result = filled[row, level]
        states = [{key: getattr(s, key) for key in _STATE_FIELDS} for s in result.detail.states]
        extras = {
            name: value / kcal_per(units) if name in PARTS else value for name, value in result.detail.extras.items()
        }
        rows.append(
            {
                "id": candidate.id,
                "smiles": candidate.smiles or "",
                "value": np.nan if result.value is None else result.value / kcal_per(units),
                "units": units,
                "level": level,
                "geometry": recipe.geometry_name(candidate),
                "states": states,
                **extras,
                "core_seconds": result.core_seconds,
                "note": "; ".join(result.detail.notes + candidate.notes),
            }
        )
    return pd.DataFrame(rows)


def predict(
    folder: Folder, spec: Spec, candidates: Roster, units: str | None, resources: Resources, progress: Counter | None
) -> pd.DataFrame:
    """`units` are those of the input's cheap columns too. No audit has seen these rows, so there is no claim."""
    from ccladder.models import model
    from ccladder.orchestrator.control.subjects import Subjects, with_extras

    if not folder.model.exists():
        raise InputError(f"{folder.path} has no model yet; resume it first")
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
    return pd.DataFrame(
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
