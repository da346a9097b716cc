"""Pulay's direct inversion in the iterative subspace."""

import numpy as np

from ccladder.workers.workspace import Array, Shelf, Shelved


def pulay_weights(overlaps: Array, ridge: float) -> Array:
    """The weights, summing to one, that make the combined error least. `ridge` is the relative rounding error."""
    scale = 1 / np.sqrt(np.diag(overlaps) + 1e-300)
    weights = scale * np.linalg.solve(overlaps * np.outer(scale, scale) + ridge * np.eye(len(scale)), scale)
    return weights / weights.sum()


class Diis:
    """For long vectors, which wait on the shelf and are read one at a time."""

    def __init__(self, depth: int, shelf: Shelf) -> None:
        self._depth, self._shelf = depth, shelf
        self._history: list[tuple[Shelved, Shelved]] = []
        self._overlaps = np.zeros((0, 0))

    def extrapolate(self, vector: Array, error: Array) -> Array:
        if not error.any():
            return vector
        if len(self._history) == self._depth:
            self._history, self._overlaps = self._history[1:], self._overlaps[1:, 1:]
        self._history.append((self._shelf.put(vector), self._shelf.put(error)))
        overlaps = self._overlaps = np.pad(self._overlaps, (0, 1))
        overlaps[-1] = overlaps[:, -1] = [error @ other.get() for _, other in self._history]
        weights = pulay_weights(overlaps, 10 * float(np.finfo(vector.dtype).eps))
        result = np.zeros_like(vector)
        for weight, (earlier, _) in zip(weights.tolist(), self._history, strict=True):
            result += weight * earlier.get()
        return result
