"""Geometry optimisation: on a corrected GFN2-xTB surface where that serves, or by geomeTRIC (Wang and Song, 2016)."""

from collections import deque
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
from scipy.linalg import null_space

from ccladder.chem import xtb
from ccladder.chem.conformers import low_conformers
from ccladder.chem.elements import has_metal
from ccladder.chem.geometry import BOHR, Geometry, same_bonds
from ccladder.workers.dft.functionals import dispersion, nuclear_gradient, solver
from ccladder.workers.diis import pulay_weights
from ccladder.workers.failures import ChemistryError
from ccladder.workers.scf import convergence
from ccladder.workers.structures.surrogate import descend
from ccladder.workers.workspace import Array, Checkpoint

#: The energy in Eh and its gradient in Eh/bohr.
Surface = Callable[[Geometry], tuple[float, Array]]

_NUDGE = 0.005  # Å, to break any exact symmetry
_SHAKE = 2e-4  # Eh in each mode
_MOST_STEPS = 200
#: Soft torsions move long after the energy has settled, so the limits on the step are wide.
_LOOSE = {"convergence_energy": 3e-6, "convergence_drms": 6e-3, "convergence_dmax": 1.2e-2}
_TIGHT = {"convergence_grms": 1e-4, "convergence_gmax": 1.5e-4, "convergence_drms": 0.03, "convergence_dmax": 0.06}
#: The largest force in Eh/bohr, and the fall in Eh, of the last step on a corrected surface: loose, and tight.
_LAST_STEP = ((1.2e-3, 7e-6), (3e-4, 2e-6))


class _Engine(Engine):
    """A surface as geomeTRIC sees it. The lowest point so far is kept."""

    def __init__(self, molecule: Any, surface: Surface, checkpoint: Checkpoint) -> None:
        super().__init__(molecule)
        self._surface, self._checkpoint, self._lowest = surface, checkpoint, np.inf

    def __call__(self, positions: Array) -> tuple[float, Array]:
        energy, gradient = self._surface(Geometry.of(self.M.elem, positions * BOHR))
        if energy < self._lowest:
            self._lowest = energy
            self._checkpoint.keep(positions=positions * BOHR)
        return energy, gradient.ravel()

    def unbound(self, positions: Array) -> tuple[float, Array]:
        """Without the net force and torque that a grid leaves."""
        (energy, gradient), points = self(positions), positions.reshape(-1, 3)
        motions = internal_motions(points, np.ones(len(points)))
        return energy, motions @ gradient @ motions

    def calc_new(self, coords: Array, dirname: str) -> dict[str, Any]:
        return dict(zip(("energy", "gradient"), self(coords), strict=True))


def internal_motions(positions: Array, masses: Array) -> Array:
    """Orthonormal mass-weighted displacements that neither shift nor turn the molecule, as rows."""
    arms, roots = positions - np.average(positions, 0, masses), np.sqrt(masses)[:, None]
    rigid = [(motion * roots).ravel() for axis in np.eye(3) for motion in (axis + 0 * arms, np.cross(axis, arms))]
    return null_space(np.array(rigid), rcond=3e-3).T  # a nearly linear molecule has five rigid motions


def _shaken(coordinates: Any, positions: Array) -> Array:
    """Move along every mode of geomeTRIC's model Hessian, furthest along the soft ones.

    A symmetric start would otherwise stay on a saddle point, as the planar ethylene cation is.
    """
    curvatures, modes = np.linalg.eigh(coordinates.guess_hessian(positions))
    signs = np.random.default_rng(0).choice([-1, 1], len(curvatures))
    return coordinates.newCartesian(positions, modes @ (signs * np.sqrt(2 * _SHAKE / curvatures.clip(0.01))))


def minimise(
    start: Geometry,
    surface: Surface,
    checkpoint: Checkpoint,
    frozen: Sequence[int] = (),
    tight: bool = False,
    cheap: Surface | None = None,
) -> tuple[Geometry, float]:
    """The nearest minimum and its energy. `frozen` atoms stay put. A `tight` search starts near the minimum.

    With a `cheap` surface of like shape the steps are taken on that, corrected. geomeTRIC goes on where that fails.
    """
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
    engine = _Engine(molecule, surface, checkpoint)
    if cheap and not frozen:
        wilson = coordinates.wilsonB(positions)
        hessian = wilson.T @ coordinates.guess_hessian(positions) @ wilson + 1e-3 * np.eye(len(positions))
        rough = _Engine(molecule, cheap, Checkpoint())
        try:
            if found := descend(start.symbols, positions, engine.unbound, rough, hessian, *_LAST_STEP[tight]):
                return Geometry.of(start.symbols, found[0] * BOHR), found[1]
        except (xtb.XtbError, ChemistryError, ValueError):  # the last is a matrix that is not positive definite
            if not checkpoint.load():
                raise
        return minimise(Geometry.of(start.symbols, checkpoint.load()["positions"]), surface, checkpoint, tight=tight)
    parameters = OptParams(maxiter=_MOST_STEPS, subfrctor=0 if frozen else 2, **(_TIGHT if tight else _LOOSE))
    with TemporaryDirectory() as folder:
        optimiser = Optimizer(positions, molecule, coordinates, engine, folder, parameters, False)
        try:
            path = optimiser.optimizeGeometry()
        except GeomOptNotConvergedError:
            raise ChemistryError(f"the geometry did not converge in {_MOST_STEPS} steps") from None
    path.xyzs[-1][list(frozen)] = start.positions[list(frozen)]  # geomeTRIC holds them to about 1e-4 Å
    return Geometry.of(start.symbols, path.xyzs[-1]), float(path.qm_energies[-1])


def xtb_surface(charge: int, multiplicity: int, kelvin: float = 300) -> Surface:
    result = None

    def surface(geometry: Geometry) -> tuple[float, Array]:
        nonlocal result
        result = xtb.single_point(geometry, charge, multiplicity, result, kelvin)
        return float(result.get("energy")), result.get("gradient")

    return surface


def _carried(mol: Any, root: Array, earlier: Sequence[tuple[Array, Array]]) -> Array:
    """Occupied orbitals, by spin, from the combination of earlier densities whose geometries best make up this one.

    `earlier` has positions, and densities in Löwdin's orthonormal basis. `root` is the square root of the overlap.
    """
    positions, densities = map(np.array, zip(*earlier, strict=True))
    apart = positions - mol.atom_coords().ravel()
    overlaps = apart @ apart.T
    # The density is not linear in the positions, so a far one counts for less.
    weights = pulay_weights(overlaps + np.diag(np.diag(overlaps) ** 2 + 1e-12), 1e-3)
    natural = np.linalg.eigh(np.tensordot(weights, densities, 1))[1]
    return np.linalg.solve(root, natural[..., ::-1][..., : mol.nelec[0]])


def dft_surface(mol: Any, method: str, guide: Array | None, tight: bool = False) -> Surface:
    """Each step starts from the last ones' densities, so the state is followed from the guide or the ground state."""
    earlier: deque[tuple[Array, Array]] = deque(maxlen=6)

    def surface(geometry: Geometry) -> tuple[float, Array]:
        moved = mol.set_geom_(geometry.positions, inplace=False)
        field = solver(moved, method, grid=3 if tight else 1)
        values, vectors = np.linalg.eigh(field.get_ovlp())
        root = vectors * np.sqrt(values.clip(1e-14)) @ vectors.T
        occupied = _carried(moved, root, earlier) if earlier else guide
        field.conv_tol, field.conv_tol_grad = (1e-8, 3e-6) if tight else (1e-6, 3e-4)
        if occupied is None or has_metal(geometry.symbols):
            field = convergence.solved(field, occupied)
        else:  # the hole may move as the atoms do
            field = convergence.converge(field, convergence.density_of(mol, occupied))
        earlier.append((moved.atom_coords().ravel(), root @ np.asarray(field.make_rdm1()) @ root))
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
            surface = xtb_surface(charge, multiplicity)
            geometry, energy = minimise(start, surface, Checkpoint(), cheap=surface)
            found.append((geometry, energy, same_bonds(start, geometry)))
    if not found:
        raise ChemistryError("GFN2-xTB could not optimise any of its conformers")
    return min(found, key=lambda entry: (not entry[2], entry[1]))
