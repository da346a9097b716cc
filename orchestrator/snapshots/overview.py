"""What the charts show, as one small document that a watcher reads without the database, whatever the pool's size."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per
from ccladder.db.records import Attempt, Decision
from ccladder.models.records import Atlas
from ccladder.orchestrator.settings.spec import Spec

ATTEMPTS = 1500  # on the timeline
_SCORED, _STEPS = 1500, 200  # points of the parity chart, and of the coverage curve
_UNCALIBRATED = 2.132  # spreads: half the 90% interval of a Student-t error with 4 degrees of freedom


def rung_counts(spec: Spec, decisions: Sequence[Decision], cheap: pd.DataFrame) -> list[dict[str, Any]]:
    """Cheapest first. `cheap` has the columns that came with the input."""
    states, seconds = Counter((d.level, d.state) for d in decisions), Counter[str]()
    for decision in decisions:
        seconds[decision.level] += decision.core_seconds  # type: ignore[assignment]
    given = {name: int(cheap[name].count()) for name in spec.cheap if name in cheap}
    return [
        {
            "level": level,
            "done": given.get(level, states[level, "done"]),
            "running": states[level, "open"],
            "failed": states[level, "failed"],
            "core_seconds": seconds[level],
        }
        for level in (*spec.cheap, *(spec.ladder or ()), spec.reference)
    ]


def geometries_document(spec: Spec, candidates: Roster) -> dict[str, Any]:
    """The geometries that each rung uses in this pool, and whether any has helium that is held in place."""
    if spec.replay:
        return {}
    from ccladder.orchestrator.recipes.geometries import has_fixed_helium
    from ccladder.orchestrator.recipes.ladder import recipes

    examples = [candidates[row] for row in candidates.table["kind"].drop_duplicates().index]
    names = {level: set(map(recipe.geometry_name, examples)) for level, recipe in recipes(spec).items()}
    return {
        "geometries": {level: sorted(found - {""}) for level, found in names.items()},
        "fixed_helium": any(map(has_fixed_helium, examples)),
    }


def overview_document(
    spec: Spec, table: pd.DataFrame, decisions: Sequence[Decision], history: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """Each point of `history` gives the ledger `position` from which its model's intervals, of `half_width`, held."""
    scored = [d for d in decisions if d.level == spec.reference and d.state == "done" and d.spread]
    scored = [d for d in scored if d.predicted is not None]
    predicted, value, spread = (
        np.array([getattr(d, name) for d in scored], dtype=float) / kcal_per(spec.shown_units())
        for name in ("predicted", "value", "spread")
    )
    model = np.searchsorted([point["position"] for point in history], [d.position for d in scored], side="right")
    held = np.abs(value - predicted) <= spread * np.array([_UNCALIBRATED, *(p["half_width"] for p in history)])[model]
    counts = np.unique(np.linspace(1, len(scored), _STEPS).astype(int)) if scored else np.zeros(0, int)
    latest = scored[-_SCORED:]
    return {
        "spec": spec.model_dump(mode="json", exclude={"site", "dask"}),
        "history": list(history),
        "scored": {
            "count": len(scored),
            "error": float(np.abs(value - predicted).mean()) if scored else None,
            **_named(table, [d.row for d in latest]),
            "why": [d.why for d in latest],
            "predicted": predicted[-_SCORED:].tolist(),
            "value": value[-_SCORED:].tolist(),
        },
        "coverage": {
            "count": counts.tolist(),
            "share": (held.cumsum()[counts - 1] / counts).tolist(),
            "calibrated": bool((model > 0).all()),
        },
    }


def _named(table: pd.DataFrame, rows: list[int]) -> dict[str, list[Any]]:
    return {"row": rows, "id": table["id"].iloc[rows].str.slice(0, 80).tolist()}


def atlas_document(atlas: Atlas, rows: np.ndarray, table: pd.DataFrame) -> dict[str, Any]:
    """`rows` are the candidates that the models know."""
    x, y = np.nan_to_num(atlas.places).round(4).T.tolist()
    return _named(table, rows[atlas.rows].tolist()) | {"x": x, "y": y, "shares": np.nan_to_num(atlas.shares).tolist()}


def attempt_rows(attempts: Sequence[Attempt]) -> list[dict[str, Any]]:
    """An attempt that was lost before it began has no place on the timeline."""
    names = ("label", "host", "started", "ended", "cause")
    return [{name: getattr(attempt, name) for name in names} for attempt in attempts[-ATTEMPTS:] if attempt.started]
