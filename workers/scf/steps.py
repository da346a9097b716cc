"""Ways to get from one set of SCF orbitals to a better one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import block_diag, expm
from scipy.optimize import LbfgsInvHessProduct

from ccladder.workers.diis import pulay_weights
from ccladder.workers.workspace import Array

_DEPTH = 10
_LONGEST_STEP = 0.3  # radians
_ROUNDING = 2e-5  # Eh; a smaller change is judged by the slopes, since DFT's energy is partly in single precision
_STALE = 0.1  # Eh; after a fall of this much, the orbital gaps are taken again


@dataclass(frozen=True)
class Point:
    """An unrestricted solution's arrays have a first axis for spin."""

    #: The orbitals, most occupied first. DIIS needs them in an orthonormal basis.
    vectors: Array
    occupations: Array
    energy: float
    #: Over those orbitals: the effective Fock matrix, and half the energy's gradient for each rotation.
    fock: Array
    gradient: Array


Step = Callable[[Point], Array]


def classes(occupations: Array) -> list[slice]:
    """The runs of equally occupied orbitals."""
    return [slice(*ends) for ends in pairwise([0, *np.flatnonzero(np.diff(occupations)) + 1, len(occupations)])]


def canonical(fock: Array, occupations: Array) -> Array:
    """The rotation that makes each class of orbitals diagonal."""
    if fock.ndim > 2:
        return np.array(list(map(canonical, fock, occupations)))
    return block_diag(*(np.linalg.eigh(fock[alike, alike])[1] for alike in classes(occupations)))


def pulay(mol: Any, held: Array | None, shift: float) -> Step:
    """DIIS. It occupies the orbitals most like `held` (Barca, Gilbert and Gill, 2018), β within α."""
    filled, paired = mol.nelec
    history: list[tuple[Array, Array]] = []

    def step(point: Point) -> Array:
        shifted, back = point.fock - np.diag(shift * point.occupations / 2), point.vectors
        history[:] = [*history[1 - _DEPTH :], (back @ shifted @ back.T, back @ point.gradient @ back.T)]
        errors = np.array([error.ravel() for _, error in history])
        weights = pulay_weights(errors @ errors.T, 1e-12)
        vectors = np.linalg.eigh(sum(w * fock for w, (fock, _) in zip(weights, history, strict=True)))[1]
        if held is None:
            return vectors
        overlaps = (held[:, :filled].T @ vectors) ** 2
        order = np.argsort(-overlaps.sum(0), kind="stable")
        order[:filled] = order[:filled][np.argsort(-overlaps[:paired, order[:filled]].sum(0), kind="stable")]
        return vectors[:, order]

    return step


def descent(softest: float) -> Step:
    """L-BFGS on orbital rotations, scaled by the orbital gaps. It converges where DIIS circles on a flat surface.

    `softest` is the least curvature in Eh that it assumes for any rotation.
    """
    last: Point | None = None
    moves: list[Array] = []
    changes: list[Array] = []
    scale = move = np.zeros(0)
    scaled_at = np.inf

    def step(point: Point) -> Array:
        nonlocal last, scale, move, scaled_at
        weights = point.occupations[..., None] - point.occupations[..., None, :]
        free = weights > 0
        if last is None or point.energy < scaled_at - _STALE:
            last, scaled_at, moves[:], changes[:] = None, point.energy, [], []
            turn = canonical(point.fock, point.occupations)
            fock, gradient = turn.mT @ point.fock @ turn, turn.mT @ point.gradient @ turn
            point = Point(point.vectors @ turn, point.occupations, point.energy, fock, gradient)
            levels = np.einsum("...ii->...i", fock)
            scale = np.sqrt(np.maximum(weights * (levels[..., None, :] - levels[..., None]), softest))[free]
        elif move @ (change := (point.gradient - last.gradient)[free] / scale) > 0:
            moves.append(move)
            changes.append(change)
        rise = 0.0 if last is None else point.energy - last.energy
        if last is not None and abs(rise) < _ROUNDING:
            rise = move @ ((point.gradient + last.gradient)[free] / scale)
        if last is not None and rise > 0:
            move = move / 3
        else:
            last, move = point, -point.gradient[free] / scale
            if moves:
                move = LbfgsInvHessProduct(np.array(moves[-2 * _DEPTH :]), np.array(changes[-2 * _DEPTH :])) @ move
            move = move * min(1, _LONGEST_STEP / np.linalg.norm(move / scale))
        angles = np.zeros_like(point.fock)
        angles[free] = move / scale
        return last.vectors @ expm(angles.mT - angles)

    return step
