"""The candidates that a campaign asks the user to compute, as a table and as geometries."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ccladder.chem.candidates import Candidate, Frame
from ccladder.chem.conformers import building_problem, low_conformers
from ccladder.chem.electrodes import electrode
from ccladder.chem.errors import InputError
from ccladder.chem.files import replacing
from ccladder.chem.properties import PROPERTIES, Property, Term, given_geometry
from ccladder.chem.readers.xyz import xyz_text
from ccladder.chem.roster import Roster, in_turn
from ccladder.db.records import Decision
from ccladder.orchestrator.execution.parallel import Parallel
from ccladder.orchestrator.settings.external import is_by_hand
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.watching.export import check_destination, write_table

_COLUMNS = ["id", "smiles", "wanted", "units", "geometry", "why", "xyz"]
_MARK = "suggested_by"
_MOST, _FEW_SEARCHES = 1000, 15


def batch_table(spec: Spec, candidates: Roster, decisions: Sequence[Decision], first: int) -> pd.DataFrame:
    """The open requests for the reference, from position `first` in the ledger."""
    rungs = {d.row: d for d in decisions if d.detail.states}
    asked = [d for d in decisions if d.level == spec.reference and d.state == "open" and d.position >= first]
    jobs = [(candidates[d.row], rungs.get(d.row)) for d in asked]
    # A search for a flexible molecule's conformers takes about as long as starting a process.
    searches = sum(not (candidate.frames or rung) for candidate, rung in jobs)
    spread = Parallel.of(spec).processes if searches > _FEW_SEARCHES else in_turn
    rows = spread(partial(_row, spec), jobs)
    table = pd.DataFrame(rows, columns=_COLUMNS).assign(units=spec.units, why=[d.why for d in asked])
    return table.astype(str)


def _row(spec: Spec, job: tuple[Candidate, Decision | None]) -> dict[str, Any]:
    (candidate, rung), prop = job, PROPERTIES[str(spec.property)]
    try:
        terms = prop.terms(candidate)
    except InputError:  # the user knows its charge and spin, and we need not
        terms = ()
    frames = list(_frames(candidate, prop, terms, rung))
    return {
        "id": candidate.id,
        "smiles": candidate.smiles or "",
        "wanted": (_formula(terms) or prop.name) + _conditions(spec),
        "geometry": " and ".join(dict.fromkeys(source for _, source in frames)),
        "xyz": "".join(_xyz(candidate.id, frame) for frame, _ in frames),
    }


def _conditions(spec: Spec) -> str:
    """Nothing is added to a value that comes back."""
    text = ", with zero-point energy" * spec.zpe
    if spec.electrode:
        volts = electrode(spec.electrode)[1]
        text += f", with solvation in {spec.solvent}, in eV, minus {volts:g} for the electrode ({spec.electrode})"
    return text


def _formula(terms: Sequence[Term]) -> str:
    """As in E(1, 2) - E(0, 1), by charge and multiplicity."""
    parts = []
    for term in sorted(terms, key=lambda term: -term.sign):
        energies = ", ".join(f"E({state.charge}, {state.multiplicity})" for state in term.states)
        parts += ["+" if term.sign > 0 else "-", f"min({energies})" if len(term.states) > 1 else energies]
    return " ".join(parts).removeprefix("+ ")


def _frames(
    candidate: Candidate, prop: Property, terms: Sequence[Term], rung: Decision | None
) -> Iterator[tuple[Frame, str]]:
    """One for each state, and where its geometry is from."""
    if not terms:
        yield from ((frame, "as given") for frame in candidate.frames)
        return
    states = [state for term in terms for state in term.states]
    computed = {(state.charge, state.multiplicity): state.geometry for state in rung.detail.states} if rung else {}
    start = given_geometry(candidate, states[0], starting=True)
    guess = start or next(iter(computed.values()), None) or next((frame.geometry for frame in candidate.frames), None)
    if guess is None and candidate.smiles and not building_problem(candidate):
        try:
            guess = low_conformers(candidate.smiles, 1, states[0].charge, states[0].multiplicity)[0]
        except InputError:
            return
    for state in states if guess else ():
        given = given_geometry(candidate, state, starting=False) if prop.adiabatic and state != states[0] else start
        geometry = given or computed.get((state.charge, state.multiplicity), guess)
        assert geometry is not None
        yield (
            Frame(geometry, state.charge, state.multiplicity),
            "as given" if given and not candidate.unrefined else "a guess to optimise",
        )


def _xyz(name: str, frame: Frame) -> str:
    fields = {"id": name, "charge": frame.charge, "multiplicity": frame.multiplicity, _MARK: "ccladder"}
    return xyz_text(frame.geometry, {key: value for key, value in fields.items() if value is not None})


def check_request(spec: Spec, count: int, output: str | Path | None, inputs: Sequence[str]) -> None:
    """Before any row is handed out."""
    if not is_by_hand(spec):
        raise InputError(f"suggest is for a reference that you compute by hand, and {spec.reference} is not one")
    if not 1 <= count <= _MOST:
        raise InputError(f"a batch has from 1 to {_MOST:,} candidates, not {count}")
    if output:
        check_destination(Path(output), *inputs)
        _geometries_file(Path(output))


def _geometries_file(path: Path) -> Path:
    """Where the geometries of a batch go. The user has not named this file, so it must not be one of theirs."""
    beside = path.with_suffix(".xyz")
    if beside.exists() and beside.stat().st_size and _MARK.encode() not in beside.read_bytes():
        raise InputError(f"the geometries would overwrite {beside}; choose another name for the batch")
    return beside


def write_batch(batch: pd.DataFrame, path: Path) -> None:
    with replacing(_geometries_file(path)) as temporary:
        temporary.write_text("".join(batch["xyz"]), encoding="utf-8")
    write_table(batch.drop(columns="xyz"), path)
