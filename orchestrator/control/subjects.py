"""What the models are told about each candidate, and its features."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ccladder.chem.candidates import Candidate
from ccladder.chem.elements import element
from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.chem.properties import PROPERTIES, Property, given_geometry
from ccladder.chem.roster import CANDIDATE, Roster, in_turn
from ccladder.db.records import Detail, StateEnergy
from ccladder.models.features import combine, describe
from ccladder.models.records import StateView, Subject, extras_table
from ccladder.orchestrator.cache import extended
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.folder import PARTS

#: A pool of more rows gets 2D features only, and they stay on disk.
WIDEST = 50_000
_PARTITION, _WIDE_PARTITION = 100, 10_000


def _evident_property(candidates: Roster) -> Property:
    """What a replayed table seems to be of. It only decides which states are described."""
    spins = candidates.table["spins"].any()
    paired = candidates.table["frames"].max() > 1
    return PROPERTIES[f"{'adiabatic' if paired else 'vertical'}-{'spin-splitting' if spins else 'ip'}"]


def _subject(candidate: Candidate, prop: Property, computed: Sequence[StateEnergy] = ()) -> Subject:
    smiles, frames = candidate.smiles, candidate.frames
    if not smiles and not frames:
        with suppress(InputError):
            smiles = f"[{element(candidate.columns.get('metal', ''))}]"
    try:
        terms = prop.terms(candidate)
    except InputError:  # in a replay, which needs no charge or spin
        spins = (candidate.low_spin or candidate.multiplicity, candidate.high_spin)
        ordered = sorted(frames, key=lambda frame: (frame.charge or 0, frame.multiplicity or 0))
        geometries = [ordered[end].geometry if frames else None for end in (0, -1)]
        views = [
            StateView(sign, candidate.charge, spin, geometry)
            for sign, spin, geometry in zip((-1, 1), spins, geometries, strict=True)
        ]
        return Subject(smiles, tuple(views), candidate.oxidation_state)
    first = given_geometry(candidate, terms[0].states[0], starting=True)
    views = []
    for index, term in enumerate(terms):
        state = term.states[0]
        own = given_geometry(candidate, state, starting=False) if prop.adiabatic and index else None
        geometry = computed[index].geometry if computed else own or first
        views.append(
            StateView(term.sign, state.charge, (computed[index] if computed else state).multiplicity, geometry)
        )
    return Subject(smiles, tuple(views), candidate.oxidation_state)


def with_extras(cheap: pd.DataFrame, details: Mapping[str, Mapping[int, Detail]], rows: np.ndarray) -> pd.DataFrame:
    """The cheap values of `rows`, beside the other numbers that came with them. `details` are by level and row."""
    extras = {
        level: [found[row].extras if row in found else {} for row in rows.tolist()]
        for level, found in details.items()
        if any(detail.extras for detail in found.values())
    }
    table = extras_table(extras)
    return pd.concat([cheap, table[[name for name in table if not name.endswith(PARTS)]]], axis=1) if extras else cheap


@dataclass(frozen=True)
class _Part:
    prop: str
    records: Sequence[str]
    computed: dict[int, Sequence[StateEnergy]]
    flat: bool
    graphs: bool
    path: Path | None = None


def _describe(part: _Part) -> pd.DataFrame | None:
    candidates, prop = map(CANDIDATE.validate_json, part.records), PROPERTIES[part.prop]
    subjects = [_subject(candidate, prop, part.computed.get(n, ())) for n, candidate in enumerate(candidates)]
    table = describe(subjects, flat=part.flat, graphs=part.graphs)
    if part.path is None:
        return table
    with replacing(part.path) as temporary:
        table.to_parquet(temporary)
    return None


@dataclass(frozen=True)
class Subjects:
    roster: Roster
    rows: np.ndarray
    prop: str | None
    #: By row: the states of the first rung, with the geometries that it found.
    computed: Mapping[int, Sequence[StateEnergy]]
    parallel: Parallel
    #: Add what the graph network reads.
    graphs: bool = False

    def _parts(self, first: int, size: int, flat: bool) -> list[_Part]:
        prop, records = self.prop or _evident_property(self.roster).name, self.roster.records.array
        groups = (self.rows[start : start + size] for start in range(first, len(self.rows), size))
        return [_Part(prop, records[rows], self._states(rows), flat, self.graphs) for rows in groups]

    def _states(self, rows: np.ndarray) -> dict[int, Sequence[StateEnergy]]:
        return {place: self.computed[row] for place, row in enumerate(rows) if row in self.computed}

    def features(self, cache: Path | None = None, flat: bool = False) -> pd.DataFrame:
        """Rows that `cache` has are read from it."""

        def missing(known: pd.DataFrame) -> list[pd.DataFrame]:
            parts = self._parts(len(known), _WIDE_PARTITION if flat else _PARTITION, flat)
            # Starting the processes costs as much as a few partitions.
            return (self.parallel.processes if len(parts) > 2 else in_turn)(_describe, parts)

        return extended(cache, missing, combine)

    def feature_files(self, folder: Path) -> list[tuple[Path, int]]:
        """Partitions of 2D features and their sizes. Those that are there already are kept."""
        folder.mkdir(exist_ok=True)
        parts = self._parts(0, _WIDE_PARTITION, flat=True)
        files = [
            (folder / f"{index}-{len(part.records)}.parquet", len(part.records)) for index, part in enumerate(parts)
        ]
        missing = [replace(part, path=path) for part, (path, _) in zip(parts, files, strict=True) if not path.exists()]
        self.parallel.processes(_describe, missing)
        return files
