"""What a SMILES, or a set of coordinates, says about a molecule's atoms, charge and spin."""

from dataclasses import dataclass
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem import rdDetermineBonds

from ccladder.chem.elements import NUMBER, has_metal
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import MOST_ATOMS

#: Triplets that a Lewis structure shows with all electrons paired.
HIDDEN_TRIPLETS = {("O", "O"), ("O", "S"), ("S", "S")}


@dataclass(frozen=True)
class Lewis:
    smiles: str
    symbols: tuple[str, ...]
    charge: int
    radicals: int


def _parse(text: str) -> Any:
    parameters = Chem.SmilesParserParams()
    parameters.sanitize, parameters.parseName = False, False
    return Chem.MolFromSmiles(text, parameters) if text.isascii() else None  # RDKit would skip the rest


def is_smiles(text: str) -> bool:
    with rdBase.BlockLogs():
        return 0 < len(text) < 10 * MOST_ATOMS and _parse(text) is not None


def chemistry_problem(molecule: Any) -> str | None:
    """Sanitise the molecule, or say why that cannot be done."""
    try:
        Chem.SanitizeMol(molecule)
    except Chem.MolSanitizeException as error:
        return " ".join(str(error).split())
    return None


def from_smiles(smiles: str) -> Lewis:
    too_large = InputError(f"it has more than {MOST_ATOMS} atoms")
    if len(smiles) > 10 * MOST_ATOMS:
        raise too_large
    with rdBase.BlockLogs():
        molecule = _parse(smiles)
        if molecule is None:
            raise InputError(f"{smiles[:80]!r} is not a valid SMILES")
        if molecule.GetNumAtoms() > MOST_ATOMS:
            raise too_large
        if problem := chemistry_problem(molecule):
            raise InputError(f"{smiles[:80]!r} is not a valid SMILES: {problem}")
    atoms = [molecule.GetAtomWithIdx(index) for index in range(molecule.GetNumAtoms())]
    symbols = [atom.GetSymbol() for atom in atoms] + ["H"] * sum(atom.GetTotalNumHs() for atom in atoms)
    if not set(symbols) <= NUMBER.keys():
        raise InputError(f"{smiles[:80]!r} has an atom that is not an element, such as *")
    if len(symbols) > MOST_ATOMS:
        raise too_large
    radicals = sum(atom.GetNumRadicalElectrons() for atom in atoms)
    return Lewis(smiles, tuple(symbols), Chem.GetFormalCharge(molecule), radicals)


def from_geometry(geometry: Geometry, charge: int) -> Lewis | None:
    """A Lewis structure with this charge and no radical, if there is one."""
    if has_metal(geometry.symbols) or (geometry.numbers.sum() - charge) % 2:
        return None
    molecule = Chem.RWMol()
    for symbol in geometry.symbols:
        molecule.AddAtom(Chem.Atom(symbol))
    conformer = Chem.Conformer(len(geometry.symbols))
    conformer.SetPositions(geometry.positions)
    molecule.AddConformer(conformer)
    try:
        with rdBase.BlockLogs():
            rdDetermineBonds.DetermineBonds(molecule, charge=charge, maxIterations=10_000)
            lewis = from_smiles(Chem.MolToSmiles(Chem.RemoveHs(molecule)))
    except (ValueError, RuntimeError, IndexError):
        return None
    same = sorted(lewis.symbols) == sorted(geometry.symbols) and lewis.charge == charge
    return lewis if same and not lewis.radicals else None
