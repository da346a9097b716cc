"""The edge-conditioned graph network of Swain, Maier, Manna and Raghavachari (2025), for any features.

Three layers x_i′ = x_i W + Σ_j x_j MLP(e_ij) + b, each with batch normalisation and a ReLU, then attention pooling
and a dense layer, whose output is the latent space. The widths and the training schedule are ccladder's own.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu, smooth_l1_loss

from ccladder.models.graphs import Graphs, runs
from ccladder.models.learners.latent import CHUNK, typical_size
from ccladder.models.records import Floats

_LAYERS = 3


@dataclass(frozen=True)
class Schedule:
    width: int = 64
    #: Of the hidden layer of the network that turns an edge into a matrix.
    edge_width: int = 8
    epochs: int = 60
    fewest_steps: int = 200
    batch: int = 64
    rate: float = 5e-3
    decay: float = 0.05


class _Batch(NamedTuple):
    nodes: Tensor
    #: Each node has as many slots as any has neighbours. `filled` is 0 in the spare ones.
    neighbours: Tensor
    edges: Tensor
    filled: Tensor
    owners: Tensor  # the graph of each node
    whole: Tensor

    @classmethod
    def of(cls, graphs: Graphs, device: str) -> "_Batch":
        counts, size = graphs.sizes[:, 0], len(graphs.nodes)
        ends = graphs.joined_ends()
        order = np.argsort(ends.ravel(), kind="stable")
        degrees = np.bincount(ends.ravel(), minlength=size)
        slots, shape = (ends.ravel()[order], runs(0 * degrees, degrees)), (size, degrees.max(initial=1))
        neighbours, filled = np.zeros(shape, dtype=np.int64), np.zeros((*shape, 1), dtype=np.float32)
        edges = np.zeros((*shape, graphs.edges.shape[1]), dtype=np.float32)
        neighbours[slots], edges[slots], filled[slots] = ends.ravel()[order ^ 1], graphs.edges[order // 2], 1
        owners = np.repeat(np.arange(len(graphs)), counts)
        arrays = graphs.nodes.astype(np.float32), neighbours, edges, filled, owners, graphs.whole.astype(np.float32)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))


class _Layer(nn.Module):
    """MLP(e) is linear in its hidden layer h(e), so Σ_j h(e_ij) ⊗ x_j is formed first, and no edge's matrix ever is."""

    def __init__(self, nodes: int, edges: int, schedule: Schedule) -> None:
        super().__init__()
        self.hidden = nn.Linear(edges, schedule.edge_width)
        self.matrices = nn.Linear((schedule.edge_width + 1) * nodes, schedule.width, bias=False)
        self.root = nn.Linear(nodes, schedule.width)
        self.norm = nn.BatchNorm1d(schedule.width)

    def forward(self, x: Tensor, batch: _Batch) -> Tensor:
        hidden = torch.cat([relu(self.hidden(batch.edges)) * batch.filled, batch.filled], dim=2)
        near = x.index_select(0, batch.neighbours.flatten()).unflatten(0, batch.neighbours.shape)
        self.norm.train(self.training and len(x) > 1)
        return relu(self.norm(self.root(x) + self.matrices(torch.bmm(hidden.mT, near).flatten(1))))


class _Module(nn.Module):
    def __init__(self, graphs: Graphs, schedule: Schedule) -> None:
        super().__init__()
        width, edges = schedule.width, graphs.edges.shape[1]
        widths = [graphs.nodes.shape[1], *[width] * (_LAYERS - 1)]
        self.layers = nn.ModuleList(_Layer(nodes, edges, schedule) for nodes in widths)
        self.attention = nn.Linear(width, 2 * width)
        self.dense = nn.Linear(width + graphs.whole.shape[1], width)
        self.output = nn.Linear(width, 1)

    def forward(self, batch: _Batch) -> tuple[Tensor, Tensor]:
        x = batch.nodes
        for layer in self.layers:
            x = layer(x, batch)
        gated = nn.functional.glu(self.attention(x))
        pooled = gated.new_zeros(len(batch.whole), gated.shape[1]).index_add(0, batch.owners, gated)
        latent = relu(self.dense(torch.cat([pooled, batch.whole], dim=1)))
        return self.output(latent)[:, 0], latent


@dataclass(frozen=True)
class Convolution:
    """A trained network. It holds only arrays and numbers, and runs on any device."""

    schedule: Schedule
    weights: list[Floats]
    offset: float
    unit: float

    @classmethod
    def train(
        cls,
        graphs: Graphs,
        targets: Floats,
        rng: np.random.Generator,
        schedule: Schedule | None = None,
        device: str = "cpu",
    ) -> Self:
        """`rng` alone decides the start and the batches. Targets may have any scale."""
        schedule, offset, unit = schedule or Schedule(), float(np.median(targets)), typical_size(targets)
        module = _Module(graphs, schedule)
        for layer in module.modules():
            if isinstance(layer, nn.Linear):
                bound = max(layer.in_features, 1) ** -0.5
                for weight in layer.parameters():
                    weight.data = torch.tensor(rng.uniform(-bound, bound, weight.shape), dtype=torch.float32)
        module.to(device)
        y = torch.tensor((targets - offset) / unit, dtype=torch.float32, device=device)
        parts = -(-len(y) // schedule.batch)
        epochs = max(schedule.epochs, -(-schedule.fewest_steps // parts))
        optimiser = torch.optim.AdamW(module.parameters(), weight_decay=schedule.decay, fused=True)
        rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, schedule.rate, epochs * parts, pct_start=0.1)
        for _ in range(epochs):
            for rows in np.array_split(rng.permutation(len(y)), parts):
                optimiser.zero_grad()
                smooth_l1_loss(module(_Batch.of(graphs.take(rows), device))[0], y[rows], beta=0.1).backward()
                optimiser.step()
                rates.step()
        return cls(schedule, [weight.cpu().numpy() for weight in module.state_dict().values()], offset, unit)

    def apply(self, graphs: Graphs, device: str = "cpu") -> tuple[Floats, Tensor]:
        """The predictions, and the points in the latent space."""
        module = _Module(graphs, self.schedule)
        module.load_state_dict(dict(zip(module.state_dict(), map(torch.tensor, self.weights), strict=True)))
        module.to(device).eval()
        chunks = np.array_split(np.arange(len(graphs)), len(graphs) // CHUNK + 1)
        with torch.no_grad():
            outputs = [module(_Batch.of(graphs.take(rows), device)) for rows in chunks]
        predicted, latent = (torch.cat(parts).cpu() for parts in zip(*outputs, strict=True))
        return self.offset + self.unit * predicted.double().numpy(), latent
