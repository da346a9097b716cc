"""The atoms and ions that a molecule's atomisation energy is measured to."""

from collections import Counter

import numpy as np
from rdkit import Chem
from scipy.sparse.csgraph import connected_components

from ccladder.chem.elements import METALS, NUMBER, hund_multiplicity
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.properties import State


def pieces(geometry: Geometry, charge: int, oxidation_state: int | None = None) -> Counter[tuple[str, State]]:
    """A metal leaves as its ion, and a ligand's net charge stays on its donors (Duan, Chu, Nandy and Kulik, 2022)."""
    symbols, charges = geometry.symbols, np.zeros(len(geometry.symbols), int)
    metals = [atom for atom, symbol in enumerate(symbols) if symbol in METALS]
    if len(metals) > 1:
        raise InputError("with several metals, the ions that it would part into are unknown")
    if metals:
        _ligand_charges(geometry, metals[0], charges)
        charges[metals[0]] = charge - charges.sum() if oxidation_state is None else oxidation_state
    # What is left goes to the atom that takes it best.
    others = [atom for atom in range(len(symbols)) if atom not in metals and symbols[atom] != "He"] or metals or [0]
    others.sort(key=lambda atom: _greed(symbols[atom]))
    left = charge - charges.sum()
    heavy = [atom for atom in others if symbols[atom] != "H"] or others
    charges[others[-1] if left < 0 else heavy[0]] += left
    return Counter(
        (symbol, State(q, hund_multiplicity(symbol, q))) for symbol, q in zip(symbols, charges.tolist(), strict=True)
    )


def _greed(symbol: str) -> tuple[int, int]:
    """Rises with electronegativity, along a period and up a group."""
    return Chem.GetPeriodicTable().GetNOuterElecs(symbol) % 8, -NUMBER[symbol]


def _ligand_charges(geometry: Geometry, metal: int, charges: np.ndarray) -> None:
    """Ligands leave as closed shells: −1 for one with an odd electron, and −2 for a lone O, S or Se."""
    bonds = geometry.bonds()
    donors = np.flatnonzero(bonds[metal])
    bonds[metal] = bonds[:, metal] = False
    ligands = connected_components(bonds)[1]
    for ligand in set(ligands[donors]):
        atoms = np.flatnonzero(ligands == ligand)
        donor = max(np.intersect1d(atoms, donors), key=lambda atom: _greed(geometry.symbols[atom]))
        lone = len(atoms) == 1 and geometry.symbols[donor] in ("O", "S", "Se")
        charges[donor] = -2 if lone else -(geometry.numbers[atoms].sum() % 2)
