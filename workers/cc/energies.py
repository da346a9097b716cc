"""Coupled-cluster energies and diagnostics of a determinant."""

from dataclasses import dataclass

import numpy as np
import torch

from ccladder.workers.cc.ccsd import Amplitudes, Equations
from ccladder.workers.cc.integrals import Integrals
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.cc.triples import triples
from ccladder.workers.diis import Diis
from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.workspace import Workspace

DIIS_DEPTH = 6
#: The recovery sequence: level shift in Eh, iterations. Each starts afresh.
_ATTEMPTS = ((0.0, 60), (0.3, 120), (1.0, 240))


@dataclass(frozen=True)
class Precision:
    dtype: torch.dtype
    energy: float  # the largest change in the last iteration, Eh
    step: float  # the largest norm of the last change in all amplitudes


#: Twice as fast as DOUBLE, and within about 1e-5 Eh of it.
SINGLE = Precision(torch.float32, 3e-6, 1e-3)
DOUBLE = Precision(torch.float64, 1e-10, 1e-7)


@torch.inference_mode()
def coupled_cluster(
    space: ActiveSpace, factors: Factors, workspace: Workspace, with_triples: bool, precision: Precision = SINGLE
) -> dict[str, float]:
    """The MP2, CCSD and CCSD(T) correlation energies in Eh, the T1 diagnostic and the largest doubles amplitude."""
    if sum(spin.electrons for spin in space.spins) < 2 or not space.spins[1].virtual.size:
        return dict.fromkeys(["mp2", "ccsd", "ccsd(t)", "t1", "largest_t2"], 0.0)
    space = space.remembered(workspace.checkpoint / "orbitals")
    transformed = torch.from_numpy(factors.full(space.coefficients)).to(workspace.device, precision.dtype)
    transformed = transformed.permute(1, 2, 0).contiguous()
    equations = Equations(space, Integrals(transformed, space.holes, workspace.shelf))
    del transformed
    found = {"mp2": equations.energy(equations.first_order(), linear=True)}
    solved = (workspace.checkpoint / "ccsd").once(lambda: _solve(equations, workspace / "ccsd", precision))
    amplitudes = equations.unflatten(torch.from_numpy(solved["amplitudes"]).to(workspace.device))
    found["ccsd"] = equations.energy(amplitudes)
    found["t1"] = _t1_diagnostic(space, equations, amplitudes)
    found["largest_t2"] = max(
        float(np.abs(block.cpu().numpy()).max(initial=0)) for block in amplitudes.doubles.values()
    )
    if with_triples:
        equations.integrals.forget_ladder()
        found["ccsd(t)"] = found["ccsd"] + triples(space, equations, amplitudes, workspace.checkpoint / "triples")
    return found


def _solve(equations: Equations, workspace: Workspace, precision: Precision) -> dict[str, np.ndarray]:
    saved = workspace.checkpoint.load()
    for attempt in range(int(saved.get("attempt", 0)), len(_ATTEMPTS)):
        shift, iterations = _ATTEMPTS[attempt]
        vector = saved.pop("amplitudes", None)
        if vector is None:
            vector = equations.flatten(equations.first_order()).cpu().numpy()
        amplitudes = equations.unflatten(torch.from_numpy(vector).to(workspace.device))
        energy, diis = np.inf, Diis(DIIS_DEPTH, workspace.shelf)
        for _ in range(iterations):
            step = equations.step(amplitudes, shift).cpu().numpy()
            size = float(np.linalg.norm(step)) * (1 + shift)
            if not size < 100:  # diverged, or not a number
                break
            vector = diis.extrapolate(vector + step, step)
            del step
            workspace.checkpoint.keep(amplitudes=vector, attempt=attempt)
            amplitudes = equations.unflatten(torch.from_numpy(vector).to(workspace.device))
            previous, energy = energy, equations.energy(amplitudes)
            if size < precision.step and abs(energy - previous) < precision.energy:
                return {"amplitudes": vector}
    raise ChemistryError("CCSD did not converge, even with level shifts")


def _t1_diagnostic(space: ActiveSpace, equations: Equations, t: Amplitudes) -> float:
    """The open-shell form of Jayatilaka and Lee (1993), in the ROHF orbitals. For UHF, the spin-orbital form."""
    if space.holes != space.spins[0].electrons:
        electrons = sum(spin.electrons for spin in space.spins)
        return float(sum(float(singles.square().sum()) for singles in t.singles) / (2 * electrons)) ** 0.5
    alpha, beta = (equations.occupied[s] @ t.singles[s] @ equations.virtual[s].T for s in (0, 1))
    paired, holes = space.spins[1].electrons, space.holes
    doubly = ((alpha + beta)[:paired, holes:] / 2).square().sum()
    singly = (beta[:paired, paired:holes].square().sum() + alpha[paired:holes, holes:].square().sum()) / 2
    return float(((doubly + singly) / (paired + holes)).sqrt())
