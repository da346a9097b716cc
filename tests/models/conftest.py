import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ccladder.models.records import Pool, Request


def _make_pool(size=150, seed=0, noise=0.3):
    """A made-up pool and its reference values. The correction is smooth in one block; another block is a decoy."""
    rng = np.random.default_rng(seed)
    useful, decoy = rng.normal(size=(2, size, 3))
    features = pd.DataFrame(
        np.hstack([useful, decoy, np.ones((size, 3))]),
        columns=[f"{block}/{index}" for block in ("cdracs", "radial") for index in range(3)]
        + ["cdracs/known", "radial/known", "composition/C"],
    )
    cheap = 200 + 20 * rng.normal(size=size)
    correction = 10 + 4 * np.sin(useful[:, 0]) + 2 * useful[:, 1] * np.tanh(useful[:, 2]) + 0.1 * (cheap - 200)
    truth = cheap + correction + noise * rng.standard_t(5, size)
    return Pool(features, pd.DataFrame({"dft": cheap}), np.ones(size, dtype=bool)), truth


@pytest.fixture(scope="session")
def make_pool():
    return _make_pool


@pytest.fixture(scope="session")
def imported():
    """A ledger in which these rows have their reference values."""
    return lambda truth, rows: [Request(int(row), "imported", "done", float(truth[row])) for row in rows]


@pytest.fixture(scope="session")
def simulation():
    """The benchmarks' `World` and `simulate`."""
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "reliability_simulation.py"))
