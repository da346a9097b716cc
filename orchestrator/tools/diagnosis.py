"""`diagnose`: every multireference diagnostic of each candidate, up to a chosen method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ccladder.chem.candidates import Candidate
from ccladder.chem.elements import has_metal
from ccladder.chem.errors import InputError
from ccladder.chem.levels import DZ, parse_level
from ccladder.chem.multireference import DIAGNOSTICS, verdict
from ccladder.chem.properties import Property, State, own_states
from ccladder.chem.readers.inputs import Source
from ccladder.db.records import StateEnergy
from ccladder.orchestrator.calls import Counter, read_input
from ccladder.orchestrator.filling.outright import fill_all
from ccladder.orchestrator.recipes import Lookup, Recipe, Value
from ccladder.orchestrator.recipes.steps import together
from ccladder.orchestrator.recipes.values import Evaluation
from ccladder.orchestrator.settings.spec import checked_level

#: Each depth, and the methods whose diagnostics it adds.
_DEPTHS = {"dft": ("dft",), "mp2": ("mp2",), "ccsd(t)": ("ccsd", "ccsd(t)"), "casscf": ("casscf",)}
_LARGEST_ACTIVE = 16


@dataclass(frozen=True)
class Diagnosis(Recipe):
    depths: tuple[str, ...] = ()
    active: tuple[int, ...] = ()
    all_electron: bool = False

    def value(self, candidate: Candidate, lookup: Lookup) -> Value:
        """Both spins of a pair are taken at the one geometry that is given, if there is only one."""
        prop = replace(self.prop, adiabatic=len(candidate.frames) != 1 or candidate.unrefined)
        evaluation = Evaluation(replace(self, prop=prop), candidate, lookup)
        evaluation.steps = replace(evaluation.steps, all_electron=self.all_electron)

        def diagnosed(state: State) -> StateEnergy:
            geometry = evaluation.geometries.of(evaluation.owner(state))
            own = evaluation.diagnostics(state, geometry)
            groups: dict[str, Callable[[], dict[str, float]]] = {
                "dft": own.dft,
                "ccsd(t)": own.coupled_cluster,
                "casscf": partial(own.casscf, self.active),
            }
            if "ccsd(t)" not in self.depths:  # which gives these too
                groups["mp2"] = own.mp2
            found = own.gather(*(groups[depth] for depth in self.depths if depth in groups))
            return StateEnergy(state.charge, state.multiplicity, 0.0, geometry, found)

        states = together(partial(diagnosed, state) for state in evaluation.states)
        return Value(0.0, tuple(states), tuple(evaluation.steps.notes))


def _sizes(active: str) -> tuple[int, ...]:
    words = [word.strip() for word in active.split(",")]
    if not all(word.isdecimal() and 2 <= int(word) <= _LARGEST_ACTIVE for word in words):
        raise InputError(f"active: {active!r} is not a list such as 10,12,14, of 2 to {_LARGEST_ACTIVE} orbitals")
    return tuple(sorted(set(map(int, words))))


def diagnose(
    input: Source,
    up_to: str | None = None,
    basis: str | None = None,
    active: str = "10,12,14",
    all_electron: bool = False,
    learned: str | Path | None = None,
    progress: Counter | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row for each state of each candidate, with a column for each diagnostic and a verdict in words.

    `learned` is a campaign whose results stand in for the diagnostics that are dearer than `up_to`.
    """
    depths, up_to = list(_DEPTHS), up_to or ("dft" if learned else "ccsd(t)")
    if (depth := up_to.strip().lower().replace("ccsd-t", "ccsd(t)")) not in depths:
        raise InputError(f"up-to: {up_to!r} is not one of {', '.join(depths)}")
    depths, sizes = depths[: depths.index(depth) + 1], _sizes(str(active))
    candidates, resources = read_input(input, options)
    teacher = None
    if learned:
        from ccladder.orchestrator.tools.learned_diagnostics import LearnedDiagnostics

        teacher = LearnedDiagnostics.of(learned)
        if basis and basis.strip().lower() != teacher.basis:
            raise InputError(f"basis: the campaign's diagnostics are in {teacher.basis}; leave --basis out")
        basis = teacher.basis
    basis = basis or ("tz-dz" if candidates.table["metal"].any() else DZ)
    level = parse_level(checked_level(f"hf/{basis}", "basis"))
    level = replace(level, method="ccsd(t)" if "ccsd(t)" in depths else "mp2")
    prop = Property("diagnostics", "Eh", own_states, adiabatic=False)
    recipe = Diagnosis(prop, level, depths=tuple(depths), active=sizes, all_electron=all_electron)
    filled = fill_all(candidates, {"diagnostics": recipe}, resources, progress)
    names = [name for depth in depths for method in _DEPTHS[depth] for name in DIAGNOSTICS[method]]
    states = [state for row in range(len(candidates)) for state in filled[row, "diagnostics"].detail.states]
    predicted: Iterator[dict[str, Any]] = iter(teacher.columns(states) if teacher and states else [{}] * len(states))
    rows: list[dict[str, Any]] = []
    for row, candidate in enumerate(candidates):
        result = filled[row, "diagnostics"]
        blank = {"id": candidate.id, "charge": None, "multiplicity": None} | dict.fromkeys(names)
        blank |= {"basis": level.basis, "predicted": "", "verdict": "", "core_seconds": result.core_seconds}
        blank["note"] = "; ".join(result.detail.notes + candidate.notes)
        rows += [blank] * (not result.detail.states)
        for state in result.detail.states:
            own, guessed = {n: v for n, v in state.diagnostics.items() if n in names}, next(predicted)
            said = verdict(own | guessed, has_metal(candidate.symbols), state.multiplicity)
            said += " That rests on predictions." * bool(guessed.get("predicted"))
            said += " It is unlike the states that they were learned from." * bool(guessed.get("extrapolated"))
            rows.append(
                blank | own | guessed | {"charge": state.charge, "multiplicity": state.multiplicity, "verdict": said}
            )
    return pd.DataFrame(rows).astype({"charge": "Int64", "multiplicity": "Int64"} | dict.fromkeys(names, float))
