"""Steps towards a minimum that are taken on a cheap surface, corrected by the costly one's gradients so far.

The correction is a Gaussian process in the inverse distances between atoms, fitted to the differences in gradient.
The cheap surface supplies the curvature, so far fewer costly gradients are needed than with a model Hessian.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg, optimize

from ccladder.chem.geometry import BOHR, covalent_radius
from ccladder.workers.workspace import Array

#: From flat positions in bohr to the energy in Eh and its flat gradient.
Function = Callable[[Array], tuple[float, Array]]

_LENGTH = 0.5  # over which the correction varies, in inverse distances times the sum of covalent radii
_NOISE = 1e-3  # of a gradient, relative to the correction's
_MEMORY = 10  # gradients
_WALL = 0.004  # Eh/bohr⁴, which holds a step near the points that are known
_MOST_STEPS = 50


class Correction:
    """A Matérn 5/2 process that has the given gradients at the given positions, and exactly so at the last."""

    def __init__(self, symbols: Sequence[str], positions: Sequence[Array], gradients: Sequence[Array]) -> None:
        radii, unit = np.array([covalent_radius(symbol) for symbol in symbols]) / BOHR, np.eye(len(symbols))
        first, second = np.triu_indices(len(symbols), 1)
        self._pairs, self._scales = unit[first] - unit[second], (radii[first] + radii[second]) / _LENGTH
        self._known, slopes = map(np.array, zip(*map(self._features, positions), strict=True))
        jacobians = (self._pairs[:, :, None] * slopes[:, :, None]).reshape(*self._known.shape, -1)

        def block(i: int, j: int) -> Array:
            apart = self._known[i] - self._known[j]
            far, left, right = np.linalg.norm(apart), jacobians[i], jacobians[j]
            return np.exp(-far) * ((1 + far) * left.T @ right - np.outer(apart @ left, apart @ right))

        kernel = np.block([[block(i, j) for j in range(len(positions))] for i in range(len(positions))])
        weights = linalg.solve(kernel + _NOISE**2 * np.eye(len(kernel)), np.concatenate(gradients), assume_a="pos")
        self._weights = np.einsum("npx,nx->np", jacobians, weights.reshape(len(positions), -1))
        self._tilt = np.zeros_like(gradients[-1])
        self._tilt = gradients[-1] - self(positions[-1])[1]

    def _features(self, positions: Array) -> tuple[Array, Array]:
        """Each pair's, and its gradient in the pair's first atom."""
        arms = self._pairs @ positions.reshape(-1, 3)
        distances = np.linalg.norm(arms, axis=1)
        return self._scales / distances, -arms * (self._scales / distances**3)[:, None]

    def __call__(self, positions: Array) -> tuple[float, Array]:
        features, slopes = self._features(positions)
        apart = features - self._known
        far, along = np.linalg.norm(apart, axis=1), np.vecdot(apart, self._weights)
        reach = (1 + far) * np.exp(-far)
        by_feature = reach @ self._weights - (np.exp(-far) * along) @ apart
        gradient = (self._pairs.T @ (by_feature[:, None] * slopes)).ravel()
        return float(reach @ along + self._tilt @ positions), gradient + self._tilt


def _stepped(start: Array, parts: Sequence[Function], wall: float, inverse: Array) -> tuple[Array, float, Array]:
    """The nearby minimum of the sum of `parts`, the fall in energy, and a better inverse Hessian."""

    def walled(positions: Array) -> tuple[float, Array]:
        energy, gradient = map(sum, zip(*(part(positions) for part in parts), strict=True))
        step = positions - start
        return energy + wall * (step @ step) ** 2, gradient + 4 * wall * (step @ step) * step

    energy, gradient = walled(start)
    options = {"gtol": max(0.02 * np.abs(gradient).max(), 2e-5), "hess_inv0": inverse, "maxiter": 40}
    found = optimize.minimize(walled, start, jac=True, method="BFGS", options=options)
    return found.x, energy - found.fun, (found.hess_inv + found.hess_inv.T) / 2


def descend(
    symbols: Sequence[str], start: Array, costly: Function, cheap: Function, hessian: Array, force: float, fall: float
) -> tuple[Array, float] | None:
    """The minimum and its energy, or None if this makes no headway. `hessian`: a rough one, in Cartesians.

    It ends with a step that lowers the energy by less than `fall`, from where no atom feels more than `force`.
    """
    inverse = np.linalg.inv(hessian)
    inverse, positions, wall = (inverse + inverse.T) / 2, start, _WALL
    seen: list[tuple[Array, Array, float, Array]] = []
    for _ in range(_MOST_STEPS):
        energy, gradient = costly(positions)
        rose = bool(seen) and energy > seen[-1][2] + 1e-4  # more than a coarse grid's noise
        seen.insert(len(seen) - rose, (positions, gradient - cheap(positions)[1], energy, gradient))
        wall = 8 * wall if rose else max(wall / 2, _WALL / 8) if len(seen) > 1 else wall
        known, differences, _, _ = zip(*seen[-_MEMORY:], strict=True)
        best, _, energy, gradient = seen[-1]
        positions, fallen, inverse = _stepped(best, (cheap, Correction(symbols, known, differences)), wall, inverse)
        if fallen < fall and np.linalg.norm(gradient.reshape(-1, 3), axis=1).max() < force:
            return positions, energy - fallen
        if not fallen > 0 or wall > 1e3 * _WALL:
            break
    return None
