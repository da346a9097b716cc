"""SDF and MOL files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from rdkit import Chem, rdBase

from ccladder.chem.candidates import Frame
from ccladder.chem.elements import NUMBER, has_metal
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import MOST_ATOMS, TOO_LARGE, Entry, known_columns, known_fields, read_text
from ccladder.chem.readers.molecules import chemistry_problem

LACKS_HYDROGENS = "its 3D structure lacks hydrogens"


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
        fault = "is incomplete or malformed" if molecule is None else "has no atoms"
        return Entry(line, named, problem=f"its MOL block {fault}")
    if molecule.GetNumAtoms() > MOST_ATOMS:
        return Entry(line, named, problem=TOO_LARGE)
    columns = {name: molecule.GetProp(name).strip() for name in molecule.GetPropNames()}
    known = known_fields(columns, known_columns(list(columns))) | named
    known |= {"id": columns["id"]} if columns.get("id") else {}
    conformer = molecule.GetConformer()
    # RDKit believes a header that calls a drawing 3D.
    if conformer.Is3D() and not conformer.GetPositions()[:, 2].any():
        conformer.Set3D(all(a.GetSymbol() in NUMBER for a in molecule.GetAtoms()) and is_3d(_frame(molecule).geometry))
    entry, problem = Entry(line, known, columns), chemistry_problem(molecule)
    if label := _abbreviation(block, molecule):
        return replace(entry, problem=f"it is drawn with the label {label!r}; expand that to its atoms")
    if _is_whole_complex(molecule) and (problem or molecule.GetNumAtoms(onlyExplicit=False) > molecule.GetNumAtoms()):
        # Programs draw bonds to a metal that no valence rule allows. The coordinates need none.
        return replace(entry, frames=(_frame(molecule),))
    if problem:
        return replace(entry, problem=f"its structure is not valid: {problem}")
    return with_structure(entry, molecule)


def _abbreviation(block: str, molecule: Any) -> str | None:
    """An alias such as OMe or Boc stands on one atom, usually a carbon, which would be read in the group's place."""
    if "\nA  " not in block or molecule.GetConformer().Is3D():
        return None
    labelled = ((a.GetProp("molFileAlias"), a.GetSymbol()) for a in molecule.GetAtoms() if a.HasProp("molFileAlias"))
    return next((label for label, own in labelled if not re.fullmatch(rf"(H\d?)?{own}H?\d*[-+]?", label)), None)


def with_structure(entry: Entry, molecule: Any) -> Entry:
    """With the molecule's SMILES, and its coordinates if they are 3D and have every hydrogen."""
    if not molecule.GetConformer().Is3D():
        Chem.AssignChiralTypesFromBondDirs(molecule)
        Chem.DetectBondStereochemistry(molecule)
    else:
        Chem.AssignStereochemistryFrom3D(molecule)
        if molecule.GetNumAtoms(onlyExplicit=False) > molecule.GetNumAtoms():
            entry = replace(entry, notes=(*entry.notes, f"{LACKS_HYDROGENS}, so a new one is built"))
        else:
            entry = replace(entry, frames=(_frame(molecule),))
    return replace(entry, known=entry.known | {"smiles": Chem.MolToSmiles(Chem.RemoveHs(molecule))})


def is_3d(geometry: Geometry) -> bool:
    """A flat molecule is told from a drawing of one by the lengths of its bonds."""
    if geometry.positions[:, 2].any() or len(geometry.symbols) == 1:
        return True
    to_heavy, hydrogens = geometry.distances()[:, geometry.numbers > 1], geometry.numbers == 1
    between, held = to_heavy[~hydrogens], geometry.bonds()[hydrogens].any(axis=1)
    return bool(held.all() and (to_heavy[hydrogens] > 0.9).all() and (between[between > 0] > 1.08).all())


def _frame(molecule: Any) -> Frame:
    symbols = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    return Frame(Geometry.of(symbols, molecule.GetConformer().GetPositions()))


def _is_whole_complex(molecule: Any) -> bool:
    """A metal complex in 3D, with hydrogens, of which none is missing from a carbon that is not on the metal."""
    symbols = {atom.GetSymbol() for atom in molecule.GetAtoms()}
    if not (has_metal(symbols) and "H" in symbols and symbols <= NUMBER.keys() and molecule.GetConformer().Is3D()):
        return False
    molecule.UpdatePropertyCache(strict=False)
    bare = (atom for atom in molecule.GetAtoms() if atom.GetSymbol() == "C" and atom.GetTotalNumHs())
    return all(has_metal(other.GetSymbol() for other in atom.GetNeighbors()) for atom in bare)
