"""Checking what `add` is given. Whatever is wrong is found now, while the user is there to hear it."""

import math

import numpy as np
import pandas as pd

from ccladder.chem.candidates import NO_STRUCTURE, Candidate
from ccladder.chem.conformers import canonical
from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import plain
from ccladder.chem.roster import INPUT, Roster
from ccladder.chem.units import kcal_per, unit
from ccladder.models.records import Floats, Mask
from ccladder.orchestrator.control.inbox import Add
from ccladder.orchestrator.intake.columns import check_cheap, output_levels, read_column, read_columns
from ccladder.orchestrator.intake.creation import check_usable
from ccladder.orchestrator.intake.plausible import check_columns
from ccladder.orchestrator.settings.external import check_external
from ccladder.orchestrator.settings.spec import Spec

_FAILED = ("failed", "fail", "error")


def addition(spec: Spec, present: Roster, roster: Roster, values: str | None, units: str | None) -> Add:
    """For an external reference, a `value` column in the campaign's units needs no options, and ids are enough."""
    named = values is not None
    if spec.is_external():
        values, units = values or _column(roster, "value"), units or spec.units
    if values and units:
        _check_units_column(roster, units)
    numbers, failed = _values(spec, roster, values, units)
    known = _known_rows(present, roster) if spec.is_external() else {}
    if not values and len(known) == len(roster):
        levels = "".join(f", or --values '{level}'" for level in output_levels(roster))
        raise InputError(f"these candidates are there already; for their results, give a column named value{levels}")
    known = known if values else {}
    fresh = [place for place in range(len(roster)) if place not in known]
    if values and fresh and not named:  # another file's values may be of any level
        stranger = roster[fresh[0]]
        raise InputError(
            f"line {stranger.line}: the campaign has no candidate with the id {stranger.id!r}. "
            f"For new candidates with their reference values, give --values {values}"
        )
    for place, row in known.items():
        _check_same(roster[place], present[row])
    pool, rows = present, dict(known)
    if fresh:
        added = Roster(roster.table.iloc[fresh])
        pool, places = present.joined(added)
        rows |= dict(zip(fresh, places, strict=True))
        _check_newcomers(spec, added, pool, [row >= len(present) for row in places], values, units)
    if values and not spec.replay:
        by_row = pd.Series({rows[place]: numbers[place] for place in rows}, dtype=float)
        check_columns(spec, pool, read_columns(spec, pool, spec.cheap).assign(**{values: by_row}), units, [values])
    answers: dict[int, float | None] = {}
    for place in (place for place in known if failed[place] or not math.isnan(numbers[place])):
        answer = None if failed[place] else float(numbers[place])
        if answers.setdefault(known[place], answer) != answer:
            raise InputError(f"line {roster[place].line}: {roster[place].id} has another value on an earlier line")
    new = {n: float(numbers[place]) for n, place in enumerate(fresh) if not math.isnan(numbers[place])}
    return Add("add", [roster[place] for place in fresh], new, answers)


def _check_units_column(roster: Roster, units: str) -> None:
    stated = set(roster.table[INPUT + column]) - {""} if (column := _column(roster, "units")) else set()
    if other := sorted(text for text in stated if kcal_per(text) != kcal_per(units)):
        raise InputError(f"the column {column} says {other[0]}, but the values would be read in {units}; give --units")


def _check_same(new: Candidate, old: Candidate) -> None:
    """Two files that are each numbered from 1 share ids, and not molecules."""
    if not (new.symbols and old.symbols):
        return
    drawn = new.smiles and old.smiles and not new.frames
    if sorted(new.symbols) != sorted(old.symbols) or (drawn and canonical(new.smiles) != canonical(old.smiles)):
        raise InputError(f"line {new.line}: in the campaign, {old.id} is another molecule {old.smiles or ''}".strip())


def _column(roster: Roster, name: str) -> str | None:
    return next((found.removeprefix(INPUT) for found in roster.table if plain(found) == plain(INPUT + name)), None)


def _values(spec: Spec, roster: Roster, name: str | None, units: str | None) -> tuple[Floats, Mask]:
    """In kcal/mol, and which of them the user has given up on."""
    failed = np.zeros(len(roster), bool)
    if not name:
        return np.full(len(roster), np.nan), failed
    if name.lower() in output_levels(roster) and (spec.solvent or spec.zpe):
        raise InputError("values: outputs give electronic energies only; put this campaign's values in a table")
    if spec.is_external() and (column := _column(roster, name)):
        cells = roster.table[INPUT + column]
        failed = cells.str.lower().isin(_FAILED).to_numpy()
        roster = Roster(roster.table.assign(**{INPUT + column: cells.mask(failed, "")}))
    numbers = read_column(spec, roster, name, units, exact=True)
    if name.lower() in output_levels(roster) and np.isnan(numbers).all():
        raise InputError(f"values: no candidate has the outputs at {name} that the {spec.property} needs")
    return numbers, failed


def _known_rows(present: Roster, roster: Roster) -> dict[int, int]:
    """By place in `roster`, the row with its id. A CSV of ours has a quote before an id that looks like a formula."""
    ids = present.table["id"].drop_duplicates(keep=False)
    rows = dict(zip(ids, ids.index, strict=True))
    named = {n: c.id for n, c in enumerate(roster) if c.id in c.columns.values() or c.frames}
    found = {place: rows.get(name, rows.get(name.removeprefix("'"))) for place, name in named.items()}
    return {place: int(row) for place, row in found.items() if row is not None}


def _check_newcomers(
    spec: Spec, added: Roster, pool: Roster, new: list[bool], values: str | None, units: str | None
) -> None:
    bare = (added.table["problem"] == NO_STRUCTURE).to_numpy()
    if len(strangers := np.flatnonzero(bare & new)) and (values or spec.is_external()) and not spec.replay:
        stranger = added[int(strangers[0])]
        raise InputError(f"line {stranger.line}: the campaign has no candidate with the id {stranger.id!r}")
    if not values:
        check_usable(spec, added)
    if not bare.all():
        columns = [*spec.cheap, *((*(spec.ladder or ()), spec.reference) if spec.replay else ())]
        read_columns(spec, added, columns)
        read_columns(spec, pool, columns)
        check_cheap(spec, added if len(added) >= 5 else pool)  # a few may be unusual
        if columns and units and spec.units and unit(units) != spec.units:
            raise InputError(f"units: this campaign's input columns are in {spec.units}, so added ones must be too")
    if spec.is_external():
        check_external(spec, pool)
