"""CCSD in the T1-dressed form of Koch, Christiansen, Kobayashi, Jørgensen and Helgaker (1994).

The singles are absorbed into the orbitals, which leaves the doubles equations with non-Hermitian integrals.
A tilde marks a dressed orbital.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ccladder.workers.cc.algebra import (
    Pairs,
    antisymmetrised,
    dot,
    exchange,
    inner,
    matrix,
    mirror,
    per_pair,
    per_spin,
    rotate_last,
)
from ccladder.workers.cc.integrals import Integrals
from ccladder.workers.cc.orbitals import ActiveSpace

Singles = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Amplitudes:
    singles: Singles
    doubles: Pairs


class Equations:
    def __init__(self, space: ActiveSpace, integrals: Integrals) -> None:
        self.closed, self.integrals = space.closed, integrals
        self.occupied, self.virtual, self.gaps, self.coupling, fock = (
            [torch.from_numpy(getattr(spin, name)).to(integrals.holes) for spin in space.spins]
            for name in ("occupied", "virtual", "gaps", "coupling", "fock")
        )
        occupied, virtual = self.occupied, self.virtual
        self.ovov = per_pair(
            self.closed,
            lambda s, z: integrals.block(occupied[s], virtual[s], virtual[z], occupied[z]).mT.contiguous(),
            mirrored=True,
        )
        self.antisymmetric = antisymmetrised(self.closed, self.ovov)
        mean_field = self._mean_field(*self._half_dressed((occupied[0], occupied[1])))
        self.core = [fock[s] - mean_field[s] for s in (0, 1)]

    def first_order(self) -> Amplitudes:
        return self.unflatten(self._divided((self.coupling[0], self.coupling[1]), self.antisymmetric, 0))

    def energy(self, t: Amplitudes, linear: bool = False) -> float:
        """The correlation energy. `linear` leaves out products of singles, as MP2 does."""
        total = sum(dot(self.coupling[s], t.singles[s]) for s in (0, 1))
        for (s, z), doubles in t.doubles.items():
            total += dot(self.ovov[s, z], doubles) / 2
            if not linear:
                total += dot(t.singles[s].flatten(), matrix(self.antisymmetric[s, z]) @ t.singles[z].flatten()) / 2
        return total

    @property
    def _independent(self) -> list[tuple[int, int]]:
        return [(0, 1)] if self.closed else [(0, 0), (0, 1), (1, 1)]

    def flatten(self, t: Amplitudes) -> Tensor:
        return torch.cat([part.flatten() for part in (*t.singles, *(t.doubles[p] for p in self._independent))])

    def unflatten(self, vector: Tensor) -> Amplitudes:
        shapes = [gaps.shape for gaps in self.gaps] + [self.ovov[pair].shape for pair in self._independent]
        parts = vector.split([shape.numel() for shape in shapes])
        alpha, beta, *blocks = (part.reshape(shape) for part, shape in zip(parts, shapes, strict=True))
        if self.closed:
            return Amplitudes((alpha, alpha), antisymmetrised(True, per_pair(True, lambda s, z: blocks[0])))
        doubles = dict(zip(self._independent, blocks, strict=True))
        return Amplitudes((alpha, beta), doubles | {(1, 0): mirror(doubles[0, 1]).contiguous()})

    def _divided(self, singles: Singles, doubles: Pairs, shift: float) -> Tensor:
        gaps = [gaps - shift / 2 for gaps in self.gaps]
        singles = per_spin(self.closed, lambda s: singles[s] / (self.gaps[s] - shift))
        divided = {(s, z): doubles[s, z] / (gaps[s][:, :, None, None] + gaps[z]) for s, z in self._independent}
        return self.flatten(Amplitudes(singles, divided))

    def _half_dressed(self, holes: Singles) -> tuple[Singles, Singles]:
        """(kr|p j̃) as [j, k, r, p] and (k j̃|pq) as [k, j, p, q], for each spin of j."""
        integrals = self.integrals.holes
        last = per_spin(self.closed, lambda s: rotate_last(integrals, holes[s]))
        second = per_spin(self.closed, lambda s: (holes[s].T @ integrals.flatten(2)).unflatten(2, integrals.shape[2:]))
        return last, second

    def _mean_field(self, last: Singles, second: Singles) -> list[Tensor]:
        occupied = [orbitals[: len(self.integrals.holes)] for orbitals in self.occupied]
        coulomb = sum(torch.tensordot(occupied[s], second[s], 2) for s in (0, 1))
        return [coulomb - torch.tensordot(occupied[s].T, last[s], 2).T for s in (0, 1)]

    def step(self, t: Amplitudes, shift: float) -> Tensor:
        """The Jacobi correction to all amplitudes."""
        closed, occupied, virtual = self.closed, self.occupied, self.virtual
        count = len(self.integrals.holes)
        holes = per_spin(closed, lambda s: occupied[s] + virtual[s] @ t.singles[s].T)
        particles = per_spin(closed, lambda s: virtual[s] - occupied[s] @ t.singles[s])
        last, second = self._half_dressed(holes)
        fock = [core + field for core, field in zip(self.core, self._mean_field(last, second), strict=True)]
        doubles, traces = self._ladders(t, holes, particles)
        # F̃_pi + ½ Σ <pk||cd> t_ik^cd, which serves both the occupied Fock block and the singles.
        mixed = per_spin(closed, lambda s: self.core[s] @ holes[s] + traces[s])
        # (k j̃|pq) with k of j's spin
        same = per_spin(closed, lambda s: torch.tensordot(occupied[s][:count].T, second[s], 1))

        def direct(s: int, z: int) -> Tensor:
            """(kc|b̃ j̃) as [j, b, k, c]"""
            tensor = rotate_last(rotate_last(last[z], particles[z]), virtual[s])
            return rotate_last(tensor, occupied[s][:count]).permute(3, 2, 0, 1).contiguous()

        def crossed(s: int, z: int) -> Tensor:
            """(k j̃|b̃ c) as [j, b, k, c], with k and j of spin s"""
            return rotate_last(rotate_last(same[s], virtual[z]), particles[z]).permute(3, 0, 2, 1).contiguous()

        rings = self._closed_rings if closed else self._open_rings
        half = rings(t.doubles, per_pair(closed, direct), per_pair(closed, crossed))

        def virtual_fock(s: int) -> Tensor:
            pairs = sum((t.doubles[s, z].flatten(2) @ self.ovov[s, z].flatten(2).mT).sum(0) for z in (0, 1))
            return particles[s].T @ fock[s] @ virtual[s] - pairs

        virtual_focks = per_spin(closed, virtual_fock)
        for (s, z), block in half.items():
            amplitudes, weight = t.doubles[s, z], 0.5 if s == z else 1
            block.add_(inner(amplitudes.flatten(0, 2), virtual_focks[z]).reshape(block.shape), alpha=weight)
            block.sub_(torch.tensordot(mixed[s].T @ occupied[s], amplitudes, 1), alpha=weight)
        for s, z in self._independent:
            whole = half[s, z] + mirror(half[(s, z) if closed else (z, s)])
            doubles[s, z] += whole - exchange(whole) if s == z else whole

        def singles(s: int) -> Tensor:
            residual = mixed[s].T @ particles[s]
            for z in (0, 1):
                coupling = occupied[z].T @ fock[z] @ virtual[z]
                residual += torch.tensordot(t.doubles[s, z], coupling, 2)
                ooov = occupied[z][:count].T @ same[s][:, :, :count] @ virtual[z]
                residual -= (ooov.flatten(2) @ t.doubles[s, z].flatten(2).mT).sum(0)
            return residual

        return self._divided(per_spin(closed, singles), doubles, shift)

    def _ladders(self, t: Amplitudes, holes: Singles, particles: Singles) -> tuple[Pairs, list[Tensor]]:
        """The particle and hole ladders, from M_ij^pq = <pq||ĩj̃> + ½ Σ <pq||cd> t_ij^cd; and Σ_k M_ik^pk."""
        occupied, virtual, count = self.occupied, self.virtual, len(self.integrals.holes)
        residuals, traces = {}, [torch.zeros_like(orbitals) for orbitals in holes]

        def sandwich(left: Tensor, tensor: Tensor, right: Tensor) -> Tensor:
            half = inner(left, tensor.flatten(1).T).reshape(len(left), tensor.shape[1], tensor[0, 0].numel())
            return (right @ half).reshape(len(left), len(right), *tensor.shape[2:])

        for s, z in self._independent:
            amplitudes = t.doubles[s, z].permute(1, 3, 0, 2).contiguous()
            if not amplitudes.numel():
                residuals[s, z] = torch.zeros_like(t.doubles[s, z])
                continue
            product = holes[s][:, None, :, None] * holes[z][None, :, None, :]
            tau = sandwich(virtual[s], amplitudes, virtual[z]).add_(product)
            if s == z:
                tau -= product.transpose(0, 1)
            ladder = self.integrals.ladder(tau, one_spin=s == z or self.closed, antisymmetric=s == z)
            among_holes = sandwich(occupied[s][:count].T, ladder[:count, :count], occupied[z][:count].T)
            residual = sandwich(particles[s].T, ladder, particles[z].T)
            residual.add_(torch.tensordot(amplitudes, among_holes, 2), alpha=0.5 if s == z else 1)
            residuals[s, z] = residual.permute(2, 0, 3, 1).contiguous()
            trace = torch.einsum("pqik,qk->pi", ladder[:, :count], occupied[z][:count])
            if self.closed:
                traces[s] = 2 * trace - torch.einsum("qpik,qk->pi", ladder[:count], occupied[z][:count])
            else:
                traces[s] += trace
                if s != z:
                    traces[z] += torch.einsum("qpki,qk->pi", ladder[:count], occupied[s][:count])
        return residuals, traces

    def _closed_rings(self, doubles: Pairs, direct: Pairs, crossed: Pairs) -> Pairs:
        """Half of the ring terms. For a closed shell they separate into singlet and triplet channels."""

        def channel(amplitudes: Tensor, potential: Tensor, integrals: Tensor) -> Tensor:
            dressed = matrix(potential) + inner(matrix(amplitudes), matrix(integrals)) / 2
            return inner(matrix(amplitudes), dressed).reshape(amplitudes.shape)

        same, mixed = self.antisymmetric[0, 0], self.ovov[0, 1]
        singlet = channel(doubles[0, 0] + doubles[0, 1], 2 * direct[0, 0] - crossed[0, 0], same + mixed)
        triplet = channel(doubles[0, 0] - doubles[0, 1], -crossed[0, 0], same - mixed)
        return {(0, 1): (singlet - triplet) / 2 - triplet.permute(2, 1, 0, 3)}

    def _open_rings(self, doubles: Pairs, direct: Pairs, crossed: Pairs) -> Pairs:
        """Half of the ring terms, Σ t_ik^ac (<kb||cj> + ½ Σ <kl||cd> t_jl^bd).

        The quadratic term is symmetric in the two electrons, so of two mirror-image blocks one is taken in full.
        """
        t = {pair: matrix(block) for pair, block in doubles.items()}
        integrals = {pair: matrix(block) for pair, block in self.antisymmetric.items()}
        dressed = {}
        for s, z in t:
            potential = matrix(direct[s, z] - crossed[s, s] if s == z else direct[s, z])
            dressed[s, z] = potential + inner(t[z, s], integrals[s, s]) / 2
            if s == 0:
                dressed[s, z] += inner(t[z, 1], integrals[0, 1])
        half = {
            (s, z): (inner(t[s, 0], dressed[0, z]) + inner(t[s, 1], dressed[1, z])).reshape(doubles[s, z].shape)
            for s, z in t
        }
        # The rings that flip a spin pair an occupied orbital of one spin with a virtual of the other.
        flipped = exchange(doubles[1, 0]).contiguous()  # t_kJ^aC as [J, a, k, C]
        quadratic = inner(matrix(mirror(flipped)), matrix(exchange(self.ovov[0, 1])))
        first = inner(matrix(flipped), quadratic - matrix(crossed[0, 1]))
        second = inner(matrix(crossed[1, 0]), matrix(mirror(flipped)))
        half[1, 0] += exchange((first - second).reshape(flipped.shape))
        return half
