"""The (T) correction in semicanonical orbitals (Watts, Gauss and Bartlett, 1993).

    W_ijk^abc = P(i/jk) P(a/bc) [Σ_e t_jk^ae <ei||bc> − Σ_m t_im^bc <ma||jk>]
    V_ijk^abc = P(i/jk) P(a/bc) [t_i^a <jk||bc> + f_ia t_jk^bc]
    E = Σ_{i<j<k} Σ_{a<b<c} W (W + V) / D

Each bracket of W is one matrix product over the joined index (e, m): a factor that belongs to the pair jk times
one that belongs to i. Capital letters are orbitals of the other spin.
"""

from itertools import combinations

import torch
from torch import Tensor

from ccladder.workers.cc.algebra import dot, inner
from ccladder.workers.cc.ccsd import Amplitudes, Equations
from ccladder.workers.cc.orbitals import ActiveSpace


def triples(space: ActiveSpace, equations: Equations, t: Amplitudes, checkpoint) -> float:
    if space.closed:
        return 2 * _Triples(space, equations, t, 0).energy()
    return sum(_Triples(space, equations, t, spin).energy() for spin in (0, 1))


class _Triples:
    """The triples with at least two electrons of spin `s`."""

    def __init__(self, space: ActiveSpace, equations: Equations, t: Amplitudes, s: int) -> None:
        self.s, self.z, self.equations, self.t = s, 1 - s, equations, t
        dtype = t.singles[0].dtype
        self.occupied = [spin.occupied_energies.tolist() for spin in space.spins]
        self.virtual = [torch.from_numpy(spin.virtual_energies).to(dtype) for spin in space.spins]
        self.size = len(self.virtual[s])
        self.a, self.b = torch.triu_indices(self.size, self.size, 1)
        self.pairs = self.a * self.size + self.b
        #: t_i^a and f_ia as [i, a, 2], to meet <jk||bc> and t_jk^bc.
        self.singles = [torch.stack([t.singles[x], equations.coupling[x]], -1) for x in (0, 1)]

    def energy(self) -> float:
        s, z = self.s, self.z
        if len(self.occupied[s]) < 2 or self.size < 2:
            return 0.0
        self.ooov = {(x, y): self._block(x, y, "ooov") for x, y in [(s, s), (s, z), (z, s)]}
        # t_ij^ae beside <ma||ij> = (mi|ja) − (mj|ia), as [i, j, a, (e, m)]
        ooov = self.ooov[s, s].permute(1, 2, 3, 0)
        self.ij = torch.cat([self._doubles(s, s), ooov - ooov.transpose(0, 1)], -1)
        # <ei||ab> = (ib|ae) − (ia|be) beside −t_im^ab, as [i, a<b, (e, m)]
        self.i_ab = torch.cat(
            [
                torch.stack([self._pack(ovvv.transpose(0, 1) - ovvv) for ovvv in self._block(s, s, "ovvv")]),
                -self._doubles(s, s).flatten(2)[:, :, self.pairs].mT,
            ],
            -1,
        )
        self.disconnected_ij = self._disconnected(s, s)[..., self.pairs]
        return self._same_spin() + self._mixed_spin()

    def _block(self, x: int, y: int, kinds: str) -> Tensor:
        """Integrals (12|34) with 1 and 2 of spin x, each occupied or virtual as `kinds` says."""
        sets = {"o": self.equations.occupied, "v": self.equations.virtual}
        return self.equations.integrals.block(
            *(sets[kind][spin] for kind, spin in zip(kinds, (x, x, y, y), strict=True))
        )

    def _doubles(self, x: int, y: int) -> Tensor:
        """t_ij^ab as [i, j, a, b]"""
        return self.t.doubles[x, y].transpose(1, 2)

    def _pack(self, tensor: Tensor) -> Tensor:
        return tensor.flatten(0, 1).index_select(0, self.pairs)

    def _disconnected(self, x: int, y: int) -> Tensor:
        """<jk||bc> and t_jk^bc as [j, k, 2, bc]"""
        return torch.stack(
            [self.equations.antisymmetric[x, y].transpose(1, 2), self._doubles(x, y)], 2
        ).flatten(3)

    def _same_spin(self) -> float:
        occupied, virtual, singles = self.occupied[self.s], self.virtual[self.s], self.singles[self.s]
        pair, c = torch.nonzero(self.b[:, None] < torch.arange(self.size), as_tuple=True)
        a, b, width = self.a[pair], self.b[pair], len(self.pairs)
        place = torch.zeros(self.size, self.size, dtype=torch.long)
        place[self.a, self.b] = torch.arange(width)
        first, second, third = (
            (x * width + place[y, z]).int() for x, y, z in [(a, b, c), (b, a, c), (c, a, b)]
        )
        virtual_sum = virtual[a] + virtual[b] + virtual[c]

        def permuted(term: Tensor) -> Tensor:
            flat = term.flatten()
            return (
                flat.index_select(0, first)
                .sub_(flat.index_select(0, second))
                .add_(flat.index_select(0, third))
            )

        total = 0.0
        for i, j, k in combinations(range(len(occupied)), 3):
            term = inner(self.ij[j, k], self.i_ab[i])
            term += inner(self.ij[k, i], self.i_ab[j])
            term += inner(self.ij[i, j], self.i_ab[k])
            weighted = permuted(term).div_(occupied[i] + occupied[j] + occupied[k] - virtual_sum)
            term.addmm_(
                torch.cat([singles[i], singles[j], singles[k]], 1),
                torch.cat(
                    [self.disconnected_ij[j, k], self.disconnected_ij[k, i], self.disconnected_ij[i, j]]
                ),
            )
            total += dot(weighted, permuted(term))
        return total

    def _mixed_spin(self) -> float:
        s, z, other = self.s, self.z, len(self.virtual[self.z])
        if not self.occupied[z] or not other:
            return 0.0
        doubles = self._doubles(s, z)  # [j, K, a, E]
        # t_jK^aE beside <Ma||jK> = −(MK|ja), to meet <Ei||bC> = −(ib|CE) beside −t_iM^bC
        jk_a = -torch.cat([doubles, -self.ooov[z, s].permute(2, 1, 3, 0)], -1)
        i_bc = torch.cat([self._block(s, z, "ovvv"), doubles.permute(0, 2, 3, 1)], -1).flatten(1, 2)
        # t_jK^Ce = −t_jK^eC beside <mC||jK> = (mj|KC), to meet i_ab
        jk_c = torch.cat([-doubles.mT, self.ooov[s, z].permute(1, 2, 3, 0)], -1)
        # <eK||bC> = (KC|be) beside −t_Km^bC = t_mK^bC, to meet ij
        ovvv = self._block(z, s, "ovvv")
        disconnected = self._disconnected(s, z)
        swapped = self.b * self.size + self.a
        virtual_sum = (self.virtual[s][self.a] + self.virtual[s][self.b])[:, None] + self.virtual[z]
        singles, occupied = self.singles[s], self.occupied[s]

        def permuted(term: Tensor) -> Tensor:
            rows = term.reshape(-1, other)
            return rows.index_select(0, self.pairs).sub_(rows.index_select(0, swapped))

        total = 0.0
        for k, energy in enumerate(self.occupied[z]):
            k_bc = torch.cat([ovvv[k].transpose(0, 1), doubles[:, k].permute(1, 2, 0)], -1).flatten(0, 1)
            for i, j in combinations(range(len(occupied)), 2):
                term = inner(jk_a[j, k], i_bc[i])
                term -= inner(jk_a[i, k], i_bc[j])
                term += inner(self.ij[i, j], k_bc)
                last = inner(self.i_ab[i], jk_c[j, k])
                last -= inner(self.i_ab[j], jk_c[i, k])
                weighted = permuted(term).add_(last).div_(occupied[i] + occupied[j] + energy - virtual_sum)
                term.addmm_(
                    torch.cat([singles[i], -singles[j]], 1),
                    torch.cat([disconnected[j, k], disconnected[i, k]]),
                )
                last.addmm_(self.disconnected_ij[i, j].T, self.singles[z][k].T)
                total += dot(weighted, permuted(term).add_(last))
        return total
