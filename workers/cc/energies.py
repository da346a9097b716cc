"""Coupled-cluster energies and diagnostics of a converged SCF."""

from dataclasses import dataclass
from typing import Any

import torch

from ccladder.workers.cc.ccsd import Amplitudes, Equations, solve
from ccladder.workers.cc.integrals import Integrals
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.cc.triples import triples


@dataclass(frozen=True)
class Correlation:
    energies: dict[str, float]  # correlation energies in Eh, by method
    t1: float = 0.0  # Lee's diagnostic
    largest_double: float = 0.0


def coupled_cluster(
    scf: Any, space: ActiveSpace, with_triples: bool = True, dtype: torch.dtype = torch.float32
) -> Correlation:
    """MP2, CCSD and CCSD(T). Single precision is twice as fast, and changes them by about 1e-6 Eh."""
    if sum(spin.electrons for spin in space.spins) < 2 or not space.spins[1].virtual.size:
        return Correlation(dict.fromkeys(["mp2", "ccsd", "ccsd(t)"], 0.0))
    with torch.inference_mode():
        equations = Equations(space, Integrals(scf, space, dtype))
        energies = {"mp2": equations.energy(equations.first_order(), linear=True)}
        amplitudes = solve(equations)
        energies["ccsd"] = equations.energy(amplitudes)
        if with_triples:
            energies["ccsd(t)"] = energies["ccsd"] + triples(space, equations, amplitudes)
        largest = max((float(block.abs().max()) for block in amplitudes.doubles.values() if block.numel()), default=0)
        return Correlation(energies, _t1_diagnostic(space, equations, amplitudes), largest)


def _t1_diagnostic(space: ActiveSpace, equations: Equations, t: Amplitudes) -> float:
    """The open-shell form of Jayatilaka and Lee (1993), in the ROHF orbitals."""
    alpha, beta = (equations.occupied[s] @ t.singles[s] @ equations.virtual[s].T for s in (0, 1))
    paired, holes = space.spins[1].electrons, space.holes
    doubly = ((alpha + beta)[:paired, holes:] / 2).square().sum()
    singly = (beta[:paired, paired:holes].square().sum() + alpha[paired:holes, holes:].square().sum()) / 2
    return float(((doubly + singly) / (paired + holes)).sqrt())
