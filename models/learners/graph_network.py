"""ΔML and ΔML+ (Swain et al., 2025) as a learner: the graph network on the correction to the cheap levels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from ccladder.models.convolution import Convolution
from ccladder.models.learners.encoding import Inputs
from ccladder.models.learners.latent import Distances, Estimate, error_variances, typical_distance
from ccladder.models.learners.splits import held_out
from ccladder.models.records import Floats, Indices


@dataclass(frozen=True)
class GraphNetwork(Distances):
    network: Convolution

    @classmethod
    def fit(cls, inputs: Inputs, values: Floats, series: Indices, rng: np.random.Generator) -> Self:
        graphs, corrections = inputs.require_graphs(), values - inputs.baseline
        held, kept = held_out(series, rng)

        trial = Convolution.train(graphs.take(kept), corrections[kept], rng)
        predicted, latent = trial.apply(graphs)
        errors = (predicted - corrections)[held] / trial.unit
        variances = error_variances(errors, latent[held], latent[kept]) * trial.unit**2

        network = Convolution.train(graphs, corrections, rng)
        latent = network.apply(graphs)[1]
        return cls(latent.numpy(), typical_distance(latent), variances, network)

    def predict(self, inputs: Inputs) -> Estimate:
        predicted, latent = self.network.apply(inputs.require_graphs())
        # The network never sees the cheap values, so it cannot know which were filled in.
        return self.estimate(inputs.baseline + predicted, latent, inputs.doubt)

    def latent(self, inputs: Inputs) -> Tensor:
        return self.network.apply(inputs.require_graphs())[1]
