"""The (T) correction in semicanonical orbitals (Watts, Gauss and Bartlett, 1993).

    W_ijk^abc = P(i/jk) P(a/bc) [Σ_e t_jk^ae <ei||bc> − Σ_m t_im^bc <ma||jk>]
    V_ijk^abc = P(i/jk) P(a/bc) [t_i^a <jk||bc> + f_ia t_jk^bc]
    E = Σ_{i<j<k} Σ_{a<b<c} W (W + V) / D

Each bracket of W is one matrix product over the joined index (e, m): a factor that belongs to the pair jk times
one that belongs to i. Capital letters are orbitals of the other spin.

E sums millions of terms whose rounding errors are independent, so W may be formed in half precision. V is
never added to it there, where it would be rounded away.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement

import torch
from torch import Tensor

from ccladder.workers.cc.algebra import dot, fastest_type, inner
from ccladder.workers.cc.ccsd import Amplitudes, Equations
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.workspace import Checkpoint


def triples(space: ActiveSpace, equations: Equations, t: Amplitudes, checkpoint: Checkpoint) -> float:
    if space.closed:
        return _Triples(space, equations, t, 0).closed_shell(checkpoint)
    return sum(_Triples(space, equations, t, spin).open_shell(checkpoint / spin) for spin in (0, 1))


def _summed(energy: Callable[..., float], indices: Sequence[tuple[int, ...]], checkpoint: Checkpoint) -> float:
    saved = checkpoint.load()
    done, total = int(saved.get("done", 0)), float(saved.get("total", 0.0))
    for count, triple in enumerate(indices[done:], done + 1):
        total += energy(*triple)
        checkpoint.keep(done=count, total=total)
    return total


class _Triples:
    """The triples with at least two electrons of spin `s`."""

    def __init__(self, space: ActiveSpace, equations: Equations, t: Amplitudes, s: int) -> None:
        self.s, self.z, self.equations, self.t = s, 1 - s, equations, t
        self.exact, self.fast = t.singles[0].dtype, fastest_type(t.singles[0])
        self.occupied = [spin.occupied_energies.tolist() for spin in space.spins]
        self.virtual = [torch.from_numpy(spin.virtual_energies).to(t.singles[0]) for spin in space.spins]
        self.size = len(self.virtual[s])
        self.a, self.b = torch.triu_indices(self.size, self.size, 1, device=t.singles[0].device)
        self.pairs = self.a * self.size + self.b

    def _block(self, x: int, y: int, kinds: str) -> Tensor:
        """Integrals (12|34) with 1 and 2 of spin x, each occupied or virtual as `kinds` says."""
        sets = {"o": self.equations.occupied, "v": self.equations.virtual}
        orbitals = (sets[kind][spin] for kind, spin in zip(kinds, (x, x, y, y), strict=True))
        return self.equations.integrals.block(*orbitals, dtype=self.fast)

    def _doubles(self, x: int, y: int) -> Tensor:
        """t_ij^ab as [i, j, a, b]"""
        return self.t.doubles[x, y].transpose(1, 2).to(self.fast)

    def _singles(self, x: int) -> Tensor:
        """t_i^a and f_ia as [i, a, 2], to meet `_disconnected`."""
        return torch.stack([self.t.singles[x], self.equations.coupling[x]], -1).to(self.fast)

    def _disconnected(self, x: int, y: int) -> Tensor:
        """<jk||bc> and t_jk^bc as [j, k, 2, bc]"""
        integrals = self.equations.antisymmetric[x, y].transpose(1, 2).to(self.fast)
        return torch.stack([integrals, self._doubles(x, y)], 2).flatten(3)

    def _energy(self, connected: Tensor, disconnected: Tensor, denominators: Tensor) -> float:
        connected = connected.to(self.exact)
        return dot(connected / denominators, connected.add_(disconnected))

    def closed_shell(self, checkpoint: Checkpoint) -> float:
        """The spin-adapted form of Rendell, Lee and Komornicki (1991)."""
        occupied, virtual, cube = self.occupied[0], self.virtual[0], (self.size,) * 3
        doubles, ovov, singles = self._doubles(0, 1), self.equations.ovov[0, 1], self.t.singles[0]
        # (ia|be) beside t_im^ab as [i, ab, (e, m)], to meet t_kj^ce beside −(mj|kc) as [k, j, c, (e, m)]
        ab = torch.cat([self._block(0, 0, "ovvv"), doubles.permute(0, 2, 3, 1)], -1)
        ab, ba = ab.flatten(1, 2), ab.transpose(1, 2).flatten(1, 2)
        c = torch.cat([doubles, -self._block(0, 0, "ooov").permute(2, 1, 3, 0)], -1)
        virtual_sum = virtual[:, None, None] + virtual[:, None] + virtual

        def energy(i: int, j: int, k: int) -> float:
            w = inner(ab[i], c[k, j]).add_(inner(ba[j], c[k, i])).view(cube)
            w += inner(c[i, k], ab[j]).add_(inner(c[i, j], ba[k])).view(cube)
            w += inner(c[j, k], ab[i]).add_(inner(c[j, i], ba[k])).view(cube).transpose(0, 1)
            w = w.to(self.exact)
            turned = w.view(self.size, -1).T.contiguous()
            cyclic = w + turned.view(cube)
            cyclic += turned.view(self.size, -1).T.contiguous().view(cube)
            z = cyclic.sub(cyclic.transpose(0, 1), alpha=2).add_(w, alpha=3)
            z /= occupied[i] + occupied[j] + occupied[k] - virtual_sum
            disconnected = (
                dot(singles[i] @ z.view(self.size, -1), ovov[j, :, k].flatten())
                + dot(singles[j] @ z, ovov[i, :, k])
                + dot(z @ singles[k], ovov[i, :, j])
            )
            return (dot(z, w) + disconnected) * (1 if j in (i, k) else 2)

        indices = [ijk for ijk in combinations_with_replacement(range(len(occupied)), 3) if ijk[0] != ijk[2]]
        return _summed(energy, indices, checkpoint)

    def open_shell(self, checkpoint: Checkpoint) -> float:
        s = self.s
        if len(self.occupied[s]) < 2 or self.size < 2:
            return 0.0
        # t_ij^ae beside <ma||ij> = (mi|ja) − (mj|ia), as [i, j, a, (e, m)]
        ooov = self._block(s, s, "ooov").permute(1, 2, 3, 0)
        self.ij = torch.cat([self._doubles(s, s), ooov - ooov.transpose(0, 1)], -1)
        # <ei||ab> = (ib|ae) − (ia|be) beside −t_im^ab, as [i, a<b, (e, m)]
        self.i_ab = torch.cat(
            [
                torch.stack([-self._antisymmetrised(ovvv) for ovvv in self._block(s, s, "ovvv")]),
                -self._doubles(s, s).flatten(2)[:, :, self.pairs].mT,
            ],
            -1,
        )
        self.disconnected_ij = self._disconnected(s, s)[..., self.pairs]
        return self._same_spin(checkpoint / "same") + self._mixed_spin(checkpoint / "mixed")

    def _antisymmetrised(self, tensor: Tensor) -> Tensor:
        """x[a, b, c] − x[b, a, c] as [a<b, c]"""
        rows = tensor.reshape(self.size**2, -1)
        return rows.index_select(0, self.pairs).sub_(rows.index_select(0, self.b * self.size + self.a))

    def _same_spin(self, checkpoint: Checkpoint) -> float:
        occupied, virtual, singles = self.occupied[self.s], self.virtual[self.s], self._singles(self.s)
        pair, c = torch.nonzero(self.b[:, None] < torch.arange(self.size).to(self.b), as_tuple=True)
        a, b, width = self.a[pair], self.b[pair], len(self.pairs)
        place = self.b.new_zeros(self.size, self.size)
        place[self.a, self.b] = torch.arange(width).to(self.b)
        places = [(x * width + place[y, z]).int() for x, y, z in [(a, b, c), (b, a, c), (c, a, b)]]
        virtual_sum = virtual[a] + virtual[b] + virtual[c]
        ij, i_ab, pairs = self.ij, self.i_ab, self.disconnected_ij

        def permuted(term: Tensor) -> Tensor:
            flat = term.flatten().to(self.exact)
            first, second, third = (flat.index_select(0, indices) for indices in places)
            return first.sub_(second).add_(third)

        def energy(i: int, j: int, k: int) -> float:
            w = inner(ij[j, k], i_ab[i]).add_(inner(ij[k, i], i_ab[j])).add_(inner(ij[i, j], i_ab[k]))
            v = torch.cat([singles[i], singles[j], singles[k]], 1) @ torch.cat([pairs[j, k], pairs[k, i], pairs[i, j]])
            return self._energy(permuted(w), permuted(v), occupied[i] + occupied[j] + occupied[k] - virtual_sum)

        return _summed(energy, list(combinations(range(len(occupied)), 3)), checkpoint)

    def _mixed_spin(self, checkpoint: Checkpoint) -> float:
        s, z = self.s, self.z
        if not self.occupied[z] or not len(self.virtual[z]):
            return 0.0
        doubles = self._doubles(s, z)  # [j, K, a, E]
        # t_jK^aE beside <Ma||jK> = −(MK|ja), to meet <Ei||bC> = −(ib|CE) beside −t_iM^bC
        jk_a = -torch.cat([doubles, -self._block(z, s, "ooov").permute(2, 1, 3, 0)], -1)
        i_bc = torch.cat([self._block(s, z, "ovvv"), doubles.permute(0, 2, 3, 1)], -1).flatten(1, 2)
        # t_jK^Ce = −t_jK^eC beside <mC||jK> = (mj|KC), to meet i_ab
        jk_c = torch.cat([-doubles.mT, self._block(s, z, "ooov").permute(1, 2, 3, 0)], -1)
        ovvv, pairs = self._block(z, s, "ovvv"), self._disconnected(s, z)
        virtual_sum = (self.virtual[s][self.a] + self.virtual[s][self.b])[:, None] + self.virtual[z]
        singles, others, occupied = self._singles(s), self._singles(z), self.occupied[s]

        @lru_cache(1)
        def k_bc(k: int) -> Tensor:
            """<eK||bC> = (KC|be) beside −t_Km^bC = t_mK^bC, to meet ij"""
            return torch.cat([ovvv[k].transpose(0, 1), doubles[:, k].permute(1, 2, 0)], -1).flatten(0, 1)

        def energy(k: int, i: int, j: int) -> float:
            w = inner(jk_a[j, k], i_bc[i]).sub_(inner(jk_a[i, k], i_bc[j])).add_(inner(self.ij[i, j], k_bc(k)))
            w = self._antisymmetrised(w).add_(inner(self.i_ab[i], jk_c[j, k]))
            w -= inner(self.i_ab[j], jk_c[i, k])
            v = torch.cat([singles[i], -singles[j]], 1) @ torch.cat([pairs[j, k], pairs[i, k]])
            v = self._antisymmetrised(v).addmm_(self.disconnected_ij[i, j].T, others[k].T)
            return self._energy(w, v, occupied[i] + occupied[j] + self.occupied[z][k] - virtual_sum)

        indices = [(k, *ij) for k in range(len(self.occupied[z])) for ij in combinations(range(len(occupied)), 2)]
        return _summed(energy, indices, checkpoint)
