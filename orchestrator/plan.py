"""What a campaign is likely to cost, before anything is spent."""

from typing import Any

import numpy as np

from ccladder.chem.roster import Roster
from ccladder.models.records import Goal
from ccladder.orchestrator.ladder import recipes
from ccladder.orchestrator.options import parse_budget
from ccladder.orchestrator.prices import Prices
from ccladder.orchestrator.replay import read_columns
from ccladder.orchestrator.site import load_site
from ccladder.orchestrator.spec import Spec, likely_labels


def plan(spec: Spec, candidates: Roster) -> dict[str, Any]:
    read_columns(spec, candidates, spec.cheap)
    ladder, pool = recipes(spec), load_site(spec)["main"]
    prices = Prices(candidates, ladder, spec.first_rungs(), pool.limits().memory)
    seconds = prices.seconds().replace(np.inf, np.nan)
    reference, budget = seconds[spec.reference].dropna(), parse_budget(spec.budget)
    labels = len(reference) if spec.goal() == Goal() else likely_labels(len(reference), spec.goal())
    labels = min(labels, budget.references or labels)
    share = labels / max(len(reference), 1)
    first = seconds[list(spec.first_rungs())].sum().sum()
    likely = first + share * (reference.sum() + seconds[list(spec.middle_rungs())].sum().sum())
    alone = Prices(candidates, {spec.reference: ladder[spec.reference]}, (), pool.limits().memory).seconds()
    blocked = np.flatnonzero(seconds[spec.reference].isna()).tolist()
    obstacles = [(candidates[row], found) for row in blocked if (found := prices.obstacle(row, spec.reference))]
    return {
        "property": spec.property,
        "reference": spec.reference,
        "geometry": " or ".join(sorted(set(prices.geometries(spec.reference)) - {""})),
        "ladder": [*spec.cheap, *(spec.ladder or ())],
        "candidates": len(candidates),
        "likely_references": labels,
        "core_hours": {
            "likely": min(likely, budget.core_seconds or likely) / 3600,
            "reference_on_all": alone.replace(np.inf, np.nan).sum().sum() / 3600,
            "each_level_on_all": (seconds.sum() / 3600).to_dict(),
        },
        "workers": pool.slots,
        "worker_memory": pool.limits().memory,
        "peak_memory": int(prices.peaks().where(seconds.notna(), 0).to_numpy().max(initial=0)),
        "too_large": [{"id": c.id, "reason": found.reason} for c, found in obstacles if found.predictable],
        "rejected": [
            {"id": c.id, "line": c.line, "reason": found.reason} for c, found in obstacles if not found.predictable
        ],
    }
