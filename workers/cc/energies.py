"""Coupled-cluster energies and diagnostics of a determinant."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ccladder.workers.cc.algebra import dot
from ccladder.workers.cc.ccsd import Amplitudes, Equations
from ccladder.workers.cc.integrals import Integrals
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.cc.triples import triples
from ccladder.workers.diis import Diis
from ccladder.workers.failures import ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.workspace import Workspace

DIIS_DEPTH = 6
_LARGEST_AMPLITUDE = 1.1  # a perfect diradical has 1; beyond that, (T) means nothing
#: The recovery sequence: level shift in Eh, iterations. Each starts afresh, and ends early if a third of its
#: iterations do not halve the error.
_ATTEMPTS = ((0.0, 60), (0.3, 120), (1.0, 240))


@dataclass(frozen=True)
class Precision:
    dtype: torch.dtype
    energy: float  # the largest change in the last iteration, Eh
    step: float  # the largest norm of the last change in all amplitudes


#: Twice as fast as DOUBLE, and within about 1e-5 Eh of it.
SINGLE = Precision(torch.float32, 3e-6, 1e-3)
#: For the third digit of the diagnostics.
SETTLED = Precision(torch.float32, 3e-6, 3e-5)
DOUBLE = Precision(torch.float64, 1e-10, 1e-7)


@torch.inference_mode()
def coupled_cluster(
    space: ActiveSpace, factors: Factors, workspace: Workspace, with_triples: bool, precision: Precision = SINGLE
) -> dict[str, float]:
    """The MP2, CCSD and CCSD(T) correlation energies in Eh, and the diagnostics of the amplitudes."""
    if sum(spin.electrons for spin in space.spins) < 2 or not space.spins[1].virtual.size:
        return dict.fromkeys(["mp2", "ccsd", "ccsd(t)", "t1", "d1", "largest_t1", "largest_t2"], 0.0)
    space = space.remembered(workspace.checkpoint / "orbitals")
    transformed = torch.from_numpy(factors.full(space.coefficients)).to(workspace.device, precision.dtype)
    transformed = transformed.permute(1, 2, 0).contiguous()
    equations = Equations(space, Integrals(transformed, space.holes, workspace.shelf))
    del transformed
    found = {"mp2": equations.energy(equations.first_order(), linear=True)}
    solved = (workspace.checkpoint / "ccsd").once(lambda: _solve(equations, workspace / "ccsd", precision))
    amplitudes = equations.unflatten(torch.from_numpy(solved["amplitudes"]).to(workspace.device))
    found["ccsd"] = equations.energy(amplitudes)
    found |= _diagnostics(space, equations, amplitudes)
    if (largest := max(found["largest_t1"], found["largest_t2"])) > _LARGEST_AMPLITUDE:
        raise ChemistryError(f"another determinant outweighs the reference (its amplitude is {largest:.2f})")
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
        energy, diis, sizes = np.inf, Diis(DIIS_DEPTH, workspace.shelf), [np.inf]
        patience = iterations // 3
        for _ in range(iterations):
            step = equations.step(amplitudes, shift).cpu().numpy()
            size = float(np.linalg.norm(step)) * (1 + shift)
            sizes.append(min(size, sizes[-1]))
            stalled = len(sizes) > patience and sizes[-1] > max(sizes[-1 - patience] / 2, precision.step)
            if stalled or not size < 100:  # or diverged, or not a number
                break
            vector = diis.extrapolate(vector + step, step)
            del step
            workspace.checkpoint.keep(amplitudes=vector, attempt=attempt)
            amplitudes = equations.unflatten(torch.from_numpy(vector).to(workspace.device))
            previous, energy = energy, equations.energy(amplitudes)
            if size < precision.step and abs(energy - previous) < precision.energy:
                return {"amplitudes": vector}
    raise ChemistryError("CCSD did not converge, even with level shifts; the state is probably multireference")


def _diagnostics(space: ActiveSpace, equations: Equations, t: Amplitudes) -> dict[str, float]:
    """T1 and D1 have the open-shell forms of Jayatilaka and Lee (1993) and Lee (2003), in the ROHF orbitals.

    For UHF there is only the spin-orbital T1. D2 is defined for closed shells alone.
    """

    def largest(blocks: Iterable[Tensor]) -> float:
        return max((float(block.abs().max()) for block in blocks if block.numel()), default=0.0)

    def norm(blocks: Iterable[Tensor]) -> float:
        return largest(torch.linalg.eigvalsh(block @ block.T) for block in blocks) ** 0.5

    found = {"largest_t1": largest(t.singles), "largest_t2": largest(t.doubles.values())}
    paired, holes = space.spins[1].electrons, space.holes
    electrons = paired + space.spins[0].electrons
    if holes != space.spins[0].electrons:
        return found | {"t1": (sum(dot(singles, singles) for singles in t.singles) / (2 * electrons)) ** 0.5}
    alpha, beta = (equations.occupied[s] @ t.singles[s] @ equations.virtual[s].T for s in (0, 1))
    blocks = [
        (alpha + beta)[:paired, holes:] / 2,
        beta[:paired, paired:holes] / 2**0.5,
        alpha[paired:holes, holes:] / 2**0.5,
    ]
    found |= {"t1": (sum(dot(block, block) for block in blocks) / electrons) ** 0.5, "d1": norm(blocks)}
    if space.closed:
        found["d2"] = norm([t.doubles[0, 1].flatten(1), t.doubles[0, 1].transpose(0, 1).flatten(1)])
    return found
