"""The learner of Duan, Chu, Nandy and Kulik (2022): a network whose last hidden layer is the latent space."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import batch_norm, huber_loss, linear, silu

from ccladder.models.learners.encoding import Inputs
from ccladder.models.learners.latent import Distances, Estimate, error_variances, typical_distance, typical_size
from ccladder.models.learners.splits import held_out
from ccladder.models.records import Floats, Indices

STAGES = 8  # of a training, after each of which it may be stopped
_STEPS = 400
_EPOCHS = 40
_EPSILON = 1e-5


@dataclass(frozen=True)
class Settings:
    layers: int = 2
    width: int = 128
    batch: int = 128
    rate: float = 5e-3
    decay: float = 0.1
    dropout: float = 0.0
    #: Batch normalisation.
    normalised: bool = False
    stages: int = STAGES


@dataclass(frozen=True)
class Network(Distances):
    #: The weight and the bias of each layer in turn.
    weights: list[Floats]
    offset: float
    unit: float

    @classmethod
    def fit(
        cls, inputs: Inputs, values: Floats, series: Indices, rng: np.random.Generator, settings: Settings | None = None
    ) -> Self:
        x, y, offset, unit = standardised(inputs, values)
        held, kept = held_out(series, rng)

        *_, trial = training(x[kept], y[kept], rng, settings or Settings())
        predicted, latent = forward(trial, x)
        variances = error_variances((predicted - y)[held].double().numpy(), latent[held], latent[kept]) * unit**2

        *_, weights = training(x, y, rng, settings or Settings())
        latent = forward(weights, x)[1]
        arrays = [weight.numpy() for weight in weights]
        return cls(latent.numpy(), typical_distance(latent), variances, arrays, offset, unit)

    def predict(self, inputs: Inputs) -> Estimate:
        predicted, latent = self._apply(inputs)
        mean = inputs.baseline + self.offset + self.unit * predicted.double().numpy()
        return self.estimate(mean, latent)

    def latent(self, inputs: Inputs) -> Tensor:
        return self._apply(inputs)[1]

    def _apply(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        weights = [torch.tensor(weight) for weight in self.weights]
        return forward(weights, torch.tensor(inputs.columns, dtype=torch.float32))


def standardised(inputs: Inputs, values: Floats) -> tuple[Tensor, Tensor, float, float]:
    """The inputs, the corrections to the cheap levels about their median, that median, and their unit."""
    corrections = values - inputs.baseline
    offset, unit = float(np.median(corrections)), typical_size(corrections)
    y = torch.tensor((corrections - offset) / unit, dtype=torch.float32)
    return torch.tensor(inputs.columns, dtype=torch.float32), y, offset, unit


def forward(weights: list[Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs and the last hidden layer."""
    for matrix, bias in _hidden(weights):
        x = silu(linear(x, matrix, bias))
    return linear(x, *weights[-2:])[:, 0], x


def training(x: Tensor, y: Tensor, rng: np.random.Generator, settings: Settings) -> Iterator[list[Tensor]]:
    """The weights for `forward` after each stage."""
    weights, widths = [], [x.shape[1], *[settings.width] * settings.layers, 1]
    for fan_in, width in pairwise(widths):
        for shape in ((width, fan_in), (width,)):
            drawn = rng.uniform(-1, 1, shape) / np.sqrt(max(fan_in, 1))
            weights.append(torch.tensor(drawn, dtype=torch.float32, requires_grad=True))
    steps = max(_STEPS, _EPOCHS * len(y) // settings.batch)
    optimiser = torch.optim.AdamW(weights, lr=settings.rate, weight_decay=settings.decay, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for stage in np.array_split(np.arange(steps), STAGES)[: settings.stages]:
        for _ in stage:
            batch = torch.from_numpy(rng.choice(len(y), min(settings.batch, len(y)), replace=False))
            optimiser.zero_grad()
            huber_loss(_regularised(weights, x[batch], settings, rng), y[batch]).backward()
            optimiser.step()
            schedule.step()
        copies = [weight.detach().clone() for weight in weights]
        yield _folded(copies, x) if settings.normalised else copies


def _hidden(weights: list[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
    return zip(weights[:-2:2], weights[1:-2:2], strict=True)


def _regularised(weights: list[Tensor], x: Tensor, settings: Settings, rng: np.random.Generator) -> Tensor:
    for matrix, bias in _hidden(weights):
        if settings.normalised:
            x = silu(batch_norm(linear(x, matrix), None, None, training=True, eps=_EPSILON) + bias)
        else:
            x = silu(linear(x, matrix, bias))
        if settings.dropout:
            x = x * torch.from_numpy(rng.random(x.shape, np.float32) >= settings.dropout) / (1 - settings.dropout)
    return linear(x, *weights[-2:])[:, 0]


def _folded(weights: list[Tensor], x: Tensor) -> list[Tensor]:
    """Normalisation over all labels is linear, so it becomes part of each layer."""
    for matrix, bias in _hidden(weights):
        matrix /= (linear(x, matrix).var(dim=0, correction=0) + _EPSILON).sqrt()[:, None]
        bias -= linear(x, matrix).mean(dim=0)
        x = silu(linear(x, matrix, bias))
    return weights
