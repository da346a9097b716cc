"""Second-order perturbation theory from half-transformed fitted integrals."""

import numpy as np
import torch
from torch import Tensor

from ccladder.workers.cc.algebra import dot, inner, per_spin
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.hartree_fock import Determinant
from ccladder.workers.workspace import Array


def _factors(determinant: Determinant, occupied: Array, others: Array) -> Tensor:
    """B[i, p, P], for combinations `occupied` of the occupied orbitals and `others` of the atomic orbitals."""
    half = torch.from_numpy(determinant.half)
    result = torch.empty(occupied.shape[1], others.shape[1], len(half))
    right, left = torch.from_numpy(others), torch.from_numpy(occupied.T.copy())
    for start in range(0, len(half), 128):
        result[:, :, start : start + 128] = (left @ half[start : start + 128] @ right).permute(1, 2, 0)
    return result


def mp2(determinant: Determinant, space: ActiveSpace, density: Array | None = None) -> float:
    """The correlation energy, with the singles term of ROHF-MBPT (Lauderdale and others, 1991).

    The virtual block of the spin-summed density, over the active orbitals, is added to `density`.
    """
    spins, frozen = space.spins, determinant.mol.nelec[0] - space.holes
    factors = per_spin(
        space.closed,
        lambda s: _factors(
            determinant,
            np.pad(spins[s].occupied[: space.holes], ((frozen, 0), (0, 0))),
            space.coefficients @ spins[s].virtual,
        ),
    )
    gaps = [torch.from_numpy(spin.gaps).float() for spin in spins]
    densities = [torch.zeros(block.shape[1], block.shape[1]) for block in gaps]

    def pairs(integrals: Tensor, s: int, z: int, i: int, first: int, weight: float) -> float:
        """The pairs of i with every j from `first`, whose <ij||ab> are `integrals[j, b, a]`."""
        amplitudes = integrals / (gaps[z][first : first + len(integrals), :, None] + gaps[s][i])
        if density is not None:
            densities[s].addmm_(amplitudes.flatten(0, 1).T, amplitudes.flatten(0, 1), alpha=weight)
            densities[z].add_((amplitudes @ amplitudes.mT).sum(0), alpha=weight)
        return weight * dot(amplitudes, integrals)

    energy = sum(float((spin.coupling**2 / spin.gaps).sum()) for spin in spins)
    step = max(2**20 // max(gaps[1].shape[1], 1) ** 2, 1)  # values of j that fit the processor's cache
    for s, z in [(0, 0)] if space.closed else [(0, 0), (0, 1), (1, 1)]:
        for i, left in enumerate(factors[s]):
            for first in range(0 if s != z else i if space.closed else i + 1, len(factors[z]), step):
                right = factors[z][first : first + step]
                integrals = inner(right.flatten(0, 1), left).reshape(*right.shape[:2], len(left))
                if s != z:
                    energy += pairs(integrals, s, z, i, first, 1)
                    continue
                energy += pairs(integrals - integrals.mT, s, z, i, first, 1 if space.closed else 0.5)
                if space.closed:  # opposite spins, where ji is ij over again
                    energy += pairs(integrals, s, z, i, first, 2)
                    energy -= pairs(integrals[:1], s, z, i, first, 1) if first == i else 0
    if density is not None:
        for spin, block in zip(spins, densities, strict=True):
            density += spin.virtual @ block.double().numpy() @ spin.virtual.T
    return energy


def hole_energies(determinant: Determinant, frozen: int, count: int) -> Array:
    """The ionisation energies of a closed shell's `count` highest orbitals, highest orbital first.

    Koopmans' values are too high and second-order propagator theory overcorrects, so this is their mean.
    """
    filled = determinant.mol.nelec[0]
    factors = _factors(determinant, np.eye(filled)[:, frozen:], determinant.orbitals[:, frozen:])
    energies = torch.from_numpy(determinant.energies[frozen:].copy()).float()
    active = filled - frozen
    occupied, virtual = energies[:active], energies[active:]
    excitations = factors[:, active:].flatten(0, 1)
    estimates = []
    for p in range(active - 1, max(active - count, 0) - 1, -1):
        integrals = inner(factors[p], excitations).reshape(len(energies), active, len(virtual))  # (pq|ia)
        holes, particles = integrals[:active], integrals[active:]
        gaps = occupied[:, None] - virtual
        relaxation = dot(
            holes * (2 * holes - holes.transpose(0, 1)), 1 / (energies[p] - occupied[:, None, None] - gaps)
        )
        pairing = dot(
            particles * (2 * particles - particles.transpose(0, 2)), 1 / (energies[p] - virtual[:, None, None] + gaps)
        )
        estimates.append(-float(energies[p]) - (relaxation + pairing) / 2)
    return np.array(estimates)
