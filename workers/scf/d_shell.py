"""Other ways to fill a metal's d shell.

Its energy has many saddle points, and DIIS converges to them as readily as to a minimum. A descent from stirred
d orbitals does not.
"""

from typing import Any

import numpy as np
from scipy.linalg import eigh, expm

from ccladder.chem.elements import D_BLOCK
from ccladder.workers.scf.steps import classes
from ccladder.workers.workspace import Array


def random_turn(random: np.random.Generator, size: int, angle: float) -> Array:
    angles = np.tril(random.normal(0, angle, (size, size)), -1)
    return expm(angles - angles.T)


def stirred(mol: Any, orbitals: Array, occupations: Array, angle: float, seed: int = 0) -> Array | None:
    """The orbitals, with each metal's five d turned into each other at random by about `angle` radians.

    Both arrays have a first axis for spin, of length one if restricted. None: no turn would change the state.
    """
    random, orbitals, changed = np.random.default_rng(seed), orbitals.copy(), False
    for atom in (atom for atom, symbol in enumerate(mol.elements) if symbol in D_BLOCK):
        shell = _valence_shell(mol, orbitals[0][:, occupations[0] > 0], atom)
        for spin, filling in zip(orbitals, occupations, strict=True):
            weights = np.zeros(len(filling))
            for alike in classes(filling):  # turning these among themselves changes nothing
                shares = shell @ spin[:, alike]
                weights[alike], turn = np.linalg.eigh(shares.T @ shares)
                spin[:, alike] = spin[:, alike] @ turn
            active = np.argsort(weights)[-5:]
            spin[:, active] = spin[:, active] @ random_turn(random, 5, angle)
            changed |= bool(np.ptp(filling[active]))
    return orbitals if changed else None


def _valence_shell(mol: Any, occupied: Array, atom: int) -> Array:
    """Five d functions' overlaps with the basis. Their radial part is that of the occupied orbitals."""
    rows = [row for row, (owner, _, shell, _) in enumerate(mol.ao_labels(None)) if owner == atom and "d" in shell]
    overlaps = mol.intor_symmetric("int1e_ovlp")[rows].reshape(-1, 5, mol.nao)
    shares = (overlaps @ occupied).reshape(len(overlaps), -1)
    radial = eigh(shares @ shares.T, overlaps[:, 0, rows[::5]])[1]
    core_shells = int(mol.atom_charge(atom) > 36) + int(mol.atom_charge(atom) > 54)  # none are left by an ECP
    return np.tensordot(radial[:, -1 - core_shells], overlaps, 1)
