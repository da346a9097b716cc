"""Compute every rung of the default ladder for examples/ip150, with timings. It can be stopped and run again.

A rung's cost is that of the calculations it needs beyond the first rung's, on one thread.
"""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import csv
import random
import tempfile
from pathlib import Path

from ccladder.workers.runtime import load_libraries

load_libraries()

from rdkit import Chem

from ccladder.chem.candidates import Candidate, Frame
from ccladder.chem.levels import parse_level
from ccladder.chem.properties import PROPERTIES
from ccladder.orchestrator.recipes import Needs, Recipe, Value
from ccladder.workers.attempt import attempt
from ccladder.workers.calculations import Calculation, Limits, Outcome, Result

FOLDER = Path(__file__).parent.parent / "examples" / "ip150"
RUNGS = {"hf": "hf/dz", "mp2": "mp2/dz", "fno": "fno-ccsd(t)/dz", "ccsd_t_cbs": "ccsd(t)/cbs"}


def climb(recipe: Recipe, candidate: Candidate, done: dict[str, Outcome]) -> tuple[Value, set[str]]:
    used = set()

    def lookup(task: Calculation) -> Result | str:
        if task.key not in done:
            with tempfile.TemporaryDirectory() as folder:
                done[task.key] = attempt(task, Limits(8 * 2**30), Path(folder) / "1")
        used.add(task.key)
        return done[task.key].result or done[task.key].reason

    value = recipe.evaluate(candidate, lookup)
    if isinstance(value, Needs | Exception):
        raise value
    return value, used


def compute_row(smiles: str, name: str) -> tuple[dict[str, object], str]:
    symbols = tuple(atom.GetSymbol() for atom in Chem.AddHs(Chem.MolFromSmiles(smiles)).GetAtoms())
    start = Candidate(name, smiles=smiles, charge=0, multiplicity=1, symbols=symbols)
    geometry = climb(Recipe(PROPERTIES["energy"], parse_level("xtb//xtb")), start, {})[0].states[0].geometry
    candidate = Candidate(name, frames=(Frame(geometry),), charge=0, multiplicity=1, symbols=symbols)
    row: dict[str, object] = {"id": name, "smiles": smiles}
    done: dict[str, Outcome] = {}
    shared: set[str] = set()
    for column, level in RUNGS.items():
        recipe = Recipe(PROPERTIES["vertical-ip"], parse_level(level), rough=column != "ccsd_t_cbs")
        value, used = climb(recipe, candidate, done)
        seconds = sum(done[key].core_seconds for key in used - shared)
        row |= {column: round(value.kcal, 3), f"{column}_seconds": round(seconds, 2)}
        shared = shared or used
    atoms = (
        f"{s} {x:.6f} {y:.6f} {z:.6f}\n" for s, (x, y, z) in zip(geometry.symbols, geometry.coordinates, strict=True)
    )
    frame = f"{len(symbols)}\nid={name} smiles={smiles} charge=0 multiplicity=1\n{''.join(atoms)}"
    return row | {"note": "; ".join(value.notes)}, frame


def main() -> None:
    table = FOLDER / "table.csv"
    finished = {row["id"] for row in csv.DictReader(table.open())} if table.exists() else set()
    molecules = [line.split() for line in (FOLDER / "molecules.smi").read_text().splitlines()]
    random.Random(0).shuffle(molecules)  # so that a part of the table is a fair sample
    for smiles, name in molecules:
        if name not in finished:
            row, frame = compute_row(smiles, name)
            with table.open("a", newline="") as file, (FOLDER / "structures.xyz").open("a") as frames:
                writer = csv.DictWriter(file, list(row), lineterminator="\n")
                if not file.tell():
                    writer.writeheader()
                writer.writerow(row)
                frames.write(frame)


if __name__ == "__main__":
    main()
