"""The user's own values of the property: columns of their table, or differences of the energies in their outputs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ccladder.chem.candidates import Candidate
from ccladder.chem.electrodes import electrode
from ccladder.chem.errors import InputError
from ccladder.chem.properties import PROPERTIES, Property
from ccladder.chem.readers.outputs import energy_column, levels_among
from ccladder.chem.roster import INPUT, Roster
from ccladder.chem.units import KCAL_PER_HARTREE, kcal_per
from ccladder.models.records import Floats
from ccladder.orchestrator.intake.plausible import check_columns
from ccladder.orchestrator.settings.spec import Spec


def output_levels(candidates: Roster) -> list[str]:
    return levels_among(name.removeprefix(INPUT) for name in candidates.table if name.startswith(INPUT))


def read_column(spec: Spec, candidates: Roster, name: str, units: str | None, exact: bool = False) -> Floats:
    """In kcal/mol. A blank is NaN. `exact`: the values are the reference's, and not only a guide to them."""
    if spec.property and name.lower() in output_levels(candidates):
        zero = electrode(spec.electrode)[1] * kcal_per("V") if spec.electrode else 0.0
        return _from_outputs(PROPERTIES[spec.property], candidates, name.lower(), exact) - zero
    if not units:
        raise InputError(f"units: say in which units the values of {name} are, as in --units eV")
    return candidates.numbers(name) * kcal_per(units)


def read_columns(spec: Spec, candidates: Roster, names: Sequence[str]) -> pd.DataFrame:
    """Columns of energies, in kcal/mol."""
    values = {name: read_column(spec, candidates, name, spec.units) for name in names}
    if empty := [name for name, numbers in values.items() if np.isnan(numbers).all()]:
        raise InputError(f"the column {empty[0]} has no values")
    return pd.DataFrame(values, index=range(len(candidates)))


def check_cheap(spec: Spec, candidates: Roster) -> None:
    """A replay's columns may be of any quantity."""
    table = read_columns(spec, candidates, spec.cheap)
    if not spec.replay:
        check_columns(spec, candidates, table, spec.units, spec.cheap)


def with_output_levels(spec: Spec, candidates: Roster) -> Spec:
    """Unless the user names cheap columns, they are the levels at which their outputs give the property."""
    levels = [level for level in output_levels(candidates) if level not in (spec.reference, *(spec.ladder or ()))]
    if spec.replay or "cheap" in spec.model_fields_set or not levels:
        return spec
    counts = {level: np.isfinite(read_column(spec, candidates, level, None)).sum() for level in levels}
    cheap = tuple(sorted((level for level in levels if counts[level]), key=lambda level: -counts[level]))
    return spec.model_copy(update={"cheap": cheap})


def _from_outputs(prop: Property, candidates: Roster, level: str, exact: bool) -> Floats:
    """Vertical and adiabatic values are never mixed, but where there are only those of the other kind, they guide."""
    pool = list(candidates)
    for adiabatic in (prop.adiabatic, not prop.adiabatic):
        values = np.array([_signed_sum(prop, candidate, level, adiabatic) for candidate in pool])
        if exact or np.isfinite(values).any():
            break
    return values * KCAL_PER_HARTREE


def _signed_sum(prop: Property, candidate: Candidate, level: str, adiabatic: bool) -> float:
    try:
        terms = prop.terms(candidate)
    except InputError:
        return np.nan
    states = [state for term in terms for state in term.states]
    # Where two states were computed at one geometry, it is the frame of only one of them.
    shared = states[:1] if len(candidate.frames) > 1 else candidate.frames
    total = 0.0
    for term in terms:
        names = [energy_column(level, state, at) for state in term.states for at in ([state] if adiabatic else shared)]
        energies = [float(candidate.columns[name]) for name in names if candidate.columns.get(name)]
        total += term.sign * min(energies, default=np.nan)
    return total
