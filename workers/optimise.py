"""Geometry optimisation with geomeTRIC (Wang and Song, 2016)."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from geometric.engine import Engine
from geometric.errors import GeomOptNotConvergedError
from geometric.internal import CartesianX, CartesianY, CartesianZ, DelocalizedInternalCoordinates
from geometric.molecule import Molecule
from geometric.optimize import Optimizer
from geometric.params import OptParams

from ccladder.chem import xtb
from ccladder.chem.conformers import low_conformers
from ccladder.chem.elements import has_metal
from ccladder.chem.geometry import BOHR, Geometry, same_bonds
from ccladder.workers import dft
from ccladder.workers.failures import ChemistryError
from ccladder.workers.functionals import dispersion, nuclear_gradient, solver
from ccladder.workers.workspace import Array, Checkpoint

#: The energy in Eh and its gradient in Eh/bohr.
Surface = Callable[[Geometry], tuple[float, Array]]

_NUDGE = 0.005  # Å, to break any exact symmetry
_SHAKE = 2e-4  # Eh in each mode
_MOST_STEPS = 200
#: Soft torsions move long after the energy has settled, so the limits on the step are wide.
_LOOSE = {"convergence_energy": 3e-6, "convergence_drms": 6e-3, "convergence_dmax": 1.2e-2}
_TIGHT = {"convergence_grms": 1e-4, "convergence_gmax": 1.5e-4, "convergence_drms": 0.03, "convergence_dmax": 0.06}
_METAL_SHIFT = 0.25  # Eh (Duan, Chu, Nandy and Kulik, 2022)


class _Engine(Engine):
    def __init__(self, molecule: Any, surface: Surface, checkpoint: Checkpoint) -> None:
        super().__init__(molecule)
        self._surface, self._checkpoint, self._lowest = surface, checkpoint, np.inf

    def calc_new(self, coords: Array, dirname: str) -> dict[str, Any]:
        energy, gradient = self._surface(Geometry.of(self.M.elem, coords * BOHR))
        if energy < self._lowest:
            self._lowest = energy
            self._checkpoint.keep(positions=coords * BOHR)
        return {"energy": energy, "gradient": gradient.ravel()}


def _shaken(coordinates: Any, positions: Array) -> Array:
    """Move along every mode of geomeTRIC's model Hessian, furthest along the soft ones.

    A symmetric start would otherwise stay on a saddle point, as the planar ethylene cation is.
    """
    curvatures, modes = np.linalg.eigh(coordinates.guess_hessian(positions))
    signs = np.random.default_rng(0).choice([-1, 1], len(curvatures))
    return coordinates.newCartesian(positions, modes @ (signs * np.sqrt(2 * _SHAKE / curvatures.clip(0.01))))


def minimise(
    start: Geometry, surface: Surface, checkpoint: Checkpoint, frozen: Sequence[int] = (), tight: bool = False
) -> tuple[Geometry, float]:
    """The nearest minimum and its energy. `frozen` atoms stay put. A `tight` search starts near the minimum."""
    if len(start.symbols) in (1, len(frozen)):
        return start, surface(start)[0]
    saved = checkpoint.load().get("positions")
    nudge = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, start.positions.shape) * (not tight)
    nudge[list(frozen)] = 0
    molecule = Molecule()
    molecule.elem = list(start.symbols)
    molecule.xyzs = [start.positions + nudge if saved is None else saved.reshape(-1, 3)]
    positions = molecule.xyzs[0].ravel() / BOHR
    held = [axis(atom, w=1.0) for atom in frozen for axis in (CartesianX, CartesianY, CartesianZ)]
    coordinates = DelocalizedInternalCoordinates(
        molecule, build=True, constraints=held or None, cvals=[axis.value(positions) for axis in held] or None
    )
    if saved is None and not tight and not frozen:
        positions = _shaken(coordinates, positions)
    parameters = OptParams(maxiter=_MOST_STEPS, subfrctor=0 if frozen else 2, **(_TIGHT if tight else _LOOSE))
    with TemporaryDirectory() as folder:
        engine = _Engine(molecule, surface, checkpoint)
        optimiser = Optimizer(positions, molecule, coordinates, engine, folder, parameters, False)
        try:
            path = optimiser.optimizeGeometry()
        except GeomOptNotConvergedError:
            raise ChemistryError(f"the geometry did not converge in {_MOST_STEPS} steps") from None
    path.xyzs[-1][list(frozen)] = start.positions[list(frozen)]  # geomeTRIC holds them to about 1e-4 Å
    return Geometry.of(start.symbols, path.xyzs[-1]), float(path.qm_energies[-1])


def xtb_surface(charge: int, multiplicity: int) -> Surface:
    def surface(geometry: Geometry) -> tuple[float, Array]:
        result = xtb.single_point(geometry, charge, multiplicity)
        return float(result.get("energy")), result.get("gradient")

    return surface


def dft_surface(mol: Any, method: str, guide: Array | None, tight: bool = False) -> Surface:
    """Each step starts from the last one's density, so the state is followed from the guide or the ground state."""
    density = None if guide is None else dft.density_of(mol, guide)

    def surface(geometry: Geometry) -> tuple[float, Array]:
        nonlocal density
        field = solver(mol.set_geom_(geometry.positions, inplace=False), method, grid=3 if tight else 1)
        field.conv_tol, field.conv_tol_grad = (1e-8, 3e-6) if tight else (1e-6, 3e-4)
        field.level_shift = _METAL_SHIFT * (density is not None and has_metal(geometry.symbols))
        field = dft.ground_state(field) if density is None else dft.converge(field, density)
        density = field.make_rdm1()
        energy, gradient = dispersion(geometry, method)
        return float(field.e_tot) + energy, nuclear_gradient(field) + gradient

    return surface


def lowest_conformer(smiles: str, charge: int, multiplicity: int) -> tuple[Geometry, float, bool]:
    """The GFN2-xTB minimum, its energy, and whether it has the bonds of the SMILES. One that has is preferred."""
    found = []
    for start in low_conformers(smiles, charge=charge, multiplicity=multiplicity):
        if has_metal(start.symbols):  # GFN2-xTB, which knows nothing of spin, would spoil it
            return start, 0.0, True
        with suppress(ChemistryError, xtb.XtbError):
            geometry, energy = minimise(start, xtb_surface(charge, multiplicity), Checkpoint())
            found.append((geometry, energy, same_bonds(start, geometry)))
    if not found:
        raise ChemistryError("GFN2-xTB could not optimise any of its conformers")
    return min(found, key=lambda entry: (not entry[2], entry[1]))
