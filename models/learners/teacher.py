"""Each strategy's learner, and how often its settings are tuned."""

import numpy as np

from ccladder.models.learners import search
from ccladder.models.learners.blend import Blend
from ccladder.models.learners.encoding import Inputs
from ccladder.models.learners.graph_network import GraphNetwork
from ccladder.models.learners.kernel import Kernel
from ccladder.models.learners.network import Network, Settings
from ccladder.models.learners.process import Process
from ccladder.models.records import Floats, Indices, Strategy

Learner = Process | Network | GraphNetwork

_RETUNE = 1.25  # the growth in labels after which the kernel is tuned again
_SEARCH_AGAIN = 2.0  # the same for the network's settings
_COLD = 20


class Teacher:
    """Fits one learner after another, each from the settings of the last."""

    def __init__(self, strategy: Strategy, *, tune: bool = False, start: Learner | None = None) -> None:
        if tune:
            search.require_optuna()
        self._strategy, self._tune = strategy, tune
        self._scores = start.kernel.scores if isinstance(start, Process) else {}
        self._settings = Settings()
        self._tuned_on = 0

    def fit(
        self,
        inputs: Inputs,
        table: Floats,
        middle: list[str],
        series: Indices | None,
        rng: np.random.Generator,
        *,
        last: bool = True,
    ) -> Learner:
        """`table` has a row per candidate: its reference value, then those of the `middle` rungs, or NaN."""
        rows, rungs = np.nonzero(np.isfinite(table))
        inputs, values = inputs.take(rows), table[rows, rungs]
        together = rows if series is None else series[rows]
        if self._strategy in ("delta-ml", "delta-ml+"):
            return GraphNetwork.fit(inputs, values, together, rng)
        if self._strategy == "paper":
            if self._tune and len(rows) >= max(search.FEWEST_LABELS, _SEARCH_AGAIN * self._tuned_on):
                self._settings, self._tuned_on = search.search(inputs, values, together, rng, self._settings), len(rows)
            return Network.fit(inputs, values, together, rng, self._settings)
        kernel = Kernel(inputs.names, middle, self._scores)
        process = Process(kernel, inputs, rows, rungs, values, None if series is None else together)
        if len(rows) >= _RETUNE * self._tuned_on or (last and len(rows) != self._tuned_on):
            # Without earlier scores to start from, one round is not enough for many labels.
            process = process.tuned() if self._scores or len(rows) < _COLD else process.roughly_tuned().tuned()
            self._scores, self._tuned_on = process.kernel.scores, len(rows)
        return Blend.of(process, rng) if self._strategy == "ensemble" else process
