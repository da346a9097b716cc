"""Wavefunction diagnostics predicted from a campaign's own results (Duan, Chu, Nandy and Kulik, 2022)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from ccladder.chem.errors import InputError
from ccladder.chem.levels import parse_level
from ccladder.chem.multireference import DIAGNOSTICS, LABELS
from ccladder.db.records import StateEnergy
from ccladder.models.diagnostics import DiagnosticsModel
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.stored import load_roster, open_store, stored_spec


def _known(states: Sequence[StateEnergy]) -> pd.DataFrame:
    rows = [state.diagnostics | {"charge": state.charge, "multiplicity": state.multiplicity} for state in states]
    return pd.DataFrame(rows, columns=[*DIAGNOSTICS["dft"], "charge", "multiplicity"])


@dataclass(frozen=True)
class LearnedDiagnostics:
    model: DiagnosticsModel
    #: Of the DFT diagnostics that it takes.
    basis: str

    @classmethod
    def of(cls, campaign: str | Path) -> Self:
        """A state that several candidates share counts once. The dearest rung that has a diagnostic gives it."""
        folder = Folder(campaign)
        with open_store(folder) as store:
            spec, candidates, decisions = stored_spec(store), load_roster(folder, store), store.decisions()
        rungs = [*(() if spec.replay else spec.ladder or ()), spec.reference]
        source = next((name for name in rungs[:-1] if (level := parse_level(name)).diagnosed and level.is_dft), None)
        if source is None:
            raise InputError(f"{folder.path} has no DFT diagnostics to learn from; run it with --ladder paper-dft")
        found: dict[tuple[int, int, int], dict[str, float]] = defaultdict(dict)
        for decision in sorted((d for d in decisions if d.level in rungs), key=lambda d: rungs.index(d.level)):
            for state in decision.detail.states:
                found[decision.row, state.charge, state.multiplicity] |= state.diagnostics
        distinct = {
            (state.geometry, state.charge, state.multiplicity): (decision.row, state)
            for decision in decisions
            for state in (decision.detail.states if decision.level == source else ())
        }.values()
        states = [replace(s, diagnostics=found[row, s.charge, s.multiplicity]) for row, s in distinct]
        dearer = [name for name in LABELS if name not in DIAGNOSTICS["dft"]]
        wanted = pd.DataFrame([state.diagnostics for state in states], columns=dearer)
        series = [candidates[row].columns.get("series") or candidates[row].id for row, _ in distinct]
        model = DiagnosticsModel.fit([state.geometry for state in states], _known(states), wanted, series)
        return cls(model, str(parse_level(source).basis))

    def columns(self, states: Sequence[StateEnergy]) -> list[dict[str, float | str]]:
        """For each state, the diagnostics that it lacks with their 90% intervals, and `predicted`, their names."""
        forecast = self.model.predict([state.geometry for state in states], _known(states))
        rows: list[dict[str, float | str]] = []
        for index, state in enumerate(states):
            undefined = {"d2"} if state.multiplicity > 1 else set()
            names = [name for name in forecast.value if name not in state.diagnostics.keys() | undefined]
            parts = {"": forecast.value, "_lower": forecast.lower, "_upper": forecast.upper}
            rows.append({name + end: part[name].iat[index] for name in names for end, part in parts.items()})
            rows[-1] |= {"predicted": " ".join(names), "extrapolated": bool(forecast.outside[names].iloc[index].any())}
        return rows
