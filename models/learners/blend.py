"""The default learner, averaged with graph networks. They err differently, which pays once there are many labels."""

from dataclasses import dataclass, field, replace

import numpy as np

from ccladder.models.convolution import Convolution
from ccladder.models.graphs import Graphs
from ccladder.models.learners.encoding import NAMED, Inputs
from ccladder.models.learners.latent import Estimate
from ccladder.models.learners.process import Process
from ccladder.models.records import Indices

FEWEST_LABELS = 1500
_NETWORKS = 2
_SHARE = 0.4  # of the networks together


@dataclass(frozen=True)
class Blend(Process):
    """Spreads, latent distances and the choice of candidates are the process's own."""

    networks: list[Convolution] = field(default_factory=list)

    @classmethod
    def of(cls, process: Process, rng: np.random.Generator) -> "Blend":
        """From a process whose inputs have graphs, and whose labels are all the reference's."""
        graphs, corrections = _graphs(process.inputs), process.values - process.inputs.baseline
        rows, networks = np.flatnonzero(graphs.sizes[:, 0]), []
        if len(rows) >= FEWEST_LABELS:
            rows = rows[~np.isin(process.rows[rows], process.suspects())]
            networks = [Convolution.train(graphs.take(rows), corrections[rows], rng) for _ in range(_NETWORKS)]
        inputs = replace(process.inputs, graphs=None)
        return cls(process.kernel, inputs, process.rows, process.rungs, process.values, process.series, networks)

    def predict(self, inputs: Inputs, rows: Indices | None = None) -> Estimate:
        found = super().predict(inputs, rows)
        if not self.networks:
            return found
        graphs = _graphs(inputs)
        other = inputs.baseline + np.mean([network.apply(graphs)[0] for network in self.networks], axis=0)
        return replace(found, mean=found.mean + _SHARE * (graphs.sizes[:, 0] > 0) * (other - found.mean))


def _graphs(inputs: Inputs) -> Graphs:
    """With the named columns as features of the whole. Each block has unit variance in all, so they are doubled."""
    named = [name.split("/")[0] in NAMED for name in inputs.names]
    return replace(inputs.require_graphs(), whole=2 * inputs.columns[:, named])
