"""Harmonic frequencies, by finite differences of the gradient."""

from contextlib import suppress
from functools import cache, partial

import numpy as np
from pyscf.data.elements import COMMON_ISOTOPE_MASSES

from ccladder.chem.geometry import BOHR, Geometry
from ccladder.chem.xtb import XtbError
from ccladder.workers.calculations import Result
from ccladder.workers.structures.optimise import Surface, internal_motions
from ccladder.workers.workspace import Array, Checkpoint

_STEP = 0.008  # bohr, for the atom that moves furthest
_SMOOTH = 8.0  # Eh/bohr³; no bond is this anharmonic, so the cheap surface has a cusp
_WAVENUMBERS = 5140.48714  # cm⁻¹ for a curvature of 1 Eh / (bohr² dalton)
#: cm⁻¹. A smaller imaginary frequency is the grid's noise on a free rotor.
IMAGINARY = 50.0
_SOFT = 300.0  # cm⁻¹
_DOWNHILL = 0.15  # Å


def frequencies(geometry: Geometry, surface: Surface, checkpoint: Checkpoint, cheap: Surface | None = None) -> Result:
    """At a saddle point the result has a geometry, a step along the imaginary mode.

    A `cheap` surface of like shape supplies the anharmonic part of each difference, which saves the step back.
    Its error would matter to the soft modes, so those are measured again, both ways.
    """
    masses = np.array(COMMON_ISOTOPE_MASSES)[geometry.numbers]
    moves = internal_motions(geometry.positions, masses).reshape(-1, len(masses), 3) / np.sqrt(masses)[:, None]

    def gradient(on: Surface, step: Array | float) -> Array:
        return on(Geometry.of(geometry.symbols, geometry.positions + step * BOHR))[1]

    at_rest = cache(partial(gradient, step=0.0))

    def change(step: Array, cheap: Surface | None) -> Array:
        if cheap:
            with suppress(XtbError):
                bend = gradient(cheap, step) + gradient(cheap, -step) - 2 * at_rest(cheap)
                if np.abs(bend).max() < _SMOOTH * _STEP**2:
                    return -at_rest(surface) + gradient(surface, step) - bend / 2
        return (gradient(surface, step) - gradient(surface, -step)) / 2

    def curvatures(move: Array, cheap: Surface | None) -> dict[str, Array]:
        length = _STEP / np.linalg.norm(move, axis=1).max()
        return {"row": np.tensordot(moves, change(length * move, cheap), 2) / length}

    rows = [(checkpoint / index).once(partial(curvatures, move, cheap))["row"] for index, move in enumerate(moves)]
    hessian = np.reshape(rows, (len(moves), len(moves)))
    values, modes = np.linalg.eigh((hessian + hessian.T) / 2)
    for index in np.flatnonzero(values < (_SOFT / _WAVENUMBERS) ** 2) if cheap else ():
        again = partial(curvatures, np.tensordot(modes[:, index], moves, 1), None)
        values[index] = (checkpoint / "soft" / index).once(again)["row"] @ modes[:, index]
    values, modes = np.sort(values), modes[:, np.argsort(values)]
    found, downhill = _WAVENUMBERS * np.sign(values) * np.sqrt(np.abs(values)), None
    if found.min(initial=0) < -IMAGINARY:
        move = np.tensordot(modes[:, 0], moves, 1)
        downhill = Geometry.of(geometry.symbols, geometry.positions + _DOWNHILL * move / np.abs(move).max())
    return Result({}, downhill, arrays={"frequencies": tuple(found.tolist())})
