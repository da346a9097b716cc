"""Energies from Hartree-Fock up to CCSD(T), with the diagnostics that each gives for free."""

from functools import partial
from typing import Any

import numpy as np

from ccladder.chem.levels import WAVEFUNCTION
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.cc.energies import SETTLED, SINGLE, coupled_cluster
from ccladder.workers.cc.mp2 import frontier_occupations, mp2, mp2_density
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.failures import RIVAL_FAILED, STATE_DIFFERS, ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.scf import unrestricted
from ccladder.workers.scf.guides import pack
from ccladder.workers.scf.hartree_fock import RELAXED, HartreeFock
from ccladder.workers.scf.states import search
from ccladder.workers.workspace import Array, Workspace

#: A `precise` calculation has exact integrals up to this many basis functions, and a generous fitting set above.
_PRECISELY_EXACT = 100


def state(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    solver = HartreeFock(mol, Factors(mol, task.basis, workspace.shelf))
    rivals, complete = search(mol, solver, workspace.checkpoint, guides, bool(task.option("stirred")))
    energies = {method: float(rivals[0][method]) for method in ("hf", "mp2")}
    orbitals = tuple(pack(rival["occupied"], task.basis) for rival in rivals)
    notes = [] if complete else [RIVAL_FAILED]
    if guides and solver.resemblance(mol, rivals[0]["occupied"], guides[0]) < RELAXED:
        notes.append(STATE_DIFFERS.format("Hartree-Fock"))
    return Result(energies, orbitals=orbitals, notes=tuple(notes))


def energy(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    """The lowest of the guides' states. One that fails leaves the others, and a note."""
    precise = bool(task.option("precise"))
    generous = "ccsd" in task.method or (precise and task.method == "mp2")
    factors = Factors(mol, task.basis, workspace.shelf, generous, exact=precise and mol.nao <= _PRECISELY_EXACT)
    evaluate = partial(_energies, task, mol, HartreeFock(mol, factors))
    found, failure = {}, None
    for index, guide in enumerate(guides):
        try:
            found[index] = (workspace / index).checkpoint.once(partial(evaluate, guide, workspace / index))
        except ChemistryError as error:
            failure = error
    if failure and not found:
        raise failure
    lowest = min(found, key=lambda index: float(found[index][task.method]))
    numbers = {name: float(value) for name, value in found[lowest].items()}
    return Result(
        {name: value for name, value in numbers.items() if name in WAVEFUNCTION},
        orbitals=(task.guides[lowest],) if len(guides) > 1 else (),
        diagnostics={name: value for name, value in numbers.items() if name not in WAVEFUNCTION},
        notes=(RIVAL_FAILED,) if failure else (),
    )


def _energies(task: Calculation, mol: Any, solver: HartreeFock, guide: Array, workspace: Workspace) -> dict[str, float]:
    """Total energies by method, and diagnostics."""

    def on(method: str, uhf: bool) -> dict[str, float]:
        if uhf and mol.spin:
            field = unrestricted.solve(mol, guide, solver.factors)
            reference, space = field.e_tot, ActiveSpace.of_unrestricted(field)
            half = solver.factors.half(space.coefficients[:, : space.holes])
        else:
            # MP2's singles term makes up for most of what a looser SCF leaves.
            tolerance = 1e-3 if method == "mp2" and not task.option("precise") else 1e-4
            tolerance /= 10 if task.option("settled") else 1
            determinant = solver.solve(mol, guide, tolerance, workspace.checkpoint / "scf")
            reference, space, half = determinant.energy, ActiveSpace.of(determinant), determinant.half
        found = _correlate(task, method, half, space, solver.factors, workspace)
        return {name: value + reference * (name in WAVEFUNCTION) for name, value in found.items()}

    if task.method != "uccsd(t)":
        return on(task.method, uhf=bool(task.option("uhf")))
    free = on("ccsd(t)", uhf=True)
    diagnostics = {name: value for name, value in free.items() if name not in WAVEFUNCTION}
    return on("mp2", uhf=False) | diagnostics | {task.method: free["ccsd(t)"]}  # restricted, like a composite's MP2


def _correlate(
    task: Calculation, method: str, half: Array, space: ActiveSpace, factors: Factors, workspace: Workspace
) -> dict[str, float]:
    """Correlation energies by method, and diagnostics."""
    found = {"hf": 0.0}
    if method == "hf":
        return found
    if method == "mp2" and not task.option("occupations"):
        return found | {"mp2": mp2(half, space)}
    found["mp2"], density = mp2_density(half, space)
    frontier = frontier_occupations(np.linalg.eigvalsh(density), *(spin.electrons for spin in space.spins))
    found["n_homo_mp2"], found["n_lumo_mp2"] = frontier
    if method == "mp2":
        return found
    truncated = method == "fno-ccsd(t)"
    space, precision = space.truncated(density) if truncated else space, SETTLED if task.option("settled") else SINGLE
    cluster = coupled_cluster(space, factors, workspace, "(t)" in method, precision)
    if "(t)" in method:
        whole = cluster["ccsd(t)"] + (found["mp2"] - cluster["mp2"]) * truncated
        found["triples"] = cluster["ccsd(t)"] - cluster["ccsd"]
        found |= {method: whole} | ({"pct_ecorr": 100 * (1 - found["triples"] / whole)} if whole else {})
    return found | {name: value for name, value in cluster.items() if not (truncated and name in WAVEFUNCTION)}
