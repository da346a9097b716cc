"""Everything that is learned from training rows: scaling, selection, tuning and the learners themselves."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn

from ccladder.models.records import Floats, Indices
from ccladder.models.tabular import learners, pruning
from ccladder.models.tabular.design import Design, Kind, Scaler, leaders, natural_weights, twins
from ccladder.models.tabular.graph import GraphModel
from ccladder.models.tabular.learners import LEARNERS, Lesson
from ccladder.models.tabular.product import ProductProcess

GRAPH = "graph-network"
#: Its deviation shapes the intervals, whichever learners give the values.
GUIDE = "product-process"
ADDITIVE = "additive-process"
PROCESSES = (GUIDE, ADDITIVE)
#: These two explain a model, likewise.
FOREST, SPARSE = "random-forest", "lasso"
_FEWEST = 4  # rows; with fewer, every learner gives the mean


@dataclass(frozen=True)
class Plan:
    learners: tuple[str, ...]
    selection: tuple[str, ...] = ("correlation",)
    keep: int | None = None
    seed: int = 0
    #: It is for groups that it has not seen, so their names are of no use.
    unseen: bool = True

    @property
    def selects(self) -> bool:
        """Whether it selects descriptors by their bearing on the values."""
        return any(step in pruning.SELECTORS for step in self.selection)

    def adding(self, *names: str) -> "Plan":
        return replace(self, learners=tuple(dict.fromkeys([*self.learners, *names])))


@dataclass(frozen=True)
class Fitted:
    scaler: Scaler
    predictors: dict[str, Any]
    centre: float
    scale: float
    #: Values beyond these are impossible.
    floor: float
    ceiling: float

    def only(self, names: Sequence[str]) -> "Fitted":
        """With copies of these predictors, which leave behind any large matrix that they have cached."""
        return replace(self, predictors={name: replace(self.predictors[name]) for name in names})

    def predict_each(self, design: Design, names: Sequence[str]) -> Floats:
        """By learner and row."""
        x = self.scaler.apply(design)
        each = [
            model.predict(x, design.graphs) if isinstance(model, GraphModel) else model.predict(x)
            for model in map(self.predictors.__getitem__, names)
        ]
        return np.clip(self.centre + self.scale * np.array(each), self.floor, self.ceiling)

    def spread(self, design: Design) -> Floats:
        """What an interval is a multiple of. The process's own view is tempered, since a few rows set it."""
        guide = self.predictors.get(GUIDE)
        if not isinstance(guide, ProductProcess):
            return np.full(len(design), self.scale)
        return self.scale * np.sqrt(guide.deviation(self.scaler.apply(design)))


def _bound(y: Floats, extreme: float, natural: tuple[float, ...], otherwise: float) -> float:
    """Values that pile up at 0, 1 or 100, as yields do, are taken to be unable to pass it."""
    return extreme if extreme in natural and (y == extreme).sum() >= max(3, 0.03 * len(y)) else otherwise


def _scaler(design: Design, plan: Plan) -> tuple[Scaler, Floats]:
    """With each feature's weight. One that is pruned leaves its weight to the one that stands for it."""
    features = design.features
    scaler = Scaler.of(design, ~((features.kind == Kind.GROUP) & plan.unseen))
    x, stands = scaler.apply(design), np.arange(len(scaler.kept))
    kinds, blocks = features.kind[scaler.kept], features.block[scaler.kept]
    for block in np.unique(blocks):
        # Substructures that always come together are averaged, not dropped: a new molecule may have only some.
        if (own := np.flatnonzero((blocks == block) & (kinds == Kind.FRAGMENT))).size:
            stands[own] = own[twins(design.values[:, scaler.kept[own]])]
            scaler.merged[scaler.kept[own]] = scaler.kept[stands[own]]
        if "correlation" in plan.selection:
            own = np.flatnonzero((blocks == block) & (kinds < Kind.FRAGMENT))
            stands[own] = own[leaders(x[:, own])]
    kept, weights = np.unique(stands), np.bincount(stands, natural_weights(scaler, x, features))
    return scaler.narrowed(kept), np.ones(len(kept)) if plan.selects else weights[kept].astype(float)


def train(design: Design, targets: Sequence[Floats], groups: Indices, plan: Plan) -> Iterator[Fitted]:
    """A model for each set of values. They share the steps that do not depend on the values."""
    common, weights = _scaler(design, plan)
    standard, features = common.apply(design), design.features
    spared = features.condition[common.kept] | (features.kind[common.kept] == Kind.GROUP)
    for y in targets:
        centre, scale = float(y.mean()), float(y.std())
        lesson = Lesson(standard, (y - centre) / (scale or 1), groups, features.block[common.kept], plan.seed)
        scaler, models = common, dict.fromkeys(plan.learners, learners.mean(lesson))
        if len(y) >= _FEWEST and np.ptp(y) and len(common.kept):
            # Iterations are limited on purpose, and the validation judges the outcome.
            with warnings.catch_warnings(action="ignore"), sklearn.config_context(skip_parameter_validation=True):
                chosen = pruning.select(lesson, np.flatnonzero(~spared), plan.selection, plan.keep)
                chosen = np.union1d(chosen, np.flatnonzero(spared))
                scaler = common.narrowed(chosen).weighted(weights[chosen], features)
                lesson = replace(lesson, x=scaler.apply(design), block=features.block[scaler.kept])
                models = {name: _learn(name, lesson, design) for name in plan.learners}
        floor, ceiling = _bound(y, y.min(), (0,), -np.inf), _bound(y, y.max(), (1, 100), np.inf)
        yield Fitted(scaler, models, centre, scale or 1.0, float(floor), float(ceiling))


def _learn(name: str, lesson: Lesson, design: Design) -> Any:
    if name == GRAPH:
        return GraphModel.of(lesson, design.graphs, lesson.block != design.graph_block)
    return LEARNERS[name](lesson)
