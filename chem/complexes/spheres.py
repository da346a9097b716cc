"""A metal with its ligands, as a graph: taken from one SMILES, or put together from its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase

from ccladder.chem.complexes.ions import Ion
from ccladder.chem.complexes.ligands import Ligand
from ccladder.chem.dative import metals_of
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.readers.molecules import chemistry_problem

_KETENE_LIKE = Chem.MolFromSmarts("[#6;D1;H0]=[O,S;D1]")


@dataclass(frozen=True, eq=False)
class Sphere:
    ion: Ion
    #: All the ligands as one RDKit molecule: free, with their hydrogens, and with the electrons that they donate.
    ligands: Any
    donors: tuple[int, ...]

    @classmethod
    def of_parts(cls, ion: Ion, ligands: Sequence[Ligand]) -> Self:
        with rdBase.BlockLogs():
            molecule = Chem.AddHs(Chem.MolFromSmiles(".".join(ligand.smiles for ligand in ligands)))
        donors = tuple(atom.GetIdx() for atom in molecule.GetAtoms() if atom.GetAtomMapNum())
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
        return cls(ion, molecule, donors)

    @classmethod
    def of_molecule(cls, molecule: Any) -> Self:
        """From a complex with its hydrogens. The donors are in the order of the metal's bonds.

        Dative, covalent and charge-separated bonds all come to the same: their electrons go to the donor.
        """
        molecule = Chem.RWMol(molecule)
        metal = only_metal(molecule)
        index, state, donors = metal.GetIdx(), metal.GetFormalCharge(), []
        for bond in metal.GetBonds():
            donor = bond.GetOtherAtom(metal)
            donors.append(donor.GetIdx() - (donor.GetIdx() > index))
            order = 0 if bond.GetBondType() == Chem.BondType.DATIVE else int(bond.GetBondTypeAsDouble())
            neutral = donor.GetNumRadicalElectrons() or (order, donor.GetSymbol()) == (2, "C")  # [P] or a carbene
            state += 0 if neutral else order
            donor.SetFormalCharge(donor.GetFormalCharge() - (0 if neutral else order))
            donor.SetNumRadicalElectrons(0)
            donor.SetNoImplicit(True)
            donor.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
            if sum(other.GetIdx() != index for other in donor.GetNeighbors()) > 3 and donor.GetSymbol() != "C":
                raise InputError(
                    f"a {donor.GetSymbol()} on its metal has four other bonds, implied hydrogens included; "
                    f"write a dative bond, as in CP(C)(C)->[{metal.GetSymbol()}]"
                )
        ion = Ion(metal.GetSymbol(), state)
        molecule.RemoveAtom(index)
        molecule.UpdatePropertyCache(strict=False)
        for carbon, other in molecule.GetSubstructMatches(_KETENE_LIKE):  # M=C=O is a carbonyl
            molecule.GetBondBetweenAtoms(carbon, other).SetBondType(Chem.BondType.TRIPLE)
            for atom, change in ((carbon, -1), (other, 1)):
                molecule.GetAtomWithIdx(atom).SetFormalCharge(molecule.GetAtomWithIdx(atom).GetFormalCharge() + change)
        with rdBase.BlockLogs():
            if problem := chemistry_problem(molecule):
                raise InputError(f"its ligands are not valid without the metal ({problem}); write dative bonds, ->")
        return cls(ion, molecule.GetMol(), tuple(donors))

    @property
    def symbols(self) -> list[str]:
        return [self.ion.metal, *(atom.GetSymbol() for atom in self.ligands.GetAtoms())]

    @cached_property
    def steps(self) -> NDArray[np.float64]:
        """Bonds between each two donors; infinite if they are in different ligands."""
        steps = Chem.GetDistanceMatrix(self.ligands)[np.ix_(self.donors, self.donors)]
        return np.where(steps > 1e6, np.inf, steps)

    @property
    def haptic(self) -> NDArray[np.bool_]:
        """The donors that bind side-on, together with a neighbour."""
        return (self.steps == 1).any(axis=1)

    def lengths(self, multiplicity: int) -> NDArray[np.float64]:
        atoms = [self.ligands.GetAtomWithIdx(donor) for donor in self.donors]
        count = 6 if self.haptic.any() else len(atoms)
        lengths = [self.ion.bond_length(multiplicity, a.GetSymbol(), a.GetFormalCharge() < 0, count) for a in atoms]
        # Resonance makes like donors of one conjugated ligand alike, whichever of them was given the charge.
        flat = np.array([a.GetAtomicNum() * (a.GetHybridization() == Chem.HybridizationType.SP2) for a in atoms])
        alike = np.eye(len(atoms), dtype=bool) | (np.isfinite(self.steps) & (flat[:, None] == flat) & (flat > 0))
        return alike @ lengths / alike.sum(axis=1) + 0.1 * self.haptic

    def smiles(self, geometry: Geometry) -> str:
        """With dative bonds, and the isomer that `geometry` shows. Its atoms after the ligands' are on the metal."""
        molecule = Chem.RWMol(Chem.CombineMols(Chem.MolFromSmiles(f"[{self.ion.metal}]"), self.ligands))
        molecule.GetAtomWithIdx(0).SetFormalCharge(self.ion.oxidation_state)
        molecule.GetAtomWithIdx(0).SetNumRadicalElectrons(0)
        others = [molecule.AddAtom(Chem.Atom(symbol)) for symbol in geometry.symbols[molecule.GetNumAtoms() :]]
        for donor in [*(donor + 1 for donor in self.donors), *others]:
            molecule.AddBond(donor, 0, Chem.BondType.DATIVE)
        conformer = Chem.Conformer(len(geometry.symbols))
        conformer.SetPositions(geometry.positions)
        molecule.RemoveAllConformers()
        molecule.AddConformer(conformer)
        with rdBase.BlockLogs():
            Chem.SanitizeMol(molecule)
            Chem.AssignStereochemistryFrom3D(molecule)
            return Chem.MolToSmiles(Chem.RemoveHs(molecule))


def only_metal(molecule: Any) -> Any:
    if len(metals := metals_of(molecule)) != 1:
        raise InputError("only a complex of one metal atom can be built from its SMILES; give its 3D structure")
    return metals[0]
