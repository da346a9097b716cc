"""Carrying an electronic state from one calculation, and one basis, to the next."""

import base64
from typing import Any

import numpy as np
from pyscf import gto, scf

from ccladder.chem.geometry import Geometry
from ccladder.workers.basis import molecule
from ccladder.workers.calculations import Basis, Orbitals
from ccladder.workers.workspace import Array


def pack(occupied: Array, basis: Basis) -> Orbitals:
    return Orbitals(basis, base64.b64encode(occupied.astype("<f2").tobytes()).decode())


def project(guide: Orbitals, geometry: Geometry, mol: Any) -> Array:
    """The guide's occupied orbitals in the basis of `mol`, doubly occupied first."""
    source = molecule(geometry, mol.charge, mol.spin + 1, guide.basis)
    occupied = np.frombuffer(base64.b64decode(guide.data), "<f2").astype(float).reshape(source.nao, -1)
    overlaps = gto.intor_cross("int1e_ovlp", mol, source) @ occupied
    covariant = overlaps @ overlaps.T + overlaps[:, : source.nelec[1]] @ overlaps[:, : source.nelec[1]].T
    if source.nelectron < mol.nelectron:  # the atoms supply the core orbitals that the guide's ECP stood for
        overlap, atoms = mol.intor_symmetric("int1e_ovlp"), scf.hf.init_guess_by_minao(mol)
        core = natural(mol, overlap @ atoms @ overlap - 4 * covariant)[:, : mol.nelec[1] - source.nelec[1]]
        covariant += 2 * overlap @ core @ core.T @ overlap
    return natural(mol, covariant)


def orthonormal_basis(overlap: Array) -> Array:
    values, vectors = np.linalg.eigh(overlap)
    return (vectors / np.sqrt(np.abs(values)))[:, values > 1e-7]


def occupied_of(field: Any) -> Array:
    """A DFT solution as a restricted open-shell guide."""
    density, overlap = field.make_rdm1(), field.get_ovlp()
    return natural(field.mol, overlap @ (density.sum(0) if field.mol.spin else density) @ overlap)


def natural(mol: Any, covariant: Array) -> Array:
    """The most occupied natural orbitals of a spin-summed density D, given as S D S."""
    orthonormal = orthonormal_basis(mol.intor_symmetric("int1e_ovlp"))
    return (orthonormal @ np.linalg.eigh(orthonormal.T @ covariant @ orthonormal)[1])[:, ::-1][:, : mol.nelec[0]]
