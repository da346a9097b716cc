"""The tables of examples/helium: python benchmarks/helium_table.py campaign DIR, then casscf DIR, then organics

campaign: splittings, diagnostics and geometries from the finished campaign of examples/helium/campaign.toml.
casscf:   adds CASSCF's diagnostics for MHe6 at the middle M-He distance. With a ligand, a state takes minutes.
organics: the same diagnostics for small molecules, with a bond stretched in some.
"""

import sys
from dataclasses import replace
from pathlib import Path

from ccladder.workers.runtime import load_libraries

load_libraries()

import pandas as pd

from ccladder.chem.candidates import Candidate, Frame
from ccladder.chem.conformers import low_conformers
from ccladder.chem.geometry import Geometry
from ccladder.chem.levels import Level
from ccladder.chem.multireference import LABELS
from ccladder.chem.properties import Property, own_states
from ccladder.chem.readers.inputs import read_candidates
from ccladder.chem.readers.xyz import xyz_text
from ccladder.chem.units import KCAL_PER_HARTREE
from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.stored import load_roster, open_store
from ccladder.orchestrator.tools.diagnosis import Diagnosis
from ccladder.workers.calculations import RESULT, Calculation, Result
from ccladder.workers.compute import compute
from ccladder.workers.failures import ChemistryError
from ccladder.workers.workspace import Workspace

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "helium"
ACTIVE = (8,)
#: Each is a bond between two heavy atoms, which is stretched by each factor.
ORGANICS, STRETCHES = ["CO", "CF", "C=O", "C=C", "C#N", "N#N", "OO", "FF", "NO"], (1.0, 1.2, 1.4)


def from_campaign(folder: Folder) -> None:
    with open_store(folder) as store:
        candidates, decisions = load_roster(folder, store), store.decisions()
    rows = [{"id": c.id, "series": c.columns["series"], "he_distance": c.columns["he_distance"]} for c in candidates]
    notes, states, frames = [{} for _ in rows], {}, {}
    for decision in decisions:
        name, row = decision.level.split("/")[0].split("+")[0].replace("(t)", "_t"), rows[decision.row]
        row[name] = decision.value
        notes[decision.row] |= dict.fromkeys(decision.detail.notes)
        if name == "ccsd_t" and decision.detail.states:
            low, high = (state.diagnostics["triples"] for state in decision.detail.states)
            row["ccsd"] = decision.value - (high - low) * KCAL_PER_HARTREE
        for state in decision.detail.states:
            key, candidate = (decision.row, state.multiplicity), candidates[decision.row]
            named = {"id": candidate.id, "charge": state.charge, "multiplicity": state.multiplicity}
            states[key] = states.get(key, named) | {
                n: v for n, v in state.diagnostics.items() if n in (*LABELS, "triples")
            }
            more = {name: getattr(candidate, name) for name in ("oxidation_state", "low_spin", "high_spin")}
            frames[key] = xyz_text(state.geometry, named | more)
    pd.DataFrame(rows).assign(note=["; ".join(each) for each in notes]).round(3).to_csv(
        EXAMPLE / "table.csv", index=False
    )
    pd.DataFrame([states[key] for key in sorted(states)]).round(5).to_csv(EXAMPLE / "states.csv", index=False)
    (EXAMPLE / "structures.xyz").write_text("".join(frames[key] for key in sorted(frames)))


def diagnostics(candidate: Candidate, depths: tuple[str, ...], results: dict[str, Result | str]) -> dict[str, float]:
    def run(task: Calculation) -> Result | str:
        if task.key not in results:
            try:
                results[task.key] = compute(task, Workspace())
            except ChemistryError as error:
                results[task.key] = str(error)
        return results[task.key]

    recipe = Diagnosis(Property("", "Eh", own_states), Level("ccsd(t)", "cc-pvdz"), depths=depths, active=ACTIVE)
    value = recipe.evaluate(candidate, run)
    print(candidate.id, candidate.multiplicity, *value.notes, flush=True)
    return {name: found for name, found in value.states[0].diagnostics.items() if name in LABELS}


def add_casscf(folder: Folder) -> None:
    """The campaign's own states are the start, and a state that two candidates share is computed once."""

    class Stored(dict):
        def __contains__(self, key: object) -> bool:
            if not super().__contains__(key) and (text := store.result(str(key))):
                self[key] = RESULT.validate_json(text)
            return super().__contains__(key)

    table, results = pd.read_csv(EXAMPLE / "states.csv").set_index(["id", "multiplicity"]), Stored()
    with open_store(folder) as store:
        for candidate in read_candidates(EXAMPLE / "structures.xyz"):
            for frame in candidate.frames if "(He)6" in candidate.id and candidate.id.endswith("_2A") else ():
                one = replace(candidate, frames=(frame,), multiplicity=frame.multiplicity, low_spin=None)
                for name, value in diagnostics(one, ("casscf",), results).items():
                    table.loc[(candidate.id, frame.multiplicity), name] = value
                table.round(5).to_csv(EXAMPLE / "states.csv")


def organics() -> None:
    rows, results = [], {}
    for smiles in ORGANICS:
        start = low_conformers(smiles)[0]
        bond, moves = start.positions[1] - start.positions[0], start.distances()[1] < start.distances()[0]
        for stretch in STRETCHES:
            geometry = Geometry.of(start.symbols, start.positions + (stretch - 1) * bond * moves[:, None])
            candidate = Candidate(f"{smiles} x{stretch}", 0, None, (Frame(geometry),), 0, 1, symbols=geometry.symbols)
            rows.append({"id": candidate.id} | diagnostics(candidate, ("dft", "ccsd(t)", "casscf"), results))
    pd.DataFrame(rows).round(5).to_csv(EXAMPLE / "organics.csv", index=False)


if __name__ == "__main__":
    if sys.argv[1] == "organics":
        organics()
    else:
        {"campaign": from_campaign, "casscf": add_casscf}[sys.argv[1]](Folder(sys.argv[2]))
