"""Tripos MOL2 files."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase

from ccladder.chem.candidates import Frame
from ccladder.chem.elements import METALS, element, has_metal
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import MOST_ATOMS, Entry, read_text
from ccladder.chem.readers.molecules import chemistry_problem
from ccladder.chem.readers.sdf import LACKS_HYDROGENS, is_3d, with_structure

_START = re.compile(r"(?im)^[ \t]*@<TRIPOS>MOLECULE")
#: The neighbours that a carbon of each SYBYL type has once its hydrogens are there.
_NEIGHBOURS = {"c.3": 4, "c.2": 3, "c.ar": 3}
_UNNAMED = re.compile(r"\**|(?i:untitled|unnamed|unknown|noname|molecule name)")


def read_mol2(path: Path) -> list[Entry]:
    text, entries, line = read_text(path), [], 1
    starts = [match.start() for match in _START.finditer(text)]
    if not starts:
        raise InputError(f"{path} is not a MOL2 file: it has no line @<TRIPOS>MOLECULE")
    with rdBase.BlockLogs():
        for before, start, end in zip([0, *starts], starts, [*starts[1:], None], strict=False):
            line += text.count("\n", before, start)
            entries.append(_entry(text[start:end], line))
    return entries


def _entry(block: str, line: int) -> Entry:
    parts = re.split(r"(?im)^[ \t]*@<TRIPOS>(\w+).*\n?", re.sub(r"(?m)^#.*\n?", "", block))
    sections = {name.upper(): body.split("\n") for name, body in zip(parts[1::2], parts[2::2], strict=True)}
    title = sections["MOLECULE"][0].strip()
    entry = Entry(line, {} if _UNNAMED.fullmatch(title) else {"id": title})
    atoms = [row.split() for row in sections.get("ATOM", []) if row.strip()]
    try:
        announced = int(next(row for row in sections["MOLECULE"][1:] if row.strip()).split()[0])
        if not 0 < len(atoms) == announced <= MOST_ATOMS:
            raise InputError(f"it announces {announced} atoms and lists {len(atoms)}; the limit is {MOST_ATOMS}")
        atoms = [atom for atom in atoms if atom[5].upper() not in ("LP", "DU")]
        geometry = Geometry.of([element(atom[5].partition(".")[0]) for atom in atoms], [atom[2:5] for atom in atoms])
        if not np.isfinite(geometry.positions).all():
            raise ValueError
        total = sum(float(atom[8]) for atom in atoms if len(atom) > 8)
        charge = round(total)
        whole = is_3d(geometry) and _has_hydrogens([atom[5].lower() for atom in atoms], geometry)
    except InputError as error:
        return replace(entry, problem=str(error))
    except (ValueError, IndexError, OverflowError, StopIteration):
        return replace(entry, problem="its MOL2 block is incomplete or malformed")
    # A sum of zero says nothing: many programs write it whatever the charge.
    if whole and charge and abs(total - charge) < 0.05:
        note = "its charge is the sum of its partial charges"
        entry = replace(entry, known=entry.known | {"charge": str(charge)}, notes=(note,))
    molecule = None if has_metal(geometry.symbols) and whole else Chem.MolFromMol2Block(block, False, False)
    for atom in molecule.GetAtoms() if molecule is not None and not whole else ():
        atom.SetNoImplicit(False)  # RDKit would take each missing hydrogen for an unpaired electron
        atom.SetNumRadicalElectrons(0)
    if molecule is not None and not chemistry_problem(molecule):
        stated = int(entry.known.get("charge", Chem.GetFormalCharge(molecule)))
        if not whole or (
            stated == Chem.GetFormalCharge(molecule) and molecule.GetNumAtoms(onlyExplicit=False) == len(atoms)
        ):
            molecule.GetConformer().Set3D(is_3d(geometry))
            return with_structure(entry, molecule)
    if whole:
        return replace(entry, frames=(Frame(geometry),))
    return replace(entry, problem=f"{LACKS_HYDROGENS} or is flat, and its bonds make no valid molecule")


def _has_hydrogens(types: list[str], geometry: Geometry) -> bool:
    """Judged by the carbons that are not on a metal and, if it has no hydrogen at all, by its amines and waters."""
    bonds = geometry.bonds()
    on_metal = bonds[[symbol in METALS for symbol in geometry.symbols]].any(axis=0)
    needed = np.array([_NEIGHBOURS.get(kind, 0) for kind in types]) * ~on_metal
    if "H" not in geometry.symbols:
        needed += 2 * np.isin(types, ["n.3", "n.4", "o.3"])
    return bool((bonds.sum(axis=1) >= needed).all())
