"""Where one candidate's value came from: its calculations, or the model and its neighbours, and why."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ccladder.chem.candidates import Candidate
from ccladder.chem.elements import has_metal
from ccladder.chem.errors import CcladderError, InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.levels import EXTERNAL, XTB, parse_level
from ccladder.chem.multireference import cutoffs, verdict
from ccladder.chem.roster import CANDIDATE
from ccladder.chem.units import kcal_per
from ccladder.db.reader import Reader
from ccladder.db.records import Decision, StateEnergy
from ccladder.orchestrator.folder import EXTRAS, PARTS, Folder
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.watching.listing import Listing
from ccladder.orchestrator.watching.watcher import Watcher
from ccladder.orchestrator.wording import STRATEGIES, energy
from ccladder.workers.calculations import RESULT, Calculation, Result

#: For the ledger's reasons.
_CHOSEN = {
    "seed": "it was drawn at random to start the model",
    "audit": "it was drawn at random for the audit, which tests the model",
    "far from the labels": "it lay far from the labelled candidates in the latent space",
    "lowers the pool's error most": "it promised the largest drop in the pool's error per core-second",
    "interval too wide": "its interval was wider than the tolerance",
    "may be a hit": "it was in doubt whether it is a hit",
}
_ENDINGS = {"target-met": "before the goal was met", "budget-spent": "before the campaign ended"}
_LARGEST_SITE = 70  # atoms, for which xTB takes a fraction of a second
_COLUMNS = ("id", "row", "smiles", "value", "lower", "upper", "units", "source", "level", "geometry", "note")


def provenance(watcher: Watcher, row: int) -> dict[str, Any]:
    """Without the database it still has what the snapshots hold, and a `problem`."""
    status, listing = watcher.folder.status(), watcher.listing()
    if not 0 <= row < len(listing):
        raise InputError(f"there is no row {row}: they run from 0 to {len(listing) - 1}")
    (cells,) = listing.rows([row])
    document: dict[str, Any] = {name: cells.pop(name) for name in _COLUMNS}
    nearest, original, requests, problem = cells.pop("nearest"), cells.pop("original"), None, None
    unknown = Candidate(document["id"])
    try:
        with watcher.reader() as reader:
            spec = Spec.model_validate_json(reader.spec())
            candidate = CANDIDATE.validate_json(reader.candidates([original])[original])
            trace = partial(_calculations, spec, candidate, reader, watcher.folder)
            requests = [_request(decision, spec, trace) for decision in reader.decisions(original)]
    except CcladderError as error:
        candidate, problem = listing.candidates([original]).get(original, unknown), str(error)
    own = candidate if original == row else listing.candidates([row]).get(row, unknown)
    predicted = document["source"] in ("predicted", "extrapolated") and document["level"] == status["reference"]
    twin = "" if original == row else f"It is a duplicate, and shares the work on {listing.rows([original])[0]['id']}. "
    return document | {
        "property": status["property"],
        "conditions": status.get("conditions", ""),
        "namesakes": [other for other in listing.named(document["id"])[:20] if other != row],
        "charge": candidate.charge,
        "multiplicity": candidate.multiplicity,
        "structure": _structure(candidate.frames[0].geometry) if candidate.frames else None,
        "columns": {name: value for name, value in cells.items() if value is not None},
        "input": {name: text for name, text in own.columns.items() if text not in ("", own.id, own.smiles)},
        "why": twin + _why(document, requests, status, listing),
        "model": _model(status, listing, cells["latent_distance"], nearest) if predicted else None,
        "requests": requests or [],
        "site": _site(requests or []),
        "reactions": _reactions(candidate),
        "problem": problem,
    }


def _structure(geometry: Geometry | None) -> dict[str, Any] | None:
    return {"symbols": list(geometry.symbols), "coordinates": geometry.positions.tolist()} if geometry else None


def _request(decision: Decision, spec: Spec, trace: Callable[[str], list[dict[str, Any]]]) -> dict[str, Any]:
    scale, detail = kcal_per(spec.shown_units()), decision.detail
    numbers = {name: getattr(decision, name) for name in ("value", "predicted", "spread")}
    computed = not (spec.replay or detail.imported)
    return {name: None if kcal is None else kcal / scale for name, kcal in numbers.items()} | {
        "level": decision.level,
        "why": decision.why,
        "state": decision.state,
        "imported": detail.imported,
        "core_seconds": decision.core_seconds,
        "notes": list(detail.notes),
        "extras": {name: x / scale if name in PARTS else x for name, x in detail.extras.items() if name in EXTRAS},
        "states": [_state(state) for state in detail.states],
        "calculations": trace(decision.level) if computed else [],
    }


def _state(state: StateEnergy) -> dict[str, Any]:
    kind = has_metal(state.geometry.symbols), state.multiplicity
    judged = verdict(state.diagnostics, *kind) if state.diagnostics.keys() & cutoffs(*kind) else ""
    return asdict(state) | {"geometry": _structure(state.geometry), "verdict": judged}


def _calculations(spec: Spec, candidate: Candidate, reader: Reader, folder: Folder, level: str) -> list[dict[str, Any]]:
    """No graph is stored. The level's recipe is run again, and whatever it looks up lies behind the value."""
    from ccladder.orchestrator.recipes.ladder import recipes

    programs = json.loads(folder.programs.read_bytes()) if folder.programs.exists() else {}
    if level.startswith(EXTERNAL) and parse_level(level).method not in programs:
        return []  # the user computes it by hand
    asked: dict[str, tuple[Calculation, Result | None]] = {}

    def lookup(task: Calculation) -> Result | None:
        if task.is_external:
            task = replace(task, options=tuple(sorted(programs.get(task.method, {}).items())))
        if task.key not in asked:
            stored = reader.result(task.key)
            asked[task.key] = task, RESULT.validate_json(stored) if stored else None
        return asked[task.key][1]

    if recipe := recipes(spec).get(level):
        recipe.evaluate(candidate, lookup)
    return [_calculation(task, result, reader) for task, result in asked.values()]


def _calculation(task: Calculation, result: Result | None, reader: Reader) -> dict[str, Any]:
    kept = ("host", "started", "ended", "core_seconds", "peak_memory", "cause", "reason", "log_tail")
    attempts = [
        {name: getattr(attempt, name) for name in kept} | {"other_campaign": other}
        for attempt, other in reader.attempts_at(task.key)
    ]
    found = result or Result({})
    geometry = found.geometry or task.geometry
    return {
        "key": task.key,
        "kind": task.kind,
        "level": task.label.removeprefix(task.kind).strip(),
        "formula": _formula(geometry.symbols) if geometry else task.smiles,
        "charge": task.charge,
        "multiplicity": task.multiplicity,
        "options": {} if task.is_external else dict(task.options),
        "done": result is not None,
        "geometry": _structure(geometry),
        "energies": found.energies,
        "diagnostics": found.diagnostics,
        "notes": list(found.notes),
        "frequencies": list(found.arrays.get("frequencies", ())),
        "versions": found.versions,
        "core_seconds": sum(attempt["core_seconds"] for attempt in attempts),
        "attempts": attempts,
    }


def _formula(symbols: tuple[str, ...]) -> str:
    """It tells a fragment's or an atom's calculation from the candidate's own."""
    counts = Counter(sorted(symbols, key=lambda symbol: (symbol != "C", symbol != "H" or "C" not in symbols, symbol)))
    return "".join(f"{symbol}{count if count > 1 else ''}" for symbol, count in counts.items())


def _model(status: dict[str, Any], listing: Listing, distance: float | None, nearest: list[int]) -> dict[str, Any]:
    return {
        "learner": STRATEGIES[status["strategy"]][0],
        "labels": status["candidates"]["computed"] + status["candidates"]["imported"],
        "cheap_levels": status["ladder"],
        "latent_distance": distance,
        "neighbours": [{name: row[name] for name in ("id", "row", "smiles", "value")} for row in listing.rows(nearest)],
    }


def _why(row: dict[str, Any], requests: list[dict[str, Any]] | None, status: dict[str, Any], listing: Listing) -> str:
    """Why it was or was not promoted to the reference."""
    units = row["units"]
    if requests is None:
        return "The ledger, which has the reasons, could not be read."
    if request := next((request for request in requests if request["level"] == status["reference"]), None):
        if request["why"] == "imported":
            return "Its reference value was imported, so it was never requested."
        text = f"It was sent to the reference because {_CHOSEN.get(request['why'], repr(request['why']))}."
        if request["predicted"] is not None:
            text += f" The model then predicted {energy(request['predicted'], units)} {units}"
            text += f", with an expected error of {energy(request['spread'], units)}."
        if request["state"] == "failed":
            return f"{text} That failed: {request['notes'][0]}."
        return f"{text} Its value has not come yet." if request["state"] == "open" else text
    if row["source"] == "predicted":
        when = _ENDINGS.get(status["state"], "so far")
        text = f"It was not sent to the reference {when}. Candidates are {STRATEGIES[status['strategy']][1]}"
        text += ", and it was not." if status["strategy"] == "random" else ": others came first, and no audit drew it."
        share = listing.share_wider(row["row"])
        return f"{text} Of the predicted candidates, {f'{share:.0%}' if share else 'none'} have a wider interval."
    if row["value"] is not None and row["level"] != status["reference"]:
        return f"It has no reference value and no forecast, so the fragment correction {row['level']} stands in."
    if row["source"] == "pending":
        return "It has not been sent to the reference, and there is no model yet to predict it."
    return f"It could not be sent to the reference: {row['note']}."


def _site(requests: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The electrons that each atom loses when the charge changes. Where no level kept its populations, xTB is asked."""
    pairs = [(request["level"], *request["states"]) for request in requests if len(request["states"]) == 2]
    pairs = [(level, first, last) for level, first, last in pairs if first["charge"] != last["charge"]]
    for level, first, last in reversed(pairs):
        if first["populations"] and last["populations"]:
            losses = [a - b for a, b in zip(first["populations"], last["populations"], strict=True)]
            low = parse_level(level).parts[-1].at(None)
            method = f"{'Mulliken' if low.method == XTB else 'natural'} populations at {low}"
            return {"method": method, "geometry": first["geometry"], "losses": losses}
    if not pairs or len(pairs[-1][1]["geometry"]["symbols"]) > _LARGEST_SITE:
        return None
    from ccladder.models.features.electronic import population_losses
    from ccladder.models.features.graph import Graph
    from ccladder.models.records import StateView

    states = pairs[-1][1:]
    geometries = [Geometry.of(*state["geometry"].values()) for state in states]
    start, end = (StateView(1, s["charge"], s["multiplicity"], g) for s, g in zip(states, geometries, strict=True))
    found = population_losses(start, end, *map(Graph.of_geometry, geometries))
    site = {"method": "Mulliken populations at gfn2-xtb", "geometry": states[0]["geometry"]}
    return None if found is None else site | {"losses": found.tolist()}


def _reactions(candidate: Candidate) -> dict[str, str]:
    """The balanced reactions of the connectivity-based hierarchy, but for those that leave the molecule whole."""
    from ccladder.chem.fragments import RUNGS, FragmentError, reaction

    found = {}
    structure = candidate.smiles or (candidate.frames[0].geometry if candidate.frames else None)
    for rung in RUNGS if structure and not candidate.problem else ():
        with suppress(FragmentError):
            balanced = reaction(structure or "", rung, candidate.charge or 0)
            if balanced.terms != ((balanced.molecule, 1),):
                found[f"CBH-{rung}"] = str(balanced)
    return found
