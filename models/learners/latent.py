"""What the learners share: the form of their answer, and distances in a latent space."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from ccladder.models.records import Floats, Indices

_NEIGHBOURS = 10
NAMED = 4  # of a candidate's nearest labels, for the user to see
CHUNK = 2000  # rows whose distances to every label are held at once
SMALLEST = 1e-3  # kcal/mol; no error is expected to be less
MEAN_SIZE = float(np.sqrt(2 / np.pi))  # of a unit normal


@dataclass(frozen=True)
class Estimate:
    mean: Floats
    spread: Floats  # the expected absolute error
    distance: Floats  # 1 is as far as the labelled candidates are from each other
    nearest: Indices  # the NAMED nearest labels, in the order of the reference values


def nearest(apart: torch.Tensor, *, own: bool = False) -> tuple[Floats, Indices]:
    """The mean of each row's ten smallest distances, and the columns of the first NAMED, or -1 for too few.

    With `own`, the smallest is to itself and is left out.
    """
    sizes, columns = (part[:, int(own) :] for part in apart.topk(min(_NEIGHBOURS + own, apart.shape[1]), largest=False))
    named = np.pad(columns.numpy(), ((0, 0), (0, NAMED)), constant_values=-1)[:, :NAMED]
    return sizes.mean(dim=1).nan_to_num().double().numpy(), named


def neighbours(points: torch.Tensor, labelled: torch.Tensor, *, own: bool = False) -> tuple[Floats, Indices]:
    """`nearest`, among the labelled points. With `own`, each point is one of them."""
    means, named = zip(*(nearest(torch.cdist(chunk, labelled), own=own) for chunk in points.split(CHUNK)), strict=True)
    return np.concatenate(means), np.concatenate(named)


def typical_distance(labelled: torch.Tensor) -> float:
    """How far the labelled points are from their own neighbours."""
    return float(neighbours(labelled, labelled, own=True)[0].mean()) or 1.0


def error_variances(errors: Floats, held: torch.Tensor, kept: torch.Tensor) -> Floats:
    """σ₁² and σ₂², for a normal error of variance σ₁² + d σ₂² at latent distance d (Janet et al., 2019).

    They are the most likely for the errors, of about unit size, at the points `held` of a network trained on `kept`.
    One made-up error of unit size keeps a few lucky ones from closing the interval.
    """
    errors, distance = np.append(errors, 1.0), np.append(neighbours(held, kept)[0] / typical_distance(kept), 1.0)

    def loss(logs: Floats) -> float:
        variance = np.exp(logs[0]) + distance * np.exp(logs[1])
        return float(np.sum(np.log(variance) + errors**2 / variance))

    return np.exp(minimize(loss, np.log(np.full(2, np.mean(errors**2) / 2)), bounds=[(-20, 20)] * 2).x)


@dataclass(frozen=True)
class Distances:
    """What a network keeps of its training, to turn a distance in its latent space into an error."""

    labelled: Floats  # the training points in the latent space
    typical_distance: float
    variances: Floats  # those of `error_variances`

    def estimate(self, mean: Floats, latent: torch.Tensor, doubt: Floats | float = 0) -> Estimate:
        """`doubt` is a further variance."""
        distance, named = neighbours(latent, torch.tensor(self.labelled))
        distance /= self.typical_distance
        variance = self.variances[0] + distance * self.variances[1] + doubt
        return Estimate(mean, MEAN_SIZE * np.sqrt(variance), distance, named)


def typical_size(values: Floats) -> float:
    """A standard deviation that a few wild values cannot inflate."""
    deviations = np.abs(values - np.median(values))
    clipped = np.minimum(deviations, 3 * np.quantile(deviations, 0.75, method="lower") or np.inf)
    return max(float(np.sqrt(np.mean(clipped**2))), SMALLEST)
