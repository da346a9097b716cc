import pickle

import numpy as np
import pytest

from ccladder.models import wide
from ccladder.models.records import Goal, Hits, Request, WidePool
from ccladder.models.wide import WideAdviser

SIZE = 4000


@pytest.fixture
def broad(make_pool, tmp_path, monkeypatch):
    """A pool in uneven parts, twenty times as wide as the sample. Its tasks travel as they would to a cluster."""
    for name, value in {"_SAMPLE": 200, "_DOUBTFUL": 150, "_SLICE": 1700}.items():
        monkeypatch.setattr(wide, name, value)
    pool, truth = make_pool(SIZE)
    parts = []
    for rows in np.split(np.arange(SIZE), [1, 2500]):
        pool.features.iloc[rows].reset_index(drop=True).to_parquet(path := tmp_path / f"{rows[0]}.parquet")
        parts.append((path, len(rows)))

    def spread(function, items):
        return [pickle.loads(pickle.dumps(function))(pickle.loads(pickle.dumps(item))) for item in items]

    return WidePool(parts, pool.cheap, pool.reachable, spread), pool, truth


def test_the_claim_is_true_of_the_whole_pool_as_the_last_model_scores_it(broad, simulation):
    pool, held, truth = broad
    adviser = WideAdviser("default", pool, Goal(1.0), 0)
    outcome = simulation.simulate(adviser, simulation.World(truth), slots=2)
    assert outcome.advice.met and outcome.advice.claim.covers == SIZE
    assert outcome.error <= 1 and len(outcome.requests) < 200
    rest = np.delete(np.arange(SIZE), [request.row for request in outcome.requests])
    direct = adviser.model.forecast(held.features, held.cheap)
    assert outcome.advice.forecast.mean[rest] == pytest.approx(direct.mean[rest], abs=1e-2)


def test_hits_are_pursued_outside_the_sample(broad, simulation):
    pool, _, truth = broad
    adviser = WideAdviser("default", pool, Goal(find=Hits(count=20)), 0)
    outcome = simulation.simulate(adviser, simulation.World(truth), budget=60)
    assert outcome.advice.screening.hit[np.argsort(truth)[:20]].sum() >= 19
    assert sum(request.value < np.quantile(truth, 0.01) for request in outcome.requests) > 5


def test_a_new_adviser_goes_on_from_any_ledger(broad, imported):
    pool, _, truth = broad
    rows = np.arange(0, SIZE, 50)
    labels = np.where(np.arange(SIZE) == 3000, 1e4, truth)
    ledger = [*imported(labels, rows), Request(7, "audit", "failed"), Request(3999, "audit", "open")]
    advice = WideAdviser("default", pool, Goal(1.0), 0).advise(ledger)
    assert advice.suspects == (3000,) and advice.claim.covers == SIZE - 1
    assert advice.picks and not {pick.row for pick in advice.picks} & {*rows, 7, 3999}
    assert np.abs(advice.forecast.mean - truth).mean() < 1
