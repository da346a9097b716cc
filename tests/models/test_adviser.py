from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccladder.models.adviser import Adviser
from ccladder.models.records import Goal, Hits, Pool, Request


def rows_of(advice):
    return [pick.row for pick in advice.picks]


@settings(max_examples=60)
@given(
    states=st.lists(st.sampled_from(["free", "free", "done", "done", "open", "failed", "unreachable"]), min_size=1),
    goal=st.sampled_from(
        [Goal(), Goal(1.0), Goal(tolerance=2.0), Goal(find=Hits(high=210)), Goal(1, 3, Hits(count=2))]
    ),
    strategy=st.sampled_from(["default", "random"]),
    blanks=st.sampled_from([0, 0.4, 1]),
    bare=st.booleans(),
    budget=st.sampled_from([None, 0, 1, 3]),
)
def test_any_ledger_gets_sound_advice(make_pool, states, goal, strategy, blanks, bare, budget):
    states = np.array(states)
    pool, truth = make_pool(len(states))
    cheap = pool.cheap.mask(np.random.default_rng(0).random(pool.cheap.shape) < blanks)
    pool = Pool(pool.features.iloc[:, :0] if bare else pool.features, cheap, states != "unreachable")
    requests = [
        Request(row, "audit", state, truth[row] if state == "done" else None, truth[row] + 1, 1.0)
        for row, state in enumerate(states)
        if state in ("done", "open", "failed")
    ]
    advice = Adviser(strategy, pool, goal, 0).advise(requests, 2, budget)

    rows, free = rows_of(advice), np.flatnonzero(states == "free")
    assert len(set(rows)) == len(rows) and set(rows) <= set(free)
    assert min(advice.batch + 2, len(free), np.inf if budget is None else budget) <= len(rows)
    assert budget is None or len(rows) <= budget
    assert advice.claim.covers == np.isin(states, ["free", "done", "open"]).sum()
    assert (advice.forecast is not None) == ((states == "done").sum() >= 2)
    if advice.forecast:
        assert (advice.forecast.lower < advice.forecast.mean).all()
        assert np.isfinite(advice.forecast.upper).all() and np.isfinite(advice.forecast.distance).all()
    if advice.met and goal.target:
        assert advice.claim.upper_bound <= goal.target
    assert not (advice.met and goal == Goal())


def test_the_same_ledger_and_seed_give_the_same_advice(make_pool, imported):
    pool, truth = make_pool()
    first, again, other = (
        Adviser("default", pool, Goal(1.0), seed).advise(imported(truth, range(30)), slots=20) for seed in (1, 1, 2)
    )
    assert first.picks == again.picks != other.picks
    assert np.array_equal(first.forecast.mean, again.forecast.mean)


def test_identical_candidates_with_identical_labels_are_predicted_exactly(make_pool, imported):
    pool, truth = make_pool(1)
    twins = Pool(pool.features.iloc[[0] * 40], pool.cheap.iloc[[0] * 40], np.ones(40, dtype=bool))
    advice = Adviser("default", twins, Goal(1.0), 0).advise(imported(np.repeat(truth, 40), range(20)))
    assert advice.forecast.mean == pytest.approx(truth[0])


def test_chosen_labels_teach_more_than_random_ones(make_pool, simulation):
    def error(strategy, seed):
        pool, truth = make_pool(300, seed)
        return simulation.simulate(Adviser(strategy, pool, Goal(), seed), simulation.World(truth), budget=40).error

    assert sum(error("default", seed) for seed in range(3)) < 0.95 * sum(error("random", seed) for seed in range(3))


def test_a_campaign_stops_early_with_a_true_claim_and_honest_intervals(make_pool, simulation):
    pool, truth = make_pool(600)
    outcome = simulation.simulate(Adviser("default", pool, Goal(0.8), 0), simulation.World(truth), slots=3)
    assert outcome.advice.met and len(outcome.requests) < 150
    assert outcome.error <= 0.8
    forecast, requested = outcome.advice.forecast, [request.row for request in outcome.requests]
    assert 0.83 < np.delete((forecast.lower < truth) & (truth < forecast.upper), requested).mean() < 0.97


def test_labels_that_cannot_be_learned_are_nearly_all_computed(make_pool, simulation):
    pool, truth = make_pool(60)
    world = simulation.World(np.random.default_rng(0).permutation(truth))
    outcome = simulation.simulate(Adviser("default", pool, Goal(2.0), 0), world)
    assert outcome.advice.met and outcome.error <= 2.0 and len(outcome.requests) > 50


def test_imported_values_certify_nothing(make_pool, imported):
    pool, truth = make_pool()
    advice = Adviser("default", pool, Goal(50.0), 0).advise(imported(truth, range(100)))
    assert not advice.met and advice.claim.upper_bound is None
    assert "audit" in {pick.why for pick in advice.picks}


def test_a_tolerance_narrows_every_interval(make_pool, simulation):
    pool, truth = make_pool(120)
    outcome = simulation.simulate(Adviser("default", pool, Goal(tolerance=2.0), 0), simulation.World(truth))
    forecast, requested = outcome.advice.forecast, [request.row for request in outcome.requests]
    assert outcome.advice.met and 10 <= len(requested) < 100
    assert np.delete(forecast.upper - forecast.mean, requested).max() <= 2.0


def test_a_batch_is_diverse_and_allows_for_requests_in_flight(make_pool, imported):
    pool, truth = make_pool(40, noise=0.05)
    original = np.r_[np.arange(25), np.repeat(np.arange(25, 40), 6)]
    pool = Pool(pool.features.iloc[original], pool.cheap.iloc[original], np.ones(len(original), dtype=bool))
    ledger = imported(truth, range(25))
    first = rows_of(Adviser("default", pool, Goal(), 0).advise(ledger, slots=2))[:5]
    assert len(set(original[first])) == 5
    flying = [Request(row, "chosen", "open") for row in first[:3]]
    later = rows_of(Adviser("default", pool, Goal(), 0).advise(ledger + flying, slots=2))[:3]
    assert not set(original[later]) & set(original[first[:3]])


def test_the_papers_strategy_learns_and_takes_the_farthest(make_pool, imported):
    pool, truth = make_pool()
    advice = Adviser("paper", pool, Goal(), 0).advise(imported(truth, range(100)))
    shifted = pool.cheap.dft + np.median(truth - pool.cheap.dft)
    assert np.abs(advice.forecast.mean - truth)[100:].mean() < 0.7 * np.abs(shifted - truth)[100:].mean()
    assert advice.picks[0].row == 100 + advice.forecast.distance[100:].argmax()


def test_a_start_model_spares_the_first_labels(make_pool, imported):
    earlier, known = make_pool(100, seed=1)
    teacher = Adviser("default", earlier, Goal(), 0)
    teacher.advise(imported(known, range(100)))
    pool, truth = make_pool(50, seed=2)
    pool = replace(pool, cheap=pool.cheap.assign(other=pd.Series(truth + 5).where(pd.Series(range(50)) < 3)))
    advice = Adviser("default", pool, Goal(1.0), 0, teacher.model).advise([])
    assert np.abs(advice.forecast.mean - truth).mean() < 1.2
    assert len(advice.forecast.mean) == 50 and not advice.met
