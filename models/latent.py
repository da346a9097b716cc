"""What the learners share: the form of their answer, and distances in a latent space."""

from dataclasses import dataclass

import numpy as np
import torch

from ccladder.models.records import Floats

_NEIGHBOURS = 10
_CHUNK = 2000  # rows whose distances to every label are held at once
_SMALLEST = 1e-3  # kcal/mol


@dataclass(frozen=True)
class Estimate:
    mean: Floats
    spread: Floats  # the expected absolute error
    half_width: Floats  # of the 90% interval
    distance: Floats  # 1 is as far as the labelled candidates are from each other


def neighbour_distance(points: torch.Tensor, labelled: torch.Tensor, *, own: bool = False) -> Floats:
    """The mean distance to the ten nearest labelled points. With `own`, each point is one and is left out."""
    count = min(_NEIGHBOURS + own, len(labelled))
    if count == own:
        return np.zeros(len(points))
    nearest = [
        torch.cdist(chunk.float(), labelled.float()).topk(count, largest=False).values
        for chunk in points.split(_CHUNK)
    ]
    return torch.cat(nearest)[:, int(own) :].mean(dim=1).double().numpy()


def typical_size(values: Floats) -> float:
    """A standard deviation that a few wild values cannot inflate."""
    deviations = np.abs(values - np.median(values))
    clipped = np.minimum(deviations, 3 * np.quantile(deviations, 0.75, method="lower") or np.inf)
    return max(float(np.sqrt(np.mean(clipped**2))), _SMALLEST)
