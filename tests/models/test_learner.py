from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from ccladder.chem.errors import InputError
from ccladder.models import model
from ccladder.models.adviser import Adviser
from ccladder.models.learners import process
from ccladder.models.learners.cheap import Filler
from ccladder.models.learners.kernel import Kernel, Points, gram, variance
from ccladder.models.records import Goal

LABELLED, REST = range(80), slice(80, None)


@pytest.fixture
def fit(imported):
    def fit(pool, labels, strategy="default"):
        adviser = Adviser(strategy, pool, Goal(), 0)
        return adviser.advise(imported(labels, LABELLED)), adviser.model

    return fit


def error(advice, truth):
    return np.abs(advice.forecast.mean - truth)[REST].mean()


def test_the_kernel_is_positive_definite_over_rungs_and_matches_its_diagonal():
    rng = np.random.default_rng(0)
    rows, rungs = torch.arange(20).repeat(3), torch.arange(3).repeat_interleave(20)
    columns, doubt, difficulty = (torch.tensor(rng.random(s), dtype=torch.float32)[rows] for s in ((20, 3), 20, 20))
    kernel = Kernel(["baseline/mean", "radial/0", "radial/1"], ["low", "high"], {})
    kernel = kernel.at(torch.tensor(rng.normal(size=len(kernel.vector)), dtype=torch.float32))
    embedded = kernel.embed(Points(columns, rows, rungs, doubt, difficulty + 0.5))
    assert torch.linalg.eigvalsh(gram(embedded).double()).min() > 0
    assert torch.allclose(gram(embedded).diagonal(), variance(embedded), rtol=1e-4)


def test_the_latent_space_stretches_the_block_that_matters(make_pool, fit):
    pool, truth = make_pool()
    advice, fitted = fit(pool, truth)
    scores = fitted.learner.kernel.scores
    assert scores["stretch-block:cdracs"] > scores["stretch-block:radial"] + 1
    assert error(advice, truth) < 0.8


@pytest.mark.parametrize("mistake", [40, -1e3, 1e8])
def test_wrong_labels_are_named_and_do_no_harm(make_pool, fit, mistake):
    pool, truth = make_pool()
    labels = truth.copy()
    labels[[7, 31]] += mistake
    clean, spoiled = fit(pool, truth)[0], fit(pool, labels)[0]
    assert (clean.suspects, spoiled.suspects) == ((), (7, 31))
    assert error(spoiled, truth) < 1.2 * error(clean, truth)
    assert spoiled.forecast.spread[REST].mean() < 1.6 * clean.forecast.spread[REST].mean()


def test_a_row_with_no_cheap_value_gets_a_wide_interval_and_spoils_no_other(make_pool, fit):
    pool, truth = make_pool()
    blank = np.arange(len(truth)) % 10 == 0
    forecast = fit(replace(pool, cheap=pool.cheap.mask(pd.Series(blank), axis=0)), truth)[0].forecast
    errors, blank, spread = np.abs(forecast.mean - truth)[REST], blank[REST], forecast.spread[REST]
    assert errors[~blank].mean() < 1
    assert 0.4 < errors[blank].mean() / spread[blank].mean() < 2.5


def test_a_blank_is_filled_from_the_other_levels():
    rng = np.random.default_rng(0)
    first = 30 * rng.normal(size=300)
    full = np.column_stack([first, 5 + 0.8 * first + rng.normal(size=300)])
    holed, context = full.copy(), np.zeros((300, 0))
    holed[:100, 1] = np.nan
    filler = Filler.fit(holed, context)
    filled, _, doubt = filler.fill(holed, context)
    assert (filled - full)[:100, 1].std() == pytest.approx(1, abs=0.25)
    assert doubt[:100] == pytest.approx(filler.shares[1] ** 2, rel=0.3) and not doubt[100:].any()


def test_very_many_labels_are_divided_into_cells(make_pool, imported, monkeypatch):
    pool, truth = make_pool(500)
    monkeypatch.setattr(process, "_CELL", 110)
    monkeypatch.setattr(process, "_TUNED_ON", 100)
    advice = Adviser("default", pool, Goal(), 0).advise(imported(truth, range(400)))
    assert np.abs(advice.forecast.mean - truth)[400:].mean() < 0.7
    assert len(advice.picks) > 50 and min(pick.row for pick in advice.picks) >= 400


def test_far_candidates_new_elements_and_new_spins_are_outside_the_domain(make_pool, fit):
    pool, truth = make_pool()
    fitted = fit(pool, truth)[1]
    features = pool.features.iloc[[0, 0, 0]].reset_index(drop=True).assign(**{"composition/Br": [0, 0, 1]})
    features.loc[1, ["cdracs/0", "cdracs/1"]] = 30
    forecast = fitted.forecast(features, pool.cheap.iloc[[0, 0, 0]])
    assert forecast.outside.tolist() == [False, True, True]
    radical = features[:1].assign(**{"state/start-multiplicity": 2})
    assert fitted.forecast(radical, pool.cheap[:1]).outside.all()
    assert forecast.spread[1] > 3 * forecast.spread[0]
    assert fitted.forecast(pool.features, pool.cheap).outside.mean() < 0.05


@pytest.mark.parametrize("strategy", ["default", "paper"])
def test_a_saved_model_forecasts_as_before(make_pool, fit, tmp_path, strategy):
    pool, truth = make_pool()
    advice, fitted = fit(pool, truth, strategy)
    model.save(fitted, tmp_path / "model")
    again = model.load(tmp_path / "model").forecast(pool.features.iloc[REST], pool.cheap.iloc[REST])
    assert again.mean == pytest.approx(advice.forecast.mean[REST], abs=1e-3)
    assert again.upper == pytest.approx(advice.forecast.upper[REST], abs=1e-2)


@pytest.mark.parametrize(("strategy", "upper"), [("default", [156.996, 241.129]), ("paper", [161.743, 244.614])])
def test_a_model_saved_by_the_first_release_forecasts_as_it_did(make_pool, strategy, upper):
    pool, stored = make_pool(20)[0], model.load(Path(__file__).parent / "stored" / f"{strategy}.safetensors")
    assert stored.forecast(pool.features, pool.cheap).upper[-2:] == pytest.approx(upper, abs=0.01)
    assert not stored.flat and not stored.graphs
    assert Adviser("default", pool, Goal(), 0, stored).advise([]).forecast


def test_a_missing_cheap_column_counts_as_blank(make_pool, fit):
    pool, truth = make_pool()
    advice, fitted = fit(pool, truth)
    blind = fitted.forecast(pool.features, pool.cheap.iloc[:, :0])
    assert (blind.spread[REST] > 3 * advice.forecast.spread[REST]).all()


@pytest.mark.parametrize("content", [b"", b"not a model", b"\x02\0\0\0\0\0\0\0{}"])
def test_a_damaged_model_file_is_an_input_error(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match="model"):
        model.load(tmp_path / "model")
