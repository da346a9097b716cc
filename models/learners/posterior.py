"""Conditioning on labels, some of which may be wrong, and tuning the kernel on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from ccladder.models.learners.kernel import Embedded, Kernel, Points, covariance, distances, gram
from ccladder.models.learners.splits import members_of
from ccladder.models.records import Floats, Indices

_WILD = 4.0  # standard deviations, beyond which a label loses weight
_MEDIAN_SCORE = 0.6745  # of a unit normal's size
_EVALUATIONS = 25
_CONTRAST = 0.55  # the prior deviation of the logarithm of the difficulty
_INFORMATION = 1.3  # what one error says about the logarithm of its scale


@dataclass(frozen=True)
class Posterior:
    labelled: Embedded
    factor: Tensor  # Cholesky
    weights: Tensor
    #: The variance added to each label in doubt.
    slack: Tensor
    #: Each label's error when it is left out, over the deviation that the others predict for it.
    scores: Tensor

    @classmethod
    def of(cls, labelled: Embedded, targets: Tensor) -> Self:
        matrix = gram(labelled).double()
        factor = _cholesky(matrix)
        precision = torch.cholesky_inverse(factor)
        slack = _discount_wild_labels(precision, targets)
        if slack.any():
            factor = _cholesky(matrix + torch.diag(slack))
        weights, diagonal = precision @ targets, precision.diagonal()
        scores = weights / diagonal / (1 / diagonal - slack).clamp_min(1e-6).sqrt()
        return cls(labelled, factor.float(), weights, slack, scores)

    @property
    def sizes(self) -> Tensor:
        return _capped(self.scores)

    def sizes_by(self, series: Indices) -> Tensor:
        """The same when a label's whole series is left out with it."""
        precision, scores = torch.cholesky_inverse(self.factor.double()), self.scores.clone()
        for members in members_of(series):
            if len(members) > 1:
                left_out = torch.linalg.inv(precision[members][:, members])
                deviations = (left_out.diagonal() - self.slack[members]).clamp_min(1e-6).sqrt()
                scores[members] = left_out @ self.weights[members] / deviations
        return _capped(scores)

    def condition(self, points: Embedded, apart: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The means, and a matrix V such that the labels take VᵀV off the covariance."""
        cross = covariance(self.labelled, points, apart)
        return self.weights @ cross.double(), torch.linalg.solve_triangular(self.factor, cross, upper=False)


def _capped(scores: Tensor) -> Tensor:
    """The sizes of the scores, capped so that a wrong label counts as no more than a bad error."""
    sizes = scores.abs()
    return sizes.clamp_max(_WILD * max(1.0, float(sizes.median()) / _MEDIAN_SCORE))


def _cholesky(matrix: Tensor) -> Tensor:
    """Rounding can spoil the matrix of very many near twins, and a little more on its diagonal mends that."""
    for boost in (0, 1e-4, 1e-3):
        factor, failed = torch.linalg.cholesky_ex(matrix + torch.diag(boost * matrix.diagonal()))
        if not failed:
            return factor
    return torch.linalg.cholesky(matrix + torch.diag(matrix.diagonal()))


def _discount_wild_labels(precision: Tensor, targets: Tensor) -> Tensor:
    """Add variance to the label that the others most disagree with, until none is wild. Updates `precision`.

    One at a time, because a wild label makes its neighbours look wrong too. The wilder it is, the less it pulls.
    """
    slack = torch.zeros_like(targets)
    for _ in range(len(targets) // 4):
        weights, diagonal = precision @ targets, precision.diagonal()
        scores = weights.abs() / diagonal.sqrt()
        worst = int(scores.argmax())
        if scores[worst] <= 1.05 * _WILD:
            break
        column = precision[worst].clone()
        rest = (weights - column * weights[worst] / diagonal[worst]).abs() / diagonal.sqrt()
        limit = _WILD * max(1.0, float(rest.median()) / _MEDIAN_SCORE)
        if scores[worst] <= 1.05 * limit:
            break
        added = ((scores[worst] / limit) ** 2 - 1) / column[worst]
        precision.addr_(column, column, alpha=-float(added / (1 + added * column[worst])))
        slack[worst] += added
    return slack


def tune(kernel: Kernel, points: Points, targets: Tensor, slack: Tensor) -> Kernel:
    """Climb the marginal likelihood times the prior, from the kernel's present scores."""

    def loss(scores: Floats) -> tuple[float, Floats]:
        vector = torch.tensor(scores, dtype=torch.float32, requires_grad=True)
        matrix = gram(kernel.embed(points, vector))
        factor, failed = torch.linalg.cholesky_ex(matrix.detach().double() + torch.diag(slack))
        if failed:
            return 1e12, scores
        precision = torch.cholesky_inverse(factor)
        weights = precision @ targets
        # The gradient with respect to the matrix is known, which is faster than tracing the factorisation.
        # Passing it to `backward` would import SymPy, which takes longer than most fits.
        (matrix * (precision - torch.outer(weights, weights)).float() / 2).sum().backward()
        value = float(weights @ targets / 2 + factor.diagonal().log().sum()) + float(scores @ scores) / 2
        return value, np.asarray(vector.grad, dtype=float) + scores

    options = {"maxfun": _EVALUATIONS, "maxiter": _EVALUATIONS}
    found = minimize(loss, kernel.vector.double().numpy(), jac=True, method="L-BFGS-B", options=options)
    return kernel.at(torch.from_numpy(found.x))


@dataclass(frozen=True)
class Difficulty:
    """A smooth field over the latent space: how large the errors are there, compared with the rest."""

    latent: Tensor
    weights: Tensor
    length: float
    mean: float

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        """Gamma regression with a Gaussian-process prior, by Fisher scoring."""
        latent, sizes = posterior.labelled.latent, (posterior.sizes.float() + 1e-6)
        apart = distances(latent, latent)
        length = float(apart.mean()) + 1e-3
        prior = _CONTRAST**2 * torch.exp(-apart / length)
        factor = torch.linalg.cholesky(prior + torch.eye(len(sizes)) / _INFORMATION)
        logs, sizes = torch.zeros(len(sizes)), sizes / sizes.mean()
        for _ in range(6):
            working = logs + (sizes * torch.exp(-logs) - 1).clamp_max(4)
            weights = torch.cholesky_solve(working[:, None], factor)[:, 0]
            logs = prior @ weights
        return cls(latent, _CONTRAST**2 * weights, length, float(logs.exp().mean()))

    def at(self, latent: Tensor) -> Tensor:
        return torch.exp(distances(latent, self.latent).div_(-self.length).exp_() @ self.weights) / self.mean
