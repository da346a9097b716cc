import numpy as np
import pytest

from ccladder.models.decisions import goals
from ccladder.models.decisions.progress import Progress
from ccladder.models.records import AUDIT, Forecast, Goal, Hits, Request

MEANS, ONES = np.arange(100.0) * 10, np.ones(100)
FORECAST = Forecast(MEANS, MEANS - 2, MEANS + 2, ONES, ONES, ONES < 0, np.zeros((100, 4), dtype=int))


@pytest.mark.parametrize("goal", [Goal(target=10), Goal(tolerance=5), Goal(find=Hits(high=155))])
@pytest.mark.parametrize("missing", [{"state": "open", "overdue": True}, {"state": "failed", "given_up": True}])
@pytest.mark.parametrize(("count", "met"), [(2, True), (8, False)])
def test_no_goal_is_met_while_many_values_by_hand_are_missing(goal, missing, count, met):
    requests = [Request(row, AUDIT, predicted=MEANS[row], spread=1, **missing) for row in range(count)]
    requests += [Request(row, AUDIT, "done", MEANS[row] + 1, MEANS[row], 1) for row in range(count, 40)]
    assert goals.assess(goal, FORECAST, Progress.of(ONES > 0, requests, None), requests).met == met
