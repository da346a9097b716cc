"""How errors outgrow their spreads in molecules larger than any label. This rule is ccladder's own.

The spread is multiplied by (size / largest label's size)^γ, in heavy atoms. Independent errors of the added atoms
would give γ = ½, and a systematic error in each γ = 1. The labels themselves say which: a model that knows only the
smaller ones is tested on the larger.
"""

import numpy as np
import pandas as pd

from ccladder.models.decisions.calibration import error_log_density
from ccladder.models.features.table import block_of
from ccladder.models.learners.kernel import Kernel
from ccladder.models.learners.process import Process
from ccladder.models.records import Floats

UNTESTED = 1.0  # γ before any test
_DOUBT = 0.5  # its prior deviation
_EXPONENTS = np.linspace(0.5, 3, 51)
_FEWEST = 5  # labels on each side of the test
_MOST = 1000


def heavy_atoms(features: pd.DataFrame) -> Floats:
    """At least 1, also where the composition is not known."""
    counts = block_of(features, "composition").drop(columns="composition/H", errors="ignore")
    return np.maximum(counts.to_numpy(float).sum(axis=1), 1)


def exponent(process: Process, sizes: Floats) -> float:
    """The most probable γ. `sizes` are those of the reference values, which are divided as evenly as can be."""
    cuts, counts = np.unique(sizes, return_counts=True)
    balance = np.minimum(counts.cumsum(), len(sizes) - counts.cumsum())
    if balance.max() < _FEWEST:
        return UNTESTED
    cut, labels = cuts[balance.argmax()], np.flatnonzero(process.rungs == 0)
    order = np.random.default_rng(0).permutation(len(sizes))
    smaller, larger = order[sizes[order] <= cut][:_MOST], order[sizes[order] > cut][:_MOST]
    known, tested = labels[smaller], labels[larger]
    # The kernel starts afresh, because the present one was tuned on the larger labels too.
    kernel = Kernel(process.inputs.names, [], {})
    trial = Process(kernel, process.inputs.take(known), process.rows[known], 0 * known, process.values[known]).tuned()
    found = trial.predict(process.inputs.take(tested))
    spreads = found.spread * (sizes[larger] / cut) ** _EXPONENTS[:, None]
    errors = found.mean - process.values[tested]
    likelihood = (error_log_density(errors / spreads) - np.log(spreads)).sum(axis=1)
    return float(_EXPONENTS[np.argmax(likelihood - ((_EXPONENTS - UNTESTED) / _DOUBT) ** 2 / 2)])
