"""One calculation in, one result out."""

from dataclasses import replace
from importlib.metadata import version

from ccladder.chem import xtb
from ccladder.chem.elements import METALS, has_metal
from ccladder.chem.levels import WAVEFUNCTION, XTB
from ccladder.workers import casscf, wavefunction
from ccladder.workers.basis import molecule_of
from ccladder.workers.calculations import Calculation, Result
from ccladder.workers.dft import descriptors, kohn_sham
from ccladder.workers.failures import BONDS_CHANGED
from ccladder.workers.scf import convergence
from ccladder.workers.scf.guides import project
from ccladder.workers.structures import optimise, vibrations
from ccladder.workers.workspace import Workspace

_SMOOTHING = 4000  # K. GFN2-xTB knows nothing of a metal's spin, so its d orbitals are filled evenly.
_VERSIONS = {name: version(name) for name in ("ccladder", "pyscf", "torch", "tblite")}
_BY_WAVEFUNCTION = {"state": wavefunction.state, "energy": wavefunction.energy, "casscf": casscf.casscf}
_BY_DFT = {
    "state": kohn_sham.state,
    "energy": kohn_sham.energy,
    "solvation": kohn_sham.solvation,
    "smeared": kohn_sham.smeared,
    "descriptors": descriptors.descriptors,
}


def compute(task: Calculation, workspace: Workspace) -> Result:
    result = _compute(task, workspace)
    used: tuple[str, ...] = ("ccladder", "tblite") if task.method == XTB else ("ccladder", "pyscf", "torch")
    used += ("tblite",) * (task.kind in ("geometry", "frequencies"))
    return replace(result, versions=result.versions or {name: _VERSIONS[name] for name in used})


def _compute(task: Calculation, workspace: Workspace) -> Result:
    if task.geometry is None:
        geometry, energy, kept = optimise.lowest_conformer(str(task.smiles), task.charge, task.multiplicity)
        return Result({XTB: energy}, geometry, notes=() if kept else (BONDS_CHANGED,))
    tight = bool(task.option("precise")) or task.kind == "frequencies"
    surface = cheap = optimise.xtb_surface(task.charge, task.multiplicity)
    if task.method == XTB:
        if task.kind == "energy":
            found = xtb.single_point(task.geometry, task.charge, task.multiplicity)
            populations = tuple((task.geometry.numbers - found.get("charges")).tolist())
            arrays = {"populations": populations} if task.option("populations") else {}
            return Result({XTB: float(found.get("energy"))}, arrays=arrays)
    else:
        mol = molecule_of(task)
        guides = [project(guide, task.geometry, mol) for guide in task.guides]
        if task.kind not in ("geometry", "frequencies"):
            return (_BY_WAVEFUNCTION if task.method in WAVEFUNCTION else _BY_DFT)[task.kind](
                task, mol, guides, workspace
            )
        if has_metal(task.geometry.symbols):
            cheap = optimise.xtb_surface(task.charge, task.multiplicity, _SMOOTHING)
        surface = optimise.dft_surface(mol, task.method, convergence.one_guide(guides), tight)
    if task.kind == "frequencies":
        return vibrations.frequencies(task.geometry, surface, workspace.checkpoint, None if cheap is surface else cheap)
    held = METALS | {"He"} if task.option("helium_fixed") else ()
    frozen = [atom for atom, symbol in enumerate(task.geometry.symbols) if symbol in held]
    geometry, energy = optimise.minimise(task.geometry, surface, workspace.checkpoint, frozen, tight, cheap)
    return Result({task.method: energy}, geometry)
