"""SDF and MOL files."""

import re
from pathlib import Path

from rdkit import Chem, rdBase

from ccladder.chem.candidates import Frame
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import Entry, known_columns, known_fields, read_text
from ccladder.chem.readers.molecules import chemistry_problem


def read_sdf(path: Path) -> list[Entry]:
    entries, line = [], 1
    with rdBase.BlockLogs():
        for block in re.split(r"(?m)^\$\$\$\$.*\n?", read_text(path)):
            if block.strip():
                entries.append(_entry(block, line))
            line += block.count("\n") + 1
    return entries


def _entry(block: str, line: int) -> Entry:
    supplier = Chem.SDMolSupplier()
    supplier.SetData(block.rstrip("\n") + "\n\n$$$$\n", sanitize=False, removeHs=False)
    molecule, title = next(supplier, None), block.partition("\n")[0].strip()
    named = {"id": title} if title else {}
    if molecule is None or not molecule.GetNumAtoms():
        return Entry(line, named, problem="its MOL block is incomplete or malformed")
    columns = {name: molecule.GetProp(name).strip() for name in molecule.GetPropNames()}
    known = known_fields(columns, known_columns(list(columns))) | named
    known |= {"id": columns["id"]} if columns.get("id") else {}
    if problem := chemistry_problem(molecule):
        return Entry(line, known, columns, problem=f"its structure is not valid: {problem}")
    conformer, frames, notes = molecule.GetConformer(), [], []
    if not conformer.Is3D():
        Chem.AssignChiralTypesFromBondDirs(molecule)
        Chem.DetectBondStereochemistry(molecule)
    elif any(atom.GetTotalNumHs() for atom in molecule.GetAtoms()):
        Chem.AssignStereochemistryFrom3D(molecule)
        notes.append("its 3D structure lacks hydrogens, so a new one is built")
    else:
        Chem.AssignStereochemistryFrom3D(molecule)
        frames.append(Frame(Geometry.of([a.GetSymbol() for a in molecule.GetAtoms()], conformer.GetPositions())))
    smiles = Chem.MolToSmiles(Chem.RemoveHs(molecule))
    return Entry(line, known | {"smiles": smiles}, columns, tuple(frames), tuple(notes))
