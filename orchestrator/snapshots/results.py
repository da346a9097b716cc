"""The table of results and the status document, as of now."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ccladder.chem.electrodes import electrode
from ccladder.chem.levels import EXTERNAL, G4MP2
from ccladder.chem.properties import UNBOUND
from ccladder.chem.roster import Roster
from ccladder.chem.units import kcal_per
from ccladder.models.records import Advice, Claim, Floats, Mask
from ccladder.orchestrator.control.learning import Learning
from ccladder.orchestrator.folder import EXTRAS, NEAREST, ORIGINAL, PARTS
from ccladder.orchestrator.settings.spec import Spec
from ccladder.workers.failures import BONDS_CHANGED

SOURCES = ("computed", "imported", "predicted", "extrapolated", "pending", "failed")
_ESTIMATE_WIDTH = 12.0  # kcal/mol; ccladder's own: 90% of Laplace errors whose mean size is 5
_SUSPECT = "this value is far from what the others suggest; check the structure and its electronic state"


def results_table(
    spec: Spec, geometries: pd.Categorical, learning: Learning, over: bool, earlier: pd.DataFrame | None
) -> pd.DataFrame:
    """One row per candidate, in `spec.shown_units()`. Columns of energies are listed in `attrs`.

    Until there is a forecast, the predictions are those of the `earlier` table.
    """
    candidates, ledger = learning.candidates, learning.ledger
    size, rows, advice = len(candidates), learning.rows, learning.advice
    value, lower, upper, distance = np.full((4, size), np.nan)
    scale = kcal_per(spec.shown_units())
    source = np.full(size, "pending", dtype=object)
    if advice and (forecast := advice.forecast):
        value[rows], lower[rows], upper[rows] = forecast.mean, forecast.lower, forecast.upper
        distance[rows], source[rows] = forecast.distance, "predicted"
    elif earlier is not None:
        kept = np.flatnonzero(earlier["latent_distance"].notna())
        value[kept], lower[kept], upper[kept] = earlier[["value", "lower", "upper"]].iloc[kept].T.to_numpy() * scale
        distance[kept], source[kept] = earlier["latent_distance"].iloc[kept], "predicted"
    notes: dict[int, tuple[str, ...]] = {}
    for level in spec.ladder or ():  # a higher rung knows better
        for row, decision in ledger.at(level).items():
            if decision.state == "done":
                notes[row] = tuple(f"at {level}, {note}" for note in decision.detail.notes)
            elif decision.state == "failed":
                notes[row] = (*notes.get(row, ()), f"{level} failed: {decision.detail.notes[0]}")
    reasons = {row: obstacle.reason for row, obstacle in learning.obstacles.items()}
    for row, decision in ledger.at(spec.reference).items():
        if decision.state == "done":
            value[row] = lower[row] = upper[row] = decision.value
            source[row], notes[row] = ("imported" if decision.detail.imported else "computed", decision.detail.notes)
            reasons.pop(row, None)
        elif decision.state == "failed":
            reasons[row] = f"the reference failed: {decision.detail.notes[0]}"
    levels = np.full(size, spec.reference, dtype=object)
    for row, estimate in learning.estimates().items():
        if np.isnan(value[row]):
            value[row], lower[row], upper[row] = estimate, estimate - _ESTIMATE_WIDTH, estimate + _ESTIMATE_WIDTH
            source[row], levels[row] = "extrapolated", spec.estimating_rung()
            notes[row] = (*filter(None, [reasons.pop(row, None)]), *notes.get(row, ()))
    for row, doubt in learning.doubts().items():
        notes[row] = (*notes.get(row, ()), doubt)
    hopeless = ~np.isin(np.arange(size), rows)
    for row, reason in reasons.items():
        source[row] = "extrapolated" if source[row] == "predicted" else "failed" if over or hopeless[row] else "pending"
        notes[row] = (reason, *notes.get(row, ()))
    for row in rows[list(advice.suspects)] if advice else ():
        notes[row] = (*notes.get(row, ()), _SUSPECT)
    rungs = learning.cheap()[[*spec.cheap, *spec.first_rungs()]]
    rungs = rungs.assign(**{level: ledger.values(level) for level in spec.middle_rungs()})
    has_value = pd.Series(value).notna()
    ours = pd.Series({row: "; ".join(texts) for row, texts in notes.items()}, dtype=str).reindex(
        range(size), fill_value=""
    )
    table = pd.DataFrame(
        {
            "id": candidates.table["id"],
            "smiles": candidates.table["smiles"],
            "value": value / scale,
            "units": spec.shown_units(),
            "lower": lower / scale,
            "upper": upper / scale,
            "source": pd.Series(source, dtype=str),
            "level": pd.Series(levels, dtype=str).where(has_value, ""),
            "geometry": pd.Series(geometries).astype(str).where(has_value, ""),
            "latent_distance": distance,
            "note": ours,
        }
    )
    if spec.goal().find:
        table = table.assign(**_hits(table, rows, advice))
    extras = _extras(spec, learning, has_value, scale)
    table = table.assign(**extras)
    guessed = np.where(table["source"].isin(["predicted", "extrapolated"]), value, np.nan)
    loose = unbound(spec, candidates, guessed, np.asarray(extras.get("solvent_term", np.nan)) * scale)
    table.loc[loose, "note"] = (table["note"][loose] + f"; {UNBOUND}").str.lstrip("; ")
    rungs = rungs.rename(columns=lambda name: f"input_{name}" if name in table else name)
    table = pd.concat([table, rungs / scale], axis=1)
    # A duplicate is never requested: it has its original's row, under its own name.
    if (learning.originals != np.arange(size)).any():
        table = table.iloc[learning.originals].reset_index(drop=True).assign(**candidates.table[["id", "smiles"]])
    table["note"] = (table["note"] + "; " + candidates.notes()).str.strip("; ")
    table.attrs["energies"] = ["value", "lower", "upper", *rungs, *(name for name in extras if name in PARTS)]
    return table


def unbound(spec: Spec, candidates: Roster, values: Floats, solvent_terms: Floats) -> Mask:
    """The rows whose value implies an anion that would not hold its electron in the gas phase. All is in kcal/mol."""
    if spec.property == "reduction-potential":
        values = values - solvent_terms + electrode(spec.electrode or "SHE")[1] * kcal_per("V")
    elif spec.property not in ("vertical-ea", "adiabatic-ea"):
        return np.zeros(len(values), bool)
    kinds = candidates.table["kind"]  # those of one kind have one charge
    charges = {kind: candidates[row].charge for row, kind in kinds[values < 0].drop_duplicates().items()}
    return (values < 0) & kinds.isin([kind for kind, n in charges.items() if n is not None and n <= 0]).to_numpy()


def _extras(spec: Spec, learning: Learning, has_value: pd.Series, scale: float) -> dict[str, pd.Series]:
    """The reference's own. The solvent term is the same at every level, so a predicted row has it too."""
    found: dict[str, dict[int, float]] = {name: {} for name in EXTRAS}
    for level in (*(spec.ladder or ()), spec.reference):
        for row, decision in learning.ledger.at(level).items():
            for name, number in decision.detail.extras.items():
                if name in found and (level == spec.reference or name == "solvent_term"):
                    found[name][row] = number / scale if name in PARTS else number
    return {name: pd.Series(rows).reindex(has_value.index).where(has_value) for name, rows in found.items() if rows}


def _hits(table: pd.DataFrame, rows: np.ndarray, advice: Advice | None) -> dict[str, np.ndarray]:
    """A molecule whose bonds changed is no longer the one that was asked about."""
    probability, hit = np.full(len(table), np.nan), np.zeros(len(table), bool)
    if advice and advice.screening:
        probability[rows], hit[rows] = advice.screening.probability, advice.screening.hit
    changed = table["note"].str.contains(BONDS_CHANGED, regex=False).to_numpy()
    return {"hit": hit & ~changed, "hit_probability": np.where(changed, 0.0, probability)}


def for_watchers(table: pd.DataFrame, learning: Learning) -> pd.DataFrame:
    columns: dict[str, Any] = {ORIGINAL: learning.originals} if (learning.originals != table.index).any() else {}
    if learning.advice and learning.advice.forecast:
        among = learning.advice.forecast.among(learning.rows).nearest
        nearest = np.full((among.shape[1], len(table)), -1, dtype=np.int32)
        nearest[:, learning.rows] = among.T
        columns |= {f"{NEAREST}{rank}": rows[learning.originals] for rank, rows in enumerate(nearest)}
    return table.assign(**columns)


def shown(kcal: float | None, scale: float) -> float | None:
    return None if kcal is None or not np.isfinite(kcal) else float(kcal) / scale


def _has_zpe(spec: Spec) -> bool | None:
    """Neither a replayed table nor the user's own program says."""
    if spec.replay or (spec.reference.startswith(EXTERNAL) and not spec.zpe):
        return None
    return spec.zpe or spec.reference.startswith(G4MP2)


def conditions(spec: Spec) -> str:
    """What the values include."""
    zero_point = {True: "with zero-point energy", False: "without zero-point energy", None: ""}[_has_zpe(spec)]
    if not spec.solvent:
        return zero_point and f"Values are for the gas phase, {zero_point}"
    name, volts = electrode(spec.electrode or "SHE")
    against = f"an electrode at {name}" if name.endswith(" V") else f"{name} ({volts:.4g} V absolute)"
    where = ", ".join(filter(None, [f"Potentials are in {spec.solvent} against {against}", zero_point]))
    return f"{where}. The SMD solvent term's own error lies outside the error bound and the intervals"


def status_document(
    spec: Spec, table: pd.DataFrame, advice: Advice | None, geometries: pd.Categorical, covers: int = 0
) -> dict[str, Any]:
    """`covers`: the candidates that can have the reference, for as long as there is no advice to say so."""
    goal, scale = spec.goal(), kcal_per(spec.shown_units())

    counts, claim = Counter(table["source"].value_counts().to_dict()), advice.claim if advice else Claim(covers)
    claim = claim if claim.covers else Claim(0)  # no error over no candidates is no good news
    status: dict[str, Any] = {
        "property": spec.property,
        "reference": spec.reference,
        "geometry": " or ".join(sorted(set(geometries.categories) - {""})),
        "conditions": conditions(spec),
        "zpe": _has_zpe(spec),
        "solvent": spec.solvent,
        "electrode": electrode(spec.electrode or "SHE")[0] if spec.solvent else None,
        "ladder": [*spec.cheap, *(spec.ladder or ())],
        "strategy": spec.strategy,
        "units": spec.shown_units(),
        "target": shown(goal.target, scale),
        "tolerance": shown(goal.tolerance, scale),
        "budget": spec.budget,
        "candidates": {"total": len(table)} | {source: counts[source] for source in SOURCES},
        "error": {
            "estimate": shown(claim.estimate, scale),
            "upper_bound": shown(claim.upper_bound, scale),
            "predicted_rows": shown(claim.rest, scale),
            "covers": claim.covers,
        },
    }
    if goal.find:
        found = advice and advice.screening
        status["hits"] = {
            "find": spec.find,
            "count": int(table["hit"].sum()),
            "expected_missed": found and float(found.expected_missed),
            "expected_false": found and float(found.expected_false),
        }
    return status
