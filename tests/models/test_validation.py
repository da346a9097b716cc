import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.models import model
from ccladder.models.adviser import Adviser
from ccladder.models.diagnostics import DiagnosticsModel
from ccladder.models.learners import network, search
from ccladder.models.learners.encoding import Encodings
from ccladder.models.learners.process import Process
from ccladder.models.learners.splits import folds, held_out
from ccladder.models.learners.teacher import Teacher
from ccladder.models.records import Goal, extras_table, series_numbers
from ccladder.models.validation import Validation


def error(adviser, ledger, truth):
    return np.abs(adviser.advise(ledger).forecast.mean - truth)[len(ledger) :].mean()


def helium_series(metals):
    lengths = np.tile([1.7, 1.9, 2.1, 2.3, 2.5], len(metals))
    names, axes = np.repeat(metals, 5).tolist(), np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    return [Geometry.of([name, *["He"] * 6], r * axes) for name, r in zip(names, lengths, strict=True)], names, lengths


@given(st.lists(st.integers(0, 6), min_size=2, max_size=30))
def test_no_split_parts_a_series_unless_there_is_only_one(numbers):
    series, rng = np.array(numbers), np.random.default_rng(0)
    parts = folds(series, 4, rng)
    assert sorted(np.concatenate([held for held, _ in parts])) == list(range(len(series)))
    for held, kept in [*parts, held_out(series, rng)]:
        assert len(held) and len(kept) and sorted([*held, *kept]) == list(range(len(series)))
        assert len(set(numbers)) == 1 or set(series[held]).isdisjoint(series[kept])


def test_rows_without_a_series_are_alone():
    assert series_numbers(["a", None, "a", "", "b"]).tolist() == [0, 2, 0, 3, 1]
    assert series_numbers(["a", None, None]) is None


@pytest.fixture
def twins(make_pool):
    """Twenty series of four near twins, each series with an error of its own."""
    pool, truth = make_pool(20, noise=2)
    series, rng = np.repeat(np.arange(20), 4), np.random.default_rng(0)
    return pool.features.iloc[series], pool.cheap.iloc[series], truth[series] + 0.02 * rng.normal(size=80), series


def test_twins_flatter_a_random_split_but_not_one_by_series(twins):
    assert Validation.of(*twins).error > 5 * Validation.of(*twins[:3], None).error


def test_leaving_out_a_series_in_closed_form_is_refitting_without_it(twins):
    features, cheap, values, series = twins
    inputs = Encodings(features, cheap, "default").given(values)[1]
    fitted = Teacher("default").fit(inputs, values[:, None], [], series, np.random.default_rng(0))
    assert isinstance(fitted, Process)
    posterior = fitted._cells[0][1]
    matrix, y = posterior.factor.double() @ posterior.factor.double().T, fitted._targets
    slopes = torch.linalg.solve(matrix[4:, 4:], matrix[4:, :4])
    deviations = ((matrix[:4, :4] - matrix[:4, 4:] @ slopes).diagonal() - posterior.slack[:4]).sqrt()
    expected = ((y[:4] - y[4:] @ slopes) / deviations).abs()
    assert posterior.sizes_by(series)[:4].numpy() == pytest.approx(expected.numpy(), abs=0.02)
    assert fitted._calibration != replace(fitted, series=None)._calibration


@pytest.mark.parametrize("strategy", ["default", "paper"])
def test_extras_are_features_and_may_be_blank(make_pool, imported, strategy, tmp_path):
    pool, truth = make_pool()
    imbalance = np.random.default_rng(1).normal(size=len(truth))
    truth = truth + 8 * imbalance
    extras = extras_table({"mp2": [{"imbalance": x / 100, "never": np.nan} for x in imbalance[:-1]] + [{}]})
    informed = replace(pool, cheap=pd.concat([pool.cheap, extras], axis=1))
    blind, adviser = (Adviser(strategy, own, Goal(), 0) for own in (pool, informed))
    ledger = imported(truth, range(80))
    assert error(adviser, ledger, truth) < 0.4 * error(blind, ledger, truth)
    model.save(adviser.model, tmp_path / "model")
    again = model.load(tmp_path / "model")
    assert again.encoder.levels == ["dft"]
    assert again.forecast(pool.features, pool.cheap).mean[-1] == again.forecast(pool.features, informed.cheap).mean[-1]


def test_a_level_that_is_far_better_than_the_mean_becomes_the_baseline(make_pool):
    pool, truth = make_pool()
    cheap = pool.cheap.assign(ccsd=truth + 3 + 0.1 * np.random.default_rng(1).normal(size=len(truth)))
    encodings = Encodings(pool.features, cheap, "paper")
    few, enough = (np.where(np.arange(len(truth)) < count, truth, np.nan) for count in (5, 20))
    assert encodings.given(few)[1].baseline == pytest.approx(cheap.mean(axis=1))
    assert encodings.given(enough)[1].baseline == pytest.approx(cheap.ccsd)


def test_a_doubted_label_is_not_learned_from(make_pool, imported):
    pool, truth = make_pool(40)
    ledger, adviser = imported(truth, range(20)), Adviser("default", pool, Goal(), 0)
    ledger[3] = replace(ledger[3], doubted=True)
    assert 3 not in [pick.row for pick in adviser.advise(ledger).picks]
    assert adviser.model.labels.values.tolist() == np.delete(truth[:20], 3).tolist()


def test_the_search_mends_bad_settings_and_runs_only_when_labels_have_doubled(make_pool, imported, monkeypatch):
    pytest.importorskip("optuna")
    monkeypatch.setattr(search, "TRIALS", 8)
    monkeypatch.setattr(network, "_STEPS", 80)
    pool, truth = make_pool()
    advisers = [Adviser("paper", pool, Goal(), 0, tune=tune) for tune in (False, True)]
    for adviser in advisers:
        adviser._teacher._settings = network.Settings(layers=1, width=32, rate=3e-4)
    untuned, tuned = (error(adviser, imported(truth, range(80)), truth) for adviser in advisers)
    assert tuned < 0.7 * untuned
    monkeypatch.setattr(search, "search", None)
    advisers[1].advise(imported(truth, range(100)))


def test_tuning_without_optuna_names_the_extra(make_pool, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(InputError, match=r"ccladder\[tune\]"):
        Adviser("paper", make_pool(10)[0], Goal(), 0, tune=True)


def test_batch_normalisation_folds_into_the_weights():
    rng, settings = np.random.default_rng(0), network.Settings(width=8, normalised=True)
    shapes = [(8, 3), (8,), (8, 8), (8,), (1, 8), (1,), (30, 3)]
    *weights, x = (torch.tensor(rng.normal(size=shape), dtype=torch.float32) for shape in shapes)
    expected = network._regularised(weights, x, settings, rng)
    assert torch.allclose(network.forward(network._folded(weights, x), x)[0], expected, atol=1e-4)


def test_diagnostics_are_predicted_for_an_unseen_series_in_their_own_units():
    geometries, names, lengths = helium_series(["Ti", "V", "Cr", "Mn", "Co", "Ni", "Fe"])
    rng = np.random.default_rng(0)
    known = pd.DataFrame({"r_nd_pbe": rng.uniform(0.2, 0.6, 35), "b1": np.nan})
    noisy = known.r_nd_pbe + 0.1 * lengths + 0.005 * rng.normal(size=35)
    wanted = pd.DataFrame({"pct_ecorr": 100 - 10 * noisy, "t1": 1e-3 * noisy, "c0_squared": [0.9] + [np.nan] * 34})
    fitted = DiagnosticsModel.fit(geometries[:30], known[:30], wanted[:30], names[:30])
    assert fitted.validation.index.tolist() == ["pct_ecorr", "t1"] and (fitted.validation.series == 6).all()
    assert (fitted.validation.error < 0.2 * fitted.validation.baseline).all()
    found, truth = fitted.predict(geometries[30:], known[30:]), wanted.iloc[30:, :2]
    assert ((found.value - truth).abs().mean() < 0.2 * fitted.validation.baseline).all()
    assert ((found.lower < truth) & (truth < found.upper)).to_numpy().mean() >= 0.6
    assert found.outside.to_numpy().all()  # no label has iron
    with pytest.raises(InputError, match="8 states"):
        DiagnosticsModel.fit(geometries[:5], known[:5], wanted[:5])
