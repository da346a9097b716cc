"""What the learners share: the form of their answer, and distances in a latent space."""

from dataclasses import dataclass

import numpy as np
import torch

from ccladder.models.records import Floats

_NEIGHBOURS = 10
CHUNK = 2000  # rows whose distances to every label are held at once
SMALLEST = 1e-3  # kcal/mol; no error is expected to be less
MEAN_SIZE = float(np.sqrt(2 / np.pi))  # of a unit normal


@dataclass(frozen=True)
class Estimate:
    mean: Floats
    spread: Floats  # the expected absolute error
    distance: Floats  # 1 is as far as the labelled candidates are from each other


def nearest_mean(apart: torch.Tensor, *, own: bool = False) -> Floats:
    """The mean of each row's ten smallest distances. With `own`, the smallest is to itself and is left out."""
    count = min(_NEIGHBOURS + own, apart.shape[1])
    if count == own:
        return np.zeros(len(apart))
    return apart.topk(count, largest=False).values[:, int(own) :].mean(dim=1).double().numpy()


def neighbour_distance(points: torch.Tensor, labelled: torch.Tensor, *, own: bool = False) -> Floats:
    """The mean distance to the ten nearest labelled points. With `own`, each point is one of them."""
    return np.concatenate([nearest_mean(torch.cdist(chunk, labelled), own=own) for chunk in points.split(CHUNK)])


def typical_distance(labelled: torch.Tensor) -> float:
    """How far the labelled points are from their own neighbours."""
    return float(neighbour_distance(labelled, labelled, own=True).mean()) or 1.0


def typical_size(values: Floats) -> float:
    """A standard deviation that a few wild values cannot inflate."""
    deviations = np.abs(values - np.median(values))
    clipped = np.minimum(deviations, 3 * np.quantile(deviations, 0.75, method="lower") or np.inf)
    return max(float(np.sqrt(np.mean(clipped**2))), SMALLEST)
