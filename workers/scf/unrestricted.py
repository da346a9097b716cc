"""Unrestricted Hartree-Fock: PySCF's solver on ccladder's integrals."""

from typing import Any

import numpy as np
from pyscf import scf

from ccladder.workers.fitting import Factors
from ccladder.workers.scf import convergence
from ccladder.workers.workspace import Array


def solve(mol: Any, guide: Array, factors: Factors) -> Any:
    """An open shell, in the guide's state."""

    def fields(density: Array) -> tuple[Array, Array]:
        weights, vectors = np.linalg.eigh(density)
        kept = np.abs(weights) > 1e-10
        orbitals, signs = vectors[:, kept] * np.sqrt(np.abs(weights[kept])), np.sign(weights[kept])
        half = factors.half(orbitals)
        exchange = (half * signs[:, None]).reshape(-1, len(density)).T @ half.reshape(-1, len(density))
        return factors.coulomb(np.einsum("Pim,mi->P", half, orbitals * signs)), exchange

    def get_jk(_: Any, densities: Array, *__: Any, **___: Any) -> tuple[Array, Array]:
        coulomb, exchange = zip(*map(fields, np.reshape(densities, (-1, mol.nao, mol.nao))), strict=True)
        return np.reshape(coulomb, np.shape(densities)), np.reshape(exchange, np.shape(densities))

    field = scf.uhf.UHF(mol).sfx2c1e() if mol.relativistic else scf.uhf.UHF(mol)
    return convergence.solved(
        field.set(conv_tol=1e-9, conv_check=False, direct_scf=False, chkfile=None, get_jk=get_jk), guide
    )
