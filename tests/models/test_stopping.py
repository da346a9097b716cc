import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccladder.models.decisions.calibration import Calibration
from ccladder.models.decisions.stopping import Audit, claim, outlook
from ccladder.models.records import Request


def ledger(errors, why="audit"):
    """Each error is a number, "open" or "failed". Every spread is 1."""
    return [
        Request(row, why, error, None, 0.0, 1.0)
        if isinstance(error, str)
        else Request(row, why, "done", error, 0.0, 1.0)
        for row, error in enumerate(errors)
    ]


def bound(requests, rest=500):
    return claim(Audit.of(requests), np.ones(rest), rest).upper_bound


@pytest.mark.parametrize("size", [5, 20, 100])
@pytest.mark.parametrize("failing", [False, True])
def test_the_bound_holds_for_heavy_tails_even_if_the_worst_fail(size, failing):
    rng, held, margins = np.random.default_rng(size), [], []
    for _ in range(200):
        errors = np.abs(rng.standard_t(3, 2 * size + 300))
        lost = failing & (errors > 1.64) & (rng.random(len(errors)) < 0.5)  # half of the worst fifth
        seen = ["failed" if gone else error for error, gone in zip(errors[: 2 * size], lost, strict=False)]
        found = bound(ledger(seen[:size]) + ledger(seen[size:], "chosen"), 300) or np.inf
        held.append(found >= errors[2 * size :].mean())
        margins.append(found / errors[2 * size :].mean())
    assert np.mean(held) >= 0.95
    assert np.median(margins) < {5: 8, 20: 2.6, 100: 1.7}[size]


def test_quick_members_do_not_speak_for_a_slow_one():
    assert bound(ledger([1, 1, "open", *[0.1] * 50])) is None
    assert (
        bound(ledger([1] * 10 + ["open"] + [0.1] * 50)) > bound(ledger([1] * 10 + ["open"])) == bound(ledger([1] * 10))
    )


def test_an_audit_in_which_all_failed_gives_no_bound():
    assert bound(ledger(["failed"] * 20)) is None


@given(st.lists(st.floats(0, 50), min_size=3, max_size=40), st.lists(st.floats(0, 1e6), max_size=40))
def test_the_bound_exceeds_the_audits_mean_whatever_the_chosen_labels_say(audited, chosen):
    requests = ledger(audited) + ledger(chosen, "chosen")
    found = claim(Audit.of(requests), np.ones(100), 100)
    assert np.isfinite(found.upper_bound)
    assert found.upper_bound >= max(np.mean(audited), found.estimate)


def test_reference_values_count_as_no_error():
    audit = Audit.of(ledger([2.0] * 30))
    found = claim(audit, np.full(25, 3.0), 100, guess=2.0)
    assert (found.estimate, found.rest) == pytest.approx((1.5, 6))
    assert claim(Audit(0), np.zeros(0), 100).upper_bound == 0


def test_a_few_predicted_rows_need_a_wider_margin_than_many():
    requests = ledger([1.0] * 50)
    assert bound(requests, 2) > 1.5 * bound(requests, 2000)


def test_chosen_labels_narrow_the_margin_only_if_they_show_a_light_tail():
    rng = np.random.default_rng(0)
    audit, usual = ledger(np.abs(rng.normal(size=40))), np.abs(rng.normal(size=400))
    wild = np.where(np.arange(400) % 20, usual, 12)
    alone, light, easy, heavy = (bound(audit + ledger(own, "chosen")) for own in ([], usual, usual / 20, wild))
    assert light < 0.9 * alone
    assert easy > 1.05 * light and heavy > alone


def test_the_audit_waits_until_the_target_is_in_reach():
    audit, ones = Audit(5, 1.0, others=95), np.ones(3000)
    far, near = (outlook(audit, ones, ones, excess, 100) for excess in (2.0, 0.5))
    assert far.audit_share < 0.15 and near.audit_share > 0.7
    assert far.labels > 10 * near.labels > 0


@pytest.mark.parametrize("scale", [0.3, 1, 4])
def test_intervals_follow_the_errors_seen(scale):
    errors = scale * np.random.default_rng(0).laplace(size=1000)
    found = Calibration.of(ledger(errors))
    assert (np.abs(errors) < found.half_width).mean() == pytest.approx(0.9, abs=0.03)
    assert found.mean == pytest.approx(scale, rel=0.15)


def test_spreads_that_shrink_lower_the_bound_only_once_they_have_settled():
    def gain(others):
        audit = Audit.of(ledger([1.0] * 10) + ledger([1.0] * others, "chosen"))
        return claim(audit, np.ones(500), 500).upper_bound / claim(audit, np.full(500, 0.25), 500).upper_bound

    assert [gain(5), gain(40)] == pytest.approx([1, 4])
