"""An adviser on a simulated clock, where calculations may be slow or fail in ways that it is not told of.

A replay cannot do that: it knows every cost and every blank from the start.
"""

import heapq
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ccladder.models.adviser import Adviser
from ccladder.models.records import REFERENCE, Advice, Floats, Ladder, Mask, Pick, Request


@dataclass(frozen=True)
class World:
    """What the calculations would give."""

    truth: Floats
    #: How long each reference takes, if not 1.
    durations: Floats | None = None
    fails: Mask | None = None
    #: With the middle rungs' true values. Its costs are then the durations.
    ladder: Ladder | None = None


@dataclass(frozen=True)
class Outcome:
    advice: Advice
    requests: list[Request]
    #: The ladder as it was last shown to the adviser.
    ladder: Ladder | None
    seconds: float
    #: The true value of what the claim estimates.
    error: float


def simulate(adviser: Adviser, world: World, budget: int | None = None, slots: int = 1) -> Outcome:
    """Until the goal is met, the budget is spent or no row is left. Every row must be reachable."""
    ledger: dict[int, Request] = {}
    running: list[tuple[float, int, str]] = []
    clock = spent = 0.0
    full = world.ladder
    ladder = full and Ladder(full.values * np.nan, full.taken.copy(), full.seconds)
    seconds = full.seconds if full else pd.DataFrame({REFERENCE: np.ones(len(world.truth))})
    if world.durations is not None:
        seconds = seconds.assign(**{REFERENCE: world.durations})

    def start(pick: Pick, advice: Advice) -> float:
        if pick.row in ledger or (ladder and pick.rung and ladder.taken.at[pick.row, pick.rung]):
            return 0.0
        if ladder and pick.rung:
            ladder.taken.at[pick.row, pick.rung] = True
        else:
            forecast = advice.forecast
            expected = (forecast.mean[pick.row], forecast.spread[pick.row]) if forecast else ()
            ledger[pick.row] = Request(pick.row, pick.why, "open", None, *expected)
        cost = seconds.at[pick.row, pick.rung or REFERENCE]
        heapq.heappush(running, (clock + cost, pick.row, pick.rung or REFERENCE))
        return cost

    while True:
        left = None if budget is None else budget - len(ledger)
        advice = adviser.advise(list(ledger.values()), slots, left, ladder)
        picks = list(advice.picks)
        if advice.met or not (picks or running):
            break
        for _ in range(advice.batch):
            while picks and len(running) < slots:
                spent += start(picks.pop(0), advice)
            if not running:
                break
            clock, row, level = heapq.heappop(running)
            if full and ladder and level != REFERENCE:
                ladder.values.at[row, level] = full.values.at[row, level]
            elif world.fails is not None and world.fails[row]:
                ledger[row] = replace(ledger[row], state="failed")
            else:
                ledger[row] = replace(ledger[row], state="done", value=world.truth[row])

    ended = [row for row, request in ledger.items() if request.state != "open"]
    errors = np.delete(np.abs(world.truth - (advice.forecast.mean if advice.forecast else np.nan)), ended)
    return Outcome(advice, list(ledger.values()), ladder, spent, errors.sum() / max(advice.claim.covers, 1))
