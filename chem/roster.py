"""A pool of candidates in columns, so that a million of them are quick to load and small in memory."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter

from ccladder.chem.candidates import Candidate
from ccladder.chem.conformers import building_problem
from ccladder.chem.elements import NUMBER, has_metal
from ccladder.chem.readers.entries import Entry, plain
from ccladder.chem.readers.identity import identify
from ccladder.chem.readers.numbers import column

#: Applies a function to each of some arguments, perhaps in parallel.
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
CANDIDATE = TypeAdapter(Candidate)
#: Starts the name of each of the user's own columns.
INPUT = "input/"
_PARTITION = 20_000
_REPEATED, _DUPLICATE = "another row has this id", "a duplicate of "


def in_turn(function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
    return [function(argument) for argument in arguments]


def _kind(c: Candidate) -> str:
    """Candidates of one kind need the same calculations, at sizes within a few per cent."""
    if problem := c.problem or building_problem(c):
        return problem
    frames = tuple((frame.charge, frame.multiplicity) for frame in c.frames)
    spins = (c.multiplicity, c.low_spin, c.high_spin)
    return _formula_kind(tuple(sorted(c.symbols)), c.charge, spins, frames) + " unrefined" * c.unrefined


@lru_cache(2**14)
def _formula_kind(symbols: tuple[str, ...], charge: int | None, spins: tuple, frames: tuple) -> str:
    atoms = Counter(symbols)
    electrons = sum(NUMBER[symbol] * count for symbol, count in atoms.items())
    heavy = sum(count for symbol, count in atoms.items() if NUMBER[symbol] > 10)
    sizes = [round(12 * math.log1p(size)) for size in (atoms["H"], len(symbols) - atoms["H"], heavy, electrons)]
    return str((sorted(atoms), sizes, electrons % 2, charge, *spins, list(frames)))


def _tabulate(candidates: Iterable[Candidate]) -> pd.DataFrame:
    pool = list(candidates)
    ours = {
        "id": [c.id for c in pool],
        "smiles": [c.smiles or "" for c in pool],
        "line": [c.line for c in pool],
        "notes": ["; ".join(c.notes) for c in pool],
        "problem": [c.problem or "" for c in pool],
        "kind": list(map(_kind, pool)),
        "key": [c.key for c in pool],
        "metal": [has_metal(c.symbols) for c in pool],
        "spins": [bool(c.low_spin) for c in pool],
        "frames": [len(c.frames) for c in pool],
        "record": [CANDIDATE.dump_json(c, exclude_defaults=True).decode() for c in pool],
    }
    names = dict.fromkeys(name for c in pool for name in c.columns)
    return pd.DataFrame(ours | {INPUT + name: [c.columns.get(name, "") for c in pool] for name in names})


def _from_entries(part: tuple[int, Sequence[Entry]]) -> pd.DataFrame:
    return _tabulate(identify(entry, position) for position, entry in enumerate(part[1], part[0]))


def _from_records(records: Sequence[str]) -> pd.DataFrame:
    return _tabulate(map(CANDIDATE.validate_json, records))


class Roster:
    def __init__(self, *tables: pd.DataFrame) -> None:
        # A stored table may be without keys, and a blank would turn the others into floats.
        table = pd.concat([t if "key" in t else t.assign(key=0) for t in tables if len(t)], ignore_index=True)
        self.table = table.fillna({name: "" for name in table if name.startswith(INPUT)})
        self._repeated = self.table["id"].duplicated(keep=False).to_numpy()

    @classmethod
    def of_entries(cls, entries: Sequence[Entry], spread: Spread = in_turn) -> Self:
        parts = [(start, entries[start : start + _PARTITION]) for start in range(0, len(entries), _PARTITION)]
        return cls(*spread(_from_entries, parts))

    @classmethod
    def of_records(cls, records: Sequence[str], spread: Spread = in_turn) -> Self:
        return cls(*spread(_from_records, [records[n : n + _PARTITION] for n in range(0, len(records), _PARTITION)]))

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, row: int) -> Candidate:
        candidate = CANDIDATE.validate_json(self.records.iat[row])
        notes: tuple[str, ...] = (_REPEATED,) if self._repeated[row] else ()
        if (original := self.originals[row]) != row:
            notes += (_DUPLICATE + self.table["id"].iat[original],)
        return replace(candidate, notes=candidate.notes + notes) if notes else candidate

    def __iter__(self) -> Iterator[Candidate]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def records(self) -> pd.Series:
        return self.table["record"]

    @cached_property
    def originals(self) -> NDArray[np.int64]:
        """For each row, the first with the same structure and states: itself, unless it is a duplicate."""
        keys = self.table["key"].to_numpy()
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        return np.where(keys == 0, np.arange(len(keys)), first[groups])

    def notes(self) -> pd.Series:
        notes, copies = self.table["notes"].copy(), self.originals != np.arange(len(self))
        duplicates = _DUPLICATE + self.table["id"].to_numpy()[self.originals[copies]] if copies.any() else ""
        for rows, text in ((self._repeated, _REPEATED), (copies, duplicates)):
            notes[rows] = (notes[rows] + "; " + text).str.lstrip("; ")
        return notes

    def numbers(self, name: str) -> NDArray[np.float64]:
        """One of the user's columns. A blank is NaN."""
        own = self.table[[name for name in self.table if name.startswith(INPUT)]]
        return column(own.rename(columns=lambda name: name.removeprefix(INPUT)), name, self.table["line"])

    def joined(self, added: Iterable[Candidate]) -> tuple["Roster", list[int]]:
        """With the candidates that it lacks, and the row of each. Their columns take this roster's spelling."""
        spelling = {plain(name): name.removeprefix(INPUT) for name in self.table if name.startswith(INPUT)}
        added = [
            replace(c, columns={spelling.get(plain(INPUT + n), n): v for n, v in c.columns.items()}) for c in added
        ]
        names, smiles = {c.id for c in added}, {c.smiles for c in added if c.smiles}
        known: dict[str | None, list[tuple[int, Candidate]]] = defaultdict(list)

        def remember(row: int, candidate: Candidate) -> None:
            for key in (candidate.id, candidate.smiles):
                known[key].append((row, candidate))

        for row in np.flatnonzero(self.table["id"].isin(names) | self.table["smiles"].isin(smiles)).tolist():
            remember(row, self[row])
        places, new = [], list[Candidate]()
        for c in added:
            place = next((row for row, old in known[c.smiles if _is_unnamed(c) else c.id] if _is_same(c, old)), None)
            if place is None:
                place = len(self) + len(new)
                new.append(replace(c, id=f"row-{place + 1}") if _is_unnamed(c) else c)
                remember(place, new[-1])
            places.append(place)
        return Roster(self.table, _tabulate(new)), places


def _is_unnamed(candidate: Candidate) -> bool:
    """Its id was made from its place in its own file, and so says nothing about another file's rows."""
    return bool(re.fullmatch(r"row-\d+", candidate.id)) and candidate.id not in candidate.columns.values()


def _is_same(new: Candidate, old: Candidate) -> bool:
    """Of two with one id or SMILES: whether the new one contradicts the old in nothing that it states."""
    if _is_unnamed(new) and not (new.smiles or new.frames):
        return False
    names = ("smiles", "frames", "charge", "multiplicity", "low_spin", "high_spin")
    return all(getattr(new, name) in (None, (), getattr(old, name)) for name in names)
