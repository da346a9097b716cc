"""The loop for a reference that the user computes."""

from collections import deque
from collections.abc import Callable

from ccladder.orchestrator.control.controller import Controller
from ccladder.orchestrator.control.learning import Learning
from ccladder.orchestrator.control.ledger import Ledger
from ccladder.orchestrator.filling.fillers import Filler
from ccladder.orchestrator.settings.spec import Spec


class HandController(Controller):
    """Takes one turn of the loop, since no value can arrive while it runs."""

    def __init__(
        self, spec: Spec, ledger: Ledger, filler: Filler, learning: Learning, pulse: Callable[[], None], wanted: int
    ) -> None:
        """`wanted`: how many more rows to hand out."""
        super().__init__(spec, ledger, filler, learning, pulse)
        self._backlog = deque(job for job in self._backlog if job[1] != spec.reference)
        self._wanted, learning.by_hand = wanted, True

    def _is_idle(self) -> bool:
        return sum(level != self._spec.reference for _, level in self._ledger.open) == len(self._backlog)

    def _learn(self) -> str:
        # The adviser keeps two picks ready for each slot.
        advice = self._learning.question(self._prices, self._wanted // 2 + 1, self._left())()
        self._learning.advice = advice
        if advice.met:
            return "target-met"
        self._picks = deque(advice.picks[: self._wanted])
        self._request_picks()
        return "waiting" if advice.picks or self._ledger.open else self._unmet()


def outstanding(ledger: Ledger) -> str:
    """What a waiting campaign is waiting for."""
    if not ledger.open:
        return ""
    return (
        f"There is no value yet for {len(ledger.open):,} of the suggested candidates. "
        "Those that later ones have overtaken widen the error bound, and too many, missing or failed, suspend it. "
        "suggest --again lists them; to give one up, add it with the value failed."
    )
