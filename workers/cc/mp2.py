"""Second-order perturbation theory from half-transformed fitted integrals."""

import numpy as np
import torch
from torch import Tensor

from ccladder.workers.cc.algebra import dot, inner, per_spin
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.scf.hartree_fock import Determinant
from ccladder.workers.workspace import Array


def _factors(half: Array, occupied: Array, others: Array) -> Tensor:
    """B[i, p, P] from B[P, k, μ], for combinations `occupied` of the k and `others` of the atomic orbitals."""
    source = torch.from_numpy(half)
    result = torch.empty(occupied.shape[1], others.shape[1], len(half))
    right, left = torch.from_numpy(others), torch.from_numpy(occupied.T.copy())
    for start in range(0, len(half), 128):
        result[:, :, start : start + 128] = (left @ source[start : start + 128] @ right).permute(1, 2, 0)
    return result


def _excitations(half: Array, space: ActiveSpace) -> tuple[Tensor, Tensor]:
    """B[i, a, P] for each spin. The last orbitals of `half` are the space's holes."""
    padding = ((half.shape[1] - space.holes, 0), (0, 0))
    return per_spin(
        space.closed,
        lambda s: _factors(
            half, np.pad(space.spins[s].occupied[: space.holes], padding), space.coefficients @ space.spins[s].virtual
        ),
    )


def _singles(space: ActiveSpace) -> float:
    """The singles term of ROHF-MBPT (Lauderdale and others, 1991)."""
    return sum(float((spin.coupling**2 / spin.gaps).sum()) for spin in space.spins)


def mp2(half: Array, space: ActiveSpace) -> float:
    """The correlation energy."""
    factors, gaps = _excitations(half, space), [torch.from_numpy(spin.gaps).float() for spin in space.spins]

    def pairs(integrals: Tensor, s: int, z: int, i: int, first: int) -> float:
        """The pairs of i with every j from `first`, whose <ij||ab> are `integrals[j, b, a]`."""
        return dot(integrals / (gaps[z][first : first + len(integrals), :, None] + gaps[s][i]), integrals)

    energy = _singles(space)
    step = max(2**20 // max(gaps[1].shape[1], 1) ** 2, 1)  # values of j that fit the processor's cache
    for s, z in [(0, 0)] if space.closed else [(0, 0), (0, 1), (1, 1)]:
        for i, left in enumerate(factors[s]):
            for first in range(0 if s != z else i if space.closed else i + 1, len(factors[z]), step):
                right = factors[z][first : first + step]
                integrals = inner(right.flatten(0, 1), left).reshape(*right.shape[:2], len(left))
                if s != z:
                    energy += pairs(integrals, s, z, i, first)
                    continue
                energy += pairs(integrals - integrals.mT, s, z, i, first) * (1 if space.closed else 0.5)
                if space.closed:  # opposite spins, where ji is ij over again
                    energy += 2 * pairs(integrals, s, z, i, first)
                    energy -= pairs(integrals[:1], s, z, i, first) if first == i else 0
    return energy


def mp2_density(half: Array, space: ActiveSpace) -> tuple[float, Array]:
    """The correlation energy, and the doubles' unrelaxed spin-summed density over the active orbitals."""
    factors, gaps = _excitations(half, space), [torch.from_numpy(spin.gaps).float() for spin in space.spins]
    energy, density, copies = _singles(space), np.zeros_like(space.spins[0].fock), 2 if space.closed else 1
    for s, spin in enumerate(space.spins[: 2 // copies]):
        occupied, virtual = torch.eye(gaps[s].shape[0]), torch.zeros(gaps[s].shape[1], gaps[s].shape[1])
        for z, weight in ((s, 0.5), (1 - s, 1.0)):
            for k, right in enumerate(factors[z]):
                integrals = inner(factors[s].flatten(0, 1), right).reshape(*gaps[s].shape, len(right))  # [i, a, b]
                integrals = integrals - integrals.mT if z == s else integrals
                amplitudes = integrals / (gaps[s][:, :, None] + gaps[z][k])
                energy += copies * weight / 2 * dot(amplitudes, integrals)
                occupied.addmm_(amplitudes.flatten(1), amplitudes.flatten(1).T, alpha=-weight)
                virtual.add_((amplitudes @ amplitudes.mT).sum(0), alpha=weight)
        for orbitals, block in ((spin.occupied, occupied), (spin.virtual, virtual)):
            density += copies * orbitals @ block.double().numpy() @ orbitals.T
    return energy, density


def frontier_occupations(occupations: Array, alpha: int, beta: int) -> tuple[float, float]:
    """Of natural orbitals number N_β and N_α + 1. Where there is no such orbital, 2 and 0."""
    padded = np.concatenate([[2.0], np.sort(occupations)[::-1], [0.0]])
    return float(padded[beta]), float(padded[alpha + 1])


def hole_energies(determinant: Determinant, frozen: int, count: int) -> Array:
    """The ionisation energies of a closed shell's `count` highest orbitals, highest orbital first.

    Koopmans' values are too high and second-order propagator theory overcorrects, so this is their mean.
    """
    filled = determinant.mol.nelec[0]
    factors = _factors(determinant.half, np.eye(filled)[:, frozen:], determinant.orbitals[:, frozen:])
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
