"""What the models are told about each candidate, and its features."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
from loky import ProcessPoolExecutor, cpu_count

from ccladder.chem.candidates import Candidate
from ccladder.chem.elements import element
from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.chem.properties import PROPERTIES, Property, given_geometry
from ccladder.db.records import StateEnergy
from ccladder.models.features import combine, describe
from ccladder.models.records import StateView, Subject
from ccladder.workers.tether import die_with_parent

_PARTITION = 250


def evident_property(candidates: Sequence[Candidate]) -> Property:
    """What a replayed table seems to be of. It only decides which states are described."""
    spins = any(candidate.low_spin for candidate in candidates)
    paired = any(len(candidate.frames) > 1 for candidate in candidates)
    return PROPERTIES[f"{'adiabatic' if paired else 'vertical'}-{'spin-splitting' if spins else 'ip'}"]


def subject(candidate: Candidate, prop: Property, computed: Sequence[StateEnergy] = ()) -> Subject:
    """`computed` are the states of the first rung, with the geometries that it found."""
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


def features(subjects: Sequence[Subject], cache: Path | None = None, processes: int | None = None) -> pd.DataFrame:
    """Rows that `cache` has are read from it. A wide pool is shared out by Dask."""
    tables = []
    if cache:
        with suppress(OSError, ValueError):
            tables.append(pd.read_parquet(cache))
    new = subjects[sum(map(len, tables)) :]
    if not new:
        return combine(tables)
    processes = min(processes or cpu_count(), cpu_count())
    parts = [new[start : start + _PARTITION] for start in range(0, len(new), _PARTITION)]
    table = combine(tables + (_in_parallel(parts, processes) if min(len(parts), processes) > 1 else [describe(new)]))
    if cache:
        with replacing(cache) as temporary:
            table.to_parquet(temporary)
    return table


def _in_parallel(parts: list[Sequence[Subject]], processes: int) -> list[pd.DataFrame]:
    import dask

    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    pool = ProcessPoolExecutor(min(processes, len(parts)), env=one_thread, initializer=die_with_parent)
    try:
        tasks = [dask.delayed(describe)(dask.delayed(part, traverse=False)) for part in parts]
        return list(dask.compute(*tasks, scheduler=pool, chunksize=1))
    finally:
        pool.shutdown(kill_workers=True)
