"""The hyper-parameter search of Duan et al. (2022): 200 trials of a tree-structured Parzen estimator.

Their ranges are not published with the paper's text, so these are ccladder's own.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from ccladder.chem.errors import InputError
from ccladder.models.learners.encoding import Inputs
from ccladder.models.learners.network import Settings, forward, standardised, training
from ccladder.models.learners.splits import held_out
from ccladder.models.records import Floats, Indices

TRIALS = 200
FEWEST_LABELS = 20


def require_optuna() -> Any:
    try:
        import optuna
    except ImportError:
        raise InputError("--tune needs an extra: pip install 'ccladder[tune]'") from None
    return optuna


def search(inputs: Inputs, values: Floats, series: Indices, rng: np.random.Generator, start: Settings) -> Settings:
    """The settings with the least absolute error on a held-out fifth of the labels. `start` is tried first."""
    optuna = require_optuna()
    x, y, _, _ = standardised(inputs, values)
    held, kept = held_out(series, rng)

    def validation_error(trial: Any) -> float:
        settings = Settings(
            layers=trial.suggest_int("layers", 1, 3),
            width=trial.suggest_categorical("width", [32, 64, 128, 256]),
            batch=trial.suggest_categorical("batch", [32, 64, 128]),
            rate=trial.suggest_float("rate", 3e-4, 3e-2, log=True),
            decay=trial.suggest_float("decay", 1e-3, 3, log=True),
            dropout=trial.suggest_float("dropout", 0, 0.4),
            normalised=trial.suggest_categorical("normalised", [False, True]) and len(kept) > 1,
        )
        errors = []
        for weights in training(x[kept], y[kept], rng, settings):
            errors.append(float((forward(weights, x[held])[0] - y[held]).abs().mean().nan_to_num(np.inf)))
            trial.report(errors[-1], len(errors))
            if trial.should_prune():
                raise optuna.TrialPruned
        trial.set_user_attr("settings", asdict(settings) | {"stages": int(np.argmin(errors)) + 1})  # early stopping
        return min(errors)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**32)))
        pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3)
        study = optuna.create_study(sampler=sampler, pruner=pruner)
        study.enqueue_trial({name: value for name, value in asdict(start).items() if name != "stages"})
        study.optimize(validation_error, n_trials=TRIALS)
    finally:
        optuna.logging.set_verbosity(verbosity)
    return Settings(**study.best_trial.user_attrs["settings"])
