"""The learners. Each is given scaled rows, and tunes itself on those alone, with whole groups held out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize
from sklearn import ensemble, gaussian_process, linear_model, neural_network, svm, tree
from sklearn.gaussian_process import kernels
from sklearn.model_selection import GroupKFold

from ccladder.models.records import Floats, Indices
from ccladder.models.tabular.predictors import Bumps, Linear, Perceptron, Trees
from ccladder.models.tabular.product import ProductProcess

_KERNEL_ROWS = 3000  # a kernel learner costs the cube of its rows, so it takes a sample of a larger table
_TUNING_ROWS = 300
_TREES = 100
_PENALTIES = np.logspace(-4, 2, 13)  # of a ridge, per row


class Predictor(Protocol):
    def predict(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Lesson:
    x: Floats
    #: With mean 0 and deviation 1.
    y: Floats
    groups: Indices
    block: Indices
    seed: int

    def sample(self, most: int) -> "Lesson":
        rows = np.sort(np.random.default_rng(self.seed).permutation(len(self.y))[:most])
        return replace(self, x=self.x[rows], y=self.y[rows], groups=self.groups[rows])

    @cached_property
    def splits(self) -> list[tuple[Indices, Indices]]:
        groups = self.groups if len(np.unique(self.groups)) >= 4 else np.arange(len(self.y))
        return list(GroupKFold(4, shuffle=True, random_state=self.seed).split(self.x, groups=groups))

    @property
    def tried_features(self) -> int:
        """At each split of a tree."""
        return int(np.clip(self.x.shape[1] // 3, min(self.x.shape[1], 3), 40))


def mean(lesson: Lesson) -> Linear:
    return Linear(np.zeros(lesson.x.shape[1]), 0.0)


def _linear(model: Any, lesson: Lesson) -> Linear:
    model.fit(lesson.x, lesson.y)
    return Linear(model.coef_, float(model.intercept_))


def _ridge_path(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Slopes and offsets for every penalty, from one decomposition. RidgeCV would refit for each, or split groups."""
    centre = x.mean(axis=0)
    x, wide = x - centre, x.shape[1] > len(x)
    sizes, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    pull = y - y.mean() if wide else x.T @ y
    solved = axes @ ((pull @ axes)[:, None] / (sizes[:, None] + len(x) * _PENALTIES))
    slopes = x.T @ solved if wide else solved
    return slopes, y.mean() - centre @ slopes


def ridge(lesson: Lesson) -> Linear:
    x, y, errors = lesson.x, lesson.y, np.zeros(len(_PENALTIES))
    for train, test in lesson.splits:
        slopes, offsets = _ridge_path(x[train], y[train])
        errors += ((x[test] @ slopes + offsets - y[test, None]) ** 2).sum(axis=0)
    slopes, offsets = _ridge_path(x, y)
    return Linear(slopes[:, errors.argmin()].copy(), float(offsets[errors.argmin()]))


def _sparse(l1_ratio: float, lesson: Lesson) -> Linear:
    settings = {"alphas": 12, "eps": 5e-3, "max_iter": 200, "tol": 1e-3}
    return _linear(linear_model.ElasticNetCV(l1_ratio=l1_ratio, cv=lesson.splits, **settings), lesson)


def grown_forest(lesson: Lesson) -> list[Any]:
    """A random forest's trees. On a small table RandomForestRegressor spends most of its time setting each one up."""
    rng, x, size = np.random.RandomState(lesson.seed), np.asfortranarray(lesson.x, dtype=np.float32), len(lesson.y)
    samples = (np.bincount(rng.randint(size, size=min(size, _KERNEL_ROWS)), minlength=size) for _ in range(_TREES))
    sapling = partial(tree.DecisionTreeRegressor, max_features=lesson.tried_features, random_state=rng)
    return [sapling().fit(x, lesson.y, counts.astype(float), check_input=False) for counts in samples]


def _boosting(lesson: Lesson) -> Trees:
    """More rows bear more and deeper trees."""
    size, rate = len(lesson.y), 0.08
    model = ensemble.GradientBoostingRegressor(
        n_estimators=int(np.clip(size // 3, 50, 400)),
        learning_rate=rate,
        max_depth=int(np.clip(np.log2(size) - 3, 2, 7)),
        min_samples_leaf=2 if size < 500 else 4,
        subsample=min(0.7, _KERNEL_ROWS / size),
        max_features=lesson.tried_features,
        init="zero",
        random_state=lesson.seed,
    )
    return Trees.of(model.fit(lesson.x, lesson.y).estimators_[:, 0], rate, 0.0)


def _width(lesson: Lesson) -> float:
    return float(np.sqrt(lesson.x.var(axis=0).sum()))


def _support_vector(lesson: Lesson) -> Bumps:
    few, lesson, length = lesson.sample(_TUNING_ROWS), lesson.sample(_KERNEL_ROWS), _width(lesson) / 2**0.5
    machine = partial(svm.SVR, gamma=0.5 / length**2, tol=1e-2)

    def error(strength: float) -> float:
        fitted = ((machine(C=strength).fit(few.x[train], few.y[train]), test) for train, test in few.splits)
        return sum(((model.predict(few.x[test]) - few.y[test]) ** 2).sum() for model, test in fitted)

    model = machine(C=min((0.3, 2.0, 12.0), key=error)).fit(lesson.x, lesson.y)
    return Bumps(model.support_vectors_, model.dual_coef_[0], length, np.inf, float(model.intercept_[0]))


def _brief_search(cost: Callable[..., Any], start: Floats, bounds: Floats) -> tuple[Floats, float]:
    found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 15, "ftol": 1e-3})
    return found.x, found.fun


def _gaussian_process(lesson: Lesson) -> Bumps:
    """With the rational quadratic kernel, which Yang et al. (2024) found best."""
    few, lesson, width = lesson.sample(_TUNING_ROWS), lesson.sample(_KERNEL_ROWS), _width(lesson)
    shape = kernels.RationalQuadratic(width, 1.0, (width / 10, width * 30), (0.1, 100))
    kernel = kernels.ConstantKernel(1.0, (0.01, 100)) * shape + kernels.WhiteKernel(0.2, (1e-3, 2))
    kernel = gaussian_process.GaussianProcessRegressor(kernel, optimizer=_brief_search).fit(few.x, few.y).kernel_
    model = gaussian_process.GaussianProcessRegressor(kernel, optimizer=None).fit(lesson.x, lesson.y)
    size, shape = kernel.k1.k1.constant_value, kernel.k1.k2
    return Bumps(lesson.x, size * model.alpha_, float(shape.length_scale), float(shape.alpha), 0.0)


def _process(lesson: Lesson, term: Indices, tuning_rows: int) -> ProductProcess:
    lesson = lesson.sample(_KERNEL_ROWS)
    tuning = np.random.default_rng(lesson.seed).permutation(len(lesson.y))[:tuning_rows]
    return ProductProcess.of(lesson.x, lesson.y, lesson.block, term, tuning)


def _additive_process(lesson: Lesson) -> ProductProcess:
    """A group's effect plus that of the conditions, so that how the groups resemble each other is judged apart."""
    _, first, which = np.unique(lesson.groups, return_index=True, return_inverse=True)
    varying = lesson.block[(lesson.x != lesson.x[first][which]).any(axis=0)]
    return _process(lesson, np.isin(lesson.block, varying).astype(int), 500)


def _perceptron(lesson: Lesson) -> Perceptron:
    """On the leading principal components, which for a few distinct molecules are all that there are."""
    lesson = lesson.sample(_KERNEL_ROWS)
    _, sizes, axes = np.linalg.svd(lesson.x, full_matrices=False)
    basis = axes[sizes > 1e-6 * sizes[0]][:48].T
    model = neural_network.MLPRegressor(
        hidden_layer_sizes=(48, 24), solver="lbfgs", alpha=1.0, max_iter=200, random_state=lesson.seed
    ).fit(lesson.x @ basis, lesson.y)
    weights = [basis @ model.coefs_[0], *model.coefs_[1:]]
    return Perceptron(*(np.vstack(layer) for layer in zip(weights, model.intercepts_, strict=True)))


LEARNERS: dict[str, Callable[[Lesson], Predictor]] = {
    "mean": mean,
    "ridge": ridge,
    "bayesian-ridge": lambda lesson: _linear(linear_model.BayesianRidge(), lesson),
    "lasso": partial(_sparse, 1.0),
    "elastic-net": partial(_sparse, 0.5),
    "linear": lambda lesson: _linear(linear_model.LinearRegression(), lesson),
    "product-process": lambda lesson: _process(lesson, 0 * lesson.block, 900),
    "additive-process": _additive_process,
    "gaussian-process": _gaussian_process,
    "support-vector": _support_vector,
    "random-forest": lambda lesson: Trees.of(grown_forest(lesson), 1 / _TREES, 0.0),
    "gradient-boosting": _boosting,
    "mlp": _perceptron,
}
LINEAR = ("ridge", "bayesian-ridge", "lasso", "elastic-net", "linear")
