"""Pulay's direct inversion in the iterative subspace."""

import numpy as np
import torch
from torch import Tensor


class Diis:
    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._history: list[tuple[Tensor, Tensor]] = []
        self._overlaps = np.zeros((0, 0))

    def extrapolate(self, vector: Tensor, error: Tensor) -> Tensor:
        """The combination of the latest vectors whose error is least."""
        if len(self._history) == self._depth:
            self._history, self._overlaps = self._history[1:], self._overlaps[1:, 1:]
        self._history.append((vector, error))
        overlaps = self._overlaps = np.pad(self._overlaps, (0, 1))
        overlaps[-1] = overlaps[:, -1] = [float(error @ other) for _, other in self._history]
        if not overlaps[-1, -1]:
            return vector
        scale = 1 / np.sqrt(np.diag(overlaps))
        # The ridge is of the size of single-precision rounding.
        weights = scale * np.linalg.solve(overlaps * np.outer(scale, scale) + 1e-6 * np.eye(len(scale)), scale)
        result = torch.zeros_like(vector)
        for weight, (earlier, _) in zip(weights / weights.sum(), self._history, strict=True):
            result.add_(earlier, alpha=weight)
        return result
