"""One calculation in, one result out."""

from functools import partial
from typing import Any

import numpy as np

from ccladder.chem import xtb
from ccladder.chem.errors import InputError
from ccladder.chem.levels import WAVEFUNCTION, XTB
from ccladder.workers import dft, optimise
from ccladder.workers.basis import molecule
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.cc.energies import coupled_cluster
from ccladder.workers.cc.mp2 import mp2
from ccladder.workers.cc.orbitals import ActiveSpace
from ccladder.workers.failures import BONDS_CHANGED, ChemistryError
from ccladder.workers.fitting import Factors
from ccladder.workers.guides import pack, project
from ccladder.workers.hartree_fock import Determinant, HartreeFock
from ccladder.workers.states import search
from ccladder.workers.workspace import Array, Workspace


def compute(task: Calculation, workspace: Workspace) -> Result:
    if task.geometry is None:
        geometry, energy, kept = optimise.lowest_conformer(str(task.smiles), task.charge, task.multiplicity)
        return Result({XTB: energy}, geometry, notes=() if kept else (BONDS_CHANGED,))
    if task.method == XTB:
        surface = optimise.xtb_surface(task.charge, task.multiplicity)
        if task.kind == "energy":
            return Result({XTB: float(xtb.single_point(task.geometry, task.charge, task.multiplicity).get("energy"))})
    else:
        mol = _molecule(task)
        guides = [project(guide, task.geometry, mol) for guide in task.guides]
        if task.kind != "geometry":
            run = _state if task.kind == "state" else _wavefunction if task.method in WAVEFUNCTION else _dft
            return run(task, mol, guides, workspace)
        surface = optimise.dft_surface(mol, task.method, guides[0] if guides else None)
    geometry, energy = optimise.minimise(task.geometry, surface, workspace.checkpoint)
    return Result({task.method: energy}, geometry)


def _molecule(task: Calculation) -> Any:
    assert task.geometry is not None
    try:
        mol = molecule(task.geometry, task.charge, task.multiplicity, task.basis)
        if mol.nelec[0] <= mol.nao:
            return mol
    except (RuntimeError, AssertionError):  # PySCF's word that an ECP left too few electrons for this spin
        pass
    raise InputError(f"multiplicity {task.multiplicity} at charge {task.charge} does not fit in this basis")


def _state(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    rivals = search(mol, HartreeFock(mol, Factors(mol, task.basis, workspace.shelf)), workspace.checkpoint)
    energies = {method: float(rivals[0][method]) for method in ("hf", "mp2")}
    return Result(energies, orbitals=tuple(pack(rival["occupied"], task.basis) for rival in rivals))


def _dft(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    field = dft.solver(mol, task.method)
    field = dft.converge(field, dft.density_of(mol, guides[0]), guides[0]) if guides else dft.ground_state(field)
    return Result({task.method: float(field.e_tot)})


def _wavefunction(task: Calculation, mol: Any, guides: list[Array], workspace: Workspace) -> Result:
    """The lowest of the guides' states. One that fails leaves the others, and a note."""
    factors = Factors(mol, task.basis, workspace.shelf, generous="ccsd" in task.method)
    solver = HartreeFock(mol, factors)
    # MP2's singles term makes up for most of what a looser SCF leaves.
    tolerance = 1e-3 if task.method == "mp2" else 1e-4

    def evaluate(guide: Array, room: Workspace) -> dict[str, float]:
        determinant = solver.solve(mol, guide, tolerance, room.checkpoint / "scf")
        return _correlate(task.method, determinant, factors, room)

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
        notes=("a close electronic state did not converge, and may be the lower",) if failure else (),
    )


def _correlate(method: str, determinant: Determinant, factors: Factors, workspace: Workspace) -> dict[str, float]:
    """Total energies by method, and diagnostics."""
    mol, space = determinant.mol, ActiveSpace.of(determinant)
    found = {"hf": 0.0}
    if method == "mp2":
        found["mp2"] = mp2(determinant, space)
    elif method == "fno-ccsd(t)":
        density = np.zeros_like(space.spins[0].fock)
        whole = mp2(determinant, space, density)
        part = coupled_cluster(space.truncated(density), factors, workspace, with_triples=True)
        found |= {"mp2": whole, method: part["ccsd(t)"] + whole - part["mp2"]}
        found |= {name: value for name, value in part.items() if name not in WAVEFUNCTION}
    elif method == "uccsd(t)":
        found["mp2"] = mp2(determinant, space)  # restricted, like the MP2 steps of a composite
        reference = determinant.energy
        if mol.spin:
            field = dft.unrestricted(mol, determinant.occupied, factors.auxiliary)
            space, reference = ActiveSpace.of_unrestricted(field), field.e_tot
        part = coupled_cluster(space, factors, workspace, with_triples=True)
        found |= {name: value for name, value in part.items() if name not in WAVEFUNCTION}
        found[method] = part["ccsd(t)"] + reference - determinant.energy
    elif method != "hf":
        found |= coupled_cluster(space, factors, workspace, with_triples=method == "ccsd(t)")
    return {name: value + determinant.energy * (name in WAVEFUNCTION) for name, value in found.items()}
