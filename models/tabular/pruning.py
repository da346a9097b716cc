"""Ways to select descriptors by their bearing on the values. Each gives the columns that it keeps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from ccladder.models.records import Floats, Indices
from ccladder.models.tabular.design import distinct, unit_columns
from ccladder.models.tabular.learners import Lesson, grown_forest, ridge

_LEAST_IMPORTANCE = 0.005  # Yang et al. (2024)
_LEAST_R2, _MOST_R2, _LEAST_VIP = 0.01, 0.99, 0.85  # Sadiq et al. (2024)
_POOLED = 7  # from each of their two routes


def _only(lesson: Lesson, columns: Indices) -> Lesson:
    return replace(lesson, x=lesson.x[:, columns], block=lesson.block[columns])


def importance(lesson: Lesson, keep: int | None) -> Indices:
    """Drop what a forest hardly uses, and what is correlated with something that it uses more."""
    shares = np.mean([tree.feature_importances_ for tree in grown_forest(lesson)], axis=0)
    order = np.argsort(-shares, kind="stable")
    return distinct(lesson.x, order[: max((shares >= _LEAST_IMPORTANCE).sum(), 1)], 0.9)[:keep]


def screen(lesson: Lesson) -> Indices:
    """Drop what has next to no correlation with the values, and the weaker of each near-identical pair."""
    r2 = (unit_columns(lesson.y[:, None]).T @ unit_columns(lesson.x))[0] ** 2
    order = np.argsort(-r2, kind="stable")
    return distinct(lesson.x, order[: max((r2 >= _LEAST_R2).sum(), 1)], _MOST_R2**0.5)


def heuristic(lesson: Lesson, keep: int | None) -> Indices:
    """The screen, and then a regression that grows by the descriptor with the largest F statistic."""
    columns, chosen = screen(lesson), []
    left = unit_columns(lesson.x[:, columns])
    for _ in range(min(keep or _POOLED, len(lesson.y) - 2)):
        sizes = (left**2).sum(axis=0)
        if sizes.max() < 1e-8:
            break
        best = int(np.where(sizes < 1e-8, -1, (lesson.y @ left) ** 2 / np.maximum(sizes, 1e-8)).argmax())
        chosen.append(best)
        left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])
    return columns[chosen]


def vip_scores(x: Floats, y: Floats, components: int) -> Floats:
    """Variable importance in projection. The mean of their squares is 1."""
    model = PLSRegression(components).fit(x, y)
    explained = model.y_loadings_[0] ** 2 * (model.x_scores_**2).sum(axis=0)
    return np.sqrt(x.shape[1] * model.x_weights_**2 @ explained / explained.sum())


def vip(lesson: Lesson, keep: int | None) -> Indices:
    """Prune at a VIP of 0.85 and refit, until none falls. To reach `keep`, the lowest fifth then goes each time."""
    columns = np.arange(lesson.x.shape[1])
    while len(columns) > (keep or 1):
        x = lesson.x[:, columns]
        scores = np.nan_to_num(vip_scores(x, lesson.y, min(2, int(np.linalg.matrix_rank(x)))))
        count = int((scores >= _LEAST_VIP).sum())
        if count == len(columns) and not keep:
            break
        count = max(count if count < len(columns) else int(0.8 * count), keep or 1)
        columns = columns[np.argsort(-scores, kind="stable")[:count]]
    return columns


def elimination(lesson: Lesson, keep: int | None) -> Indices:
    """Drop the smallest standardised coefficient of a ridge, and refit. Above 20, half go at a time."""
    columns, keep = np.arange(lesson.x.shape[1]), keep or _POOLED
    while len(columns) > keep:
        sizes = np.abs(ridge(_only(lesson, columns)).slopes) * lesson.x[:, columns].std(axis=0)
        count = max(len(columns) // 2, 20, keep) if len(columns) > 20 else len(columns) - 1
        columns = columns[np.argsort(-sizes, kind="stable")[:count]]
    return columns


def pooled(lesson: Lesson, keep: int | None) -> Indices:
    """Sadiq et al. (2024): seven by the heuristic and seven by VIP, and then elimination down to four."""
    screened = screen(lesson)
    pool = np.union1d(heuristic(lesson, _POOLED), screened[vip(_only(lesson, screened), _POOLED)])
    return pool[elimination(_only(lesson, pool), keep or 4)]


#: "correlation" needs no values, so it is done along with the scaling.
SELECTORS: dict[str, Callable[[Lesson, int | None], Indices]] = {
    "importance": importance,
    "heuristic": heuristic,
    "vip": vip,
    "rfe": elimination,
    "sadiq2024": pooled,
}


def select(lesson: Lesson, columns: Indices, steps: tuple[str, ...], keep: int | None) -> Indices:
    """`keep` binds the last step."""
    steps = tuple(step for step in steps if step in SELECTORS)
    for place, step in enumerate(steps, 1):
        if len(columns) > 1:
            columns = np.sort(columns[SELECTORS[step](_only(lesson, columns), keep if place == len(steps) else None)])
    return columns
