"""Ways to get from one set of SCF orbitals to a better one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import expm
from scipy.optimize import LbfgsInvHessProduct

from ccladder.workers.diis import pulay_weights
from ccladder.workers.workspace import Array

_DEPTH = 10
_LONGEST_STEP = 0.3  # radians
_SOFTEST = 0.2  # Eh; the least curvature that is assumed for any rotation


@dataclass(frozen=True)
class Point:
    #: Orbitals in an orthonormal basis: doubly occupied, singly occupied, empty.
    vectors: Array
    occupations: Array
    energy: float
    #: Over those orbitals: the effective Fock matrix, and half the energy's gradient for each rotation.
    fock: Array
    gradient: Array


Step = Callable[[Point], Array]


def canonical(fock: Array, paired: int, filled: int) -> Array:
    """The rotation that makes each of the three kinds of orbital diagonal."""
    turn = np.zeros_like(fock)
    for block in (slice(paired), slice(paired, filled), slice(filled, None)):
        turn[block, block] = np.linalg.eigh(fock[block, block])[1]
    return turn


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


def descent(mol: Any) -> Step:
    """L-BFGS on orbital rotations, scaled by the orbital gaps. It converges where DIIS circles on a flat surface."""
    last: Point | None = None
    moves: list[Array] = []
    changes: list[Array] = []
    scale = move = np.zeros(0)

    def step(point: Point) -> Array:
        nonlocal last, scale, move
        weights = point.occupations[:, None] - point.occupations
        free = weights > 0
        if last is None:
            turn = canonical(point.fock, mol.nelec[1], mol.nelec[0])
            fock, gradient = turn.T @ point.fock @ turn, turn.T @ point.gradient @ turn
            point = Point(point.vectors @ turn, point.occupations, point.energy, fock, gradient)
            scale = np.sqrt(np.maximum(weights * (np.diag(fock) - np.diag(fock)[:, None]), _SOFTEST))[free]
        elif move @ (change := (point.gradient - last.gradient)[free] / scale) > 0:
            moves.append(move)
            changes.append(change)
        if last is not None and point.energy > last.energy + 1e-10:
            move = move / 3
        else:
            last, move = point, -point.gradient[free] / scale
            if moves:
                move = LbfgsInvHessProduct(np.array(moves[-2 * _DEPTH :]), np.array(changes[-2 * _DEPTH :])) @ move
            move = move * min(1, _LONGEST_STEP / np.linalg.norm(move / scale))
        angles = np.zeros_like(point.fock)
        angles[free] = move / scale
        return last.vectors @ expm(angles.T - angles)

    return step
