"""What a SMILES, or a set of coordinates, says about a molecule's atoms, charge and spin."""

import re
from typing import Any, NamedTuple

from rdkit import Chem, rdBase
from rdkit.Chem import rdDetermineBonds, rdMolDescriptors

from ccladder.chem.elements import NUMBER, has_metal
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.entries import MOST_ATOMS, TOO_LARGE

#: Triplets that a Lewis structure shows with all electrons paired.
HIDDEN_TRIPLETS = {("O", "O"), ("O", "S"), ("S", "S")}
_PARSING = Chem.SmilesParserParams()
_PARSING.sanitize, _PARSING.parseName, _PARSING.removeHs = False, False, False
_WRITING = Chem.SmilesWriteParams()
_WRITING.cleanStereo = False  # it has just been done
_PLAIN_ATOM, _BRACKETS = re.compile(r"Cl|Br|[BCNOPSFI]"), re.compile(r"[][*|]")
_CAPITALS = str.maketrans("bcnops", "BCNOPS")
_OPEN_DOUBLE_BOND, _RING_BRANCH = map(Chem.MolFromSmarts, ["[!D1]=!@[!D1]", "[CX4;x2;!D2]"])


class Lewis(NamedTuple):
    smiles: str
    symbols: tuple[str, ...]
    charge: int
    radicals: int
    canonical: str
    #: Centres and double bonds whose configuration is left open.
    undefined: int


def _parse(text: str) -> Any:
    return Chem.MolFromSmiles(text, _PARSING) if text.isascii() else None  # RDKit would skip the rest


def is_smiles(text: str) -> bool:
    with rdBase.BlockLogs():
        return 0 < len(text) < 10 * MOST_ATOMS and _parse(text) is not None


def is_molecule(text: str) -> bool:
    """A SMILES that also makes chemical sense."""
    with rdBase.BlockLogs():
        return is_smiles(text) and not chemistry_problem(_parse(text))


def chemistry_problem(molecule: Any) -> str | None:
    """Sanitise the molecule, or say why that cannot be done."""
    try:
        Chem.SanitizeMol(molecule)
    except Chem.MolSanitizeException as error:
        return " ".join(str(error).split())
    return None


def _parsing_fault(smiles: str) -> str:
    with rdBase.CaptureErrorLog() as log:
        _parse(smiles)
    fault = re.search(r"Parse Error: (.*?) (?:for input|while parsing)", log.messages)
    return f": {fault[1]}" if fault else ""


def from_smiles(smiles: str) -> Lewis:
    if len(smiles) > 10 * MOST_ATOMS:
        raise InputError(TOO_LARGE)
    with rdBase.BlockLogs():
        molecule = _parse(smiles)
        if molecule is None:
            raise InputError(f"{smiles[:80]!r} is not a valid SMILES{_parsing_fault(smiles)}")
        if len(smiles) > MOST_ATOMS and molecule.GetNumAtoms() > MOST_ATOMS:
            raise InputError(TOO_LARGE)
        if problem := chemistry_problem(molecule):
            raise InputError(f"{smiles[:80]!r} is not a valid SMILES: {problem}")
        molecule = Chem.RemoveHs(molecule) if "[H]" in smiles else molecule
        Chem.AssignStereochemistry(molecule, True, True, True)
        canonical, undefined = Chem.MolToSmiles(molecule, _WRITING), _undefined_stereo(molecule, smiles)
    if _BRACKETS.search(smiles):
        atoms = [molecule.GetAtomWithIdx(index) for index in range(molecule.GetNumAtoms())]
        symbols, radicals = [atom.GetSymbol() for atom in atoms], sum(atom.GetNumRadicalElectrons() for atom in atoms)
        charge = Chem.GetFormalCharge(molecule)
        if not NUMBER.keys() >= set(symbols):
            raise InputError(f"{smiles[:80]!r} has an atom that is not an element, such as *")
    else:  # most have none, and their text is read much faster than RDKit's atoms
        symbols, radicals, charge = _PLAIN_ATOM.findall(smiles.translate(_CAPITALS)), 0, 0
    symbols += ["H"] * (molecule.GetNumAtoms(onlyExplicit=False) - len(symbols))
    if len(symbols) > MOST_ATOMS:
        raise InputError(TOO_LARGE)
    return Lewis(smiles, tuple(symbols), charge, radicals, canonical, undefined)


def _undefined_stereo(molecule: Any, smiles: str) -> int:
    """The quick count knows nothing of cis and trans, across a double bond or a ring, and takes R-PH2 for a centre."""
    double = smiles.count("=") > smiles.count("=O") and molecule.HasSubstructMatch(_OPEN_DOUBLE_BOND)
    saturated = not double and rdMolDescriptors.CalcNumAliphaticRings(molecule)
    if not double and not (saturated and len(molecule.GetSubstructMatches(_RING_BRANCH)) > 1):
        count = rdMolDescriptors.CalcNumUnspecifiedAtomStereoCenters(molecule)
        if not (count and ("P" in smiles or "As" in smiles)):
            return count
    found = Chem.FindPotentialStereo(molecule)  # iterating over it would cost more than finding it
    return sum(found[n].specified != Chem.StereoSpecified.Specified for n in range(len(found)))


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
