from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn import ensemble, gaussian_process, neural_network, svm
from sklearn.linear_model import Ridge

from ccladder.chem.roster import in_turn
from ccladder.models.tabular import explanation, learners, product, pruning
from ccladder.models.tabular.design import Design, Features, Kind
from ccladder.models.tabular.learners import LEARNERS, Lesson
from ccladder.models.tabular.pipeline import FOREST, GUIDE, Plan, train
from ccladder.models.tabular.validation import choose, deal, half_width, shuffled, validate
from ccladder.orchestrator.execution.parallel import Parallel

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def lesson_of(rows=60, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    y = 2 * x[:, 1] - x[:, 3] + 0.1 * rng.normal(size=rows)
    return Lesson(x, (y - y.mean()) / y.std(), np.arange(rows), np.arange(columns), seed)


def design_of(x):
    count = x.shape[1]
    return Design(x, Features(np.full(count, Kind.NUMBER), np.arange(count) + 1, np.zeros(count, dtype=bool)))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("gradient-boosting", ensemble.GradientBoostingRegressor),
        ("support-vector", svm.SVR),
        ("gaussian-process", gaussian_process.GaussianProcessRegressor),
    ],
)
def test_the_saved_arrays_predict_as_scikit_learn_does(name, kind, monkeypatch):
    made, fit = [], kind.fit
    monkeypatch.setattr(kind, "fit", lambda self, *data: made.append(self) or fit(self, *data))
    predictor, new = LEARNERS[name](lesson_of()), lesson_of(seed=1).x
    assert predictor.predict(new) == pytest.approx(made[-1].predict(new), abs=1e-8)


def test_the_forest_is_its_trees_and_is_as_near_scikit_learns_as_two_of_those_are():
    lesson, new = lesson_of(), lesson_of(seed=1).x
    ours = LEARNERS["random-forest"](lesson).predict(new)
    assert ours == pytest.approx(np.mean([tree.predict(new) for tree in learners.grown_forest(lesson)], axis=0))
    first, second = (
        ensemble.RandomForestRegressor(max_features=lesson.tried_features, random_state=seed).fit(lesson.x, lesson.y)
        for seed in (1, 2)
    )
    assert np.std(ours - first.predict(new)) < 1.5 * np.std(second.predict(new) - first.predict(new))


def test_the_perceptron_keeps_its_fit_to_the_training_rows(monkeypatch):
    made, fit = [], neural_network.MLPRegressor.fit
    monkeypatch.setattr(
        neural_network.MLPRegressor, "fit", lambda self, x, y: made.append((self, x)) or fit(self, x, y)
    )
    predicted = LEARNERS["mlp"](lesson := lesson_of()).predict(lesson.x)
    assert predicted == pytest.approx(made[0][0].predict(made[0][1]))


@pytest.mark.parametrize("columns", [5, 80])
def test_the_ridge_path_is_scikit_learns_ridge(columns):
    lesson = lesson_of(30, columns)
    slopes, offsets = learners._ridge_path(lesson.x, lesson.y)
    expected = Ridge(30 * learners._PENALTIES[5]).fit(lesson.x, lesson.y)
    assert [*slopes[:, 5], offsets[5]] == pytest.approx([*expected.coef_, expected.intercept_])


def test_the_process_has_the_gradient_of_its_likelihood(monkeypatch):
    def check(cost, start, **_):
        point = np.array(start) + np.linspace(-0.5, 0.5, len(start))
        assert cost(point)[1] == pytest.approx(approx_fprime(point, lambda at: cost(at)[0], 1e-6), abs=1e-3)
        raise StopIteration

    monkeypatch.setattr(product, "minimize", check)
    lesson = lesson_of(25)
    with pytest.raises(StopIteration):
        product._likeliest(lesson.x.round(), lesson.y, np.array([0, 0, 1, 2, 2]), np.array([0, 1, 1]))


@pytest.mark.parametrize("step", pruning.SELECTORS)
def test_each_selection_finds_the_two_that_matter(step):
    lesson = lesson_of(80, 40)
    assert pruning.select(lesson, np.arange(40), (step,), 2).tolist() == [1, 3]


def test_the_screen_drops_twins_and_the_uncorrelated():
    lesson = lesson_of()
    stray = lesson.x[:, 0] - lesson.y * (lesson.x[:, 0] @ lesson.y) / len(lesson.y)
    x = np.column_stack([lesson.x[:, 1], -2 * lesson.x[:, 1] + 0.01 * lesson.y, stray, lesson.x[:, 3]])
    assert pruning.screen(replace(lesson, x=x)).tolist() == [0, 3]


def test_the_mean_square_of_vip_is_one():
    lesson = lesson_of()
    assert (pruning.vip_scores(lesson.x, lesson.y, 2) ** 2).mean() == pytest.approx(1)


def test_contributions_are_shares_within_each_row():
    found = explanation.contributions(np.array([1.0, -2.0]), np.array([[1.0, 0.0], [-2.0, 3.0]]))
    assert found == pytest.approx([62.5, 37.5])


def test_proximity_is_the_share_of_the_trees_with_one_leaf():
    lesson = lesson_of(20)
    model = next(train(design := design_of(lesson.x), [lesson.y], lesson.groups, Plan((FOREST,))))
    leaves = explanation.leaves(model, design)
    shares = (leaves[:, None] == leaves).mean(axis=2)
    assert explanation.proximity(leaves, leaves, np.arange(20) // 2, 10) == pytest.approx(
        shares.reshape(20, 10, 2).max(2)
    )


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(0, 99))
def test_a_group_lies_in_one_fold_and_a_fold_in_one_part(labels, seed):
    groups = np.unique(labels, return_inverse=True)[1]
    fold, part = deal(groups, seed)
    assert len({*zip(groups, fold, strict=True)}) == groups.max() + 1
    assert len({*zip(fold, part, strict=True)}) == fold.max() + 1


@pytest.mark.parametrize("count", [8, 30])
def test_nothing_said_of_a_group_depends_on_its_own_values(count):
    lesson, groups = lesson_of(60, 12), np.arange(60) % count
    plan, own = Plan(("mean", "ridge", "linear"), ("correlation", "heuristic"), keep=3), groups == 2
    before, after = validate(design_of(lesson.x), [lesson.y, lesson.y + 50 * own], groups, plan)
    for name in ("predicted", "lower", "upper", "baseline"):
        assert getattr(after, name)[own] == pytest.approx(getattr(before, name)[own], abs=1e-12)
    assert not np.allclose(after.predicted[~own], before.predicted[~own])


def test_processes_give_what_one_does():
    lesson, plan = lesson_of(30), Plan(("mean", "ridge"))
    alone, shared = (
        validate(design_of(lesson.x), [lesson.y], lesson.groups, plan, spread, explained=True)[0]
        for spread in (in_turn, Parallel(2).processes)
    )
    assert shared.predicted == pytest.approx(alone.predicted)


def test_an_average_is_chosen_only_where_it_helps():
    y, error = np.zeros(4), np.array([1.0, -1, 1, -1])
    assert choose(np.array([5 * error, error, -1.1 * error]), list("abc"), y, np.arange(4)).tolist() == [1, 2]
    assert choose(np.array([2 * error, error, error]), list("abc"), y, np.arange(4)).tolist() == [1]


@pytest.mark.parametrize(("groups", "expected"), [(10, [0]), (1000, [1])])
def test_a_few_groups_do_not_unseat_the_process_by_luck(groups, expected):
    errors = np.resize([[1, 1, 1, 1, 1], [0.5, 0.5, 0.5, 1.4, 1.3]], (2, 5)).repeat(groups // 5, axis=1)
    assert choose(errors, [GUIDE, "mlp"], np.zeros(groups), np.arange(groups)).tolist()[:1] == expected


def test_conformal_intervals_cover_nine_in_ten():
    ratios = np.abs(np.random.default_rng(0).standard_t(3, (2000, 20)))
    assert np.mean([own[0] <= half_width(own[1:], np.arange(19)) for own in ratios]) == pytest.approx(0.9, abs=0.02)


def test_errors_that_are_alike_within_groups_widen_the_intervals():
    ratios = np.linspace(0, 1, 1200)
    assert half_width(ratios, np.arange(1200) % 12) == pytest.approx(0.9, abs=0.002)
    assert half_width(ratios, np.arange(1200) // 100) > 0.96


def test_a_shuffle_keeps_the_differences_between_groups():
    groups = np.arange(60) % 6
    mixed = shuffled(10.0 * groups, groups, np.random.default_rng(0))
    assert sorted(mixed) == sorted(10.0 * groups)
    assert np.array_equal(mixed[:6], mixed[6:12])
    assert not np.array_equal(mixed, 10.0 * groups)
