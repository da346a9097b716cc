"""What a campaign is likely to cost, before anything is spent."""

from typing import Any

import numpy as np

from ccladder.chem.roster import Roster
from ccladder.models.records import Goal
from ccladder.orchestrator.control.learning import originals
from ccladder.orchestrator.control.reach import out_of_reach
from ccladder.orchestrator.filling.by_hand import HandFiller
from ccladder.orchestrator.recipes.ladder import recipes
from ccladder.orchestrator.recipes.prices import Prices
from ccladder.orchestrator.settings.external import is_by_hand
from ccladder.orchestrator.settings.options import parse_budget
from ccladder.orchestrator.settings.site import load_site
from ccladder.orchestrator.settings.spec import Spec, likely_labels


def plan(spec: Spec, candidates: Roster) -> dict[str, Any]:
    """What the user's own program will cost is not known, and is left out."""
    ladder, pool, by_hand = recipes(spec), load_site(spec)["main"], is_by_hand(spec)
    prices = Prices(candidates, ladder, spec.first_rungs(), pool.limits().memory)
    seconds, why = prices.seconds(), prices.obstacle
    if by_hand:
        filler = HandFiller(spec, candidates, None)
        seconds[spec.reference], why = filler.prices()[spec.reference], filler.obstacle
    blocked = out_of_reach(spec, candidates, seconds[spec.reference], why)
    seconds = seconds.replace(np.inf, np.nan)
    seconds.loc[list(blocked), [*spec.middle_rungs(), spec.reference]] = np.nan
    seconds[spec.reference] *= not spec.is_external()
    seconds.loc[originals(spec, candidates) != np.arange(len(candidates))] = np.nan
    covered, budget = seconds[spec.reference].notna().to_numpy(), parse_budget(spec.budget)
    covers = int(covered.sum())
    labels = covers if spec.goal() == Goal() else likely_labels(covers, spec.goal())
    labels = labels if budget.references is None else min(labels, budget.references)
    first = seconds[list(spec.first_rungs())].sum().sum()
    likely = first + labels / max(covers, 1) * seconds[[*spec.middle_rungs(), spec.reference]].sum().sum()
    obstacles = [(candidates[row], found) for row, found in blocked.items()]
    return {
        "property": spec.property,
        "reference": spec.reference,
        "external": "by hand" if by_hand else "by the workers" if spec.is_external() else None,
        "geometry": "" if by_hand else " or ".join(sorted(set(prices.geometries(spec.reference)) - {""})),
        "ladder": [*spec.cheap, *(spec.ladder or ())],
        "candidates": len(candidates),
        "covers": covers,
        "likely_references": labels,
        "core_hours": {
            "likely": float(min(likely, budget.core_seconds or likely)) / 3600,
            "reference_on_all": None
            if spec.is_external()
            else float(prices.alone(spec.reference)[covered].sum()) / 3600,
            "each_level_on_all": (seconds.sum() / 3600).to_dict(),
        },
        "workers": pool.slots,
        "worker_memory": pool.limits().memory,
        "peak_memory": int(prices.peaks().where(seconds > 0, 0).to_numpy().max(initial=0)),
        "too_large": [{"id": c.id, "reason": found.reason} for c, found in obstacles if found.predictable],
        "rejected": [
            {"id": c.id, "line": c.line, "reason": found.reason} for c, found in obstacles if not found.predictable
        ],
    }
