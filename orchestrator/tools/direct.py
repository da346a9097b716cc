"""`compute`: one property of every candidate at one level, with no learning."""

from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.levels import parse_level
from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per, unit
from ccladder.orchestrator.calls import Counter
from ccladder.orchestrator.filling.outright import fill_all
from ccladder.orchestrator.folder import PARTS
from ccladder.orchestrator.recipes.ladder import configured, default_reference, recipe_for
from ccladder.orchestrator.settings.spec import Resources, checked_level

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
