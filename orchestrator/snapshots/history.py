"""How the error has come down: a point for each model, kept from one controller to the next."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ccladder.chem.units import kcal_per
from ccladder.models.records import Advice, Floats
from ccladder.orchestrator.control.learning import Learning
from ccladder.orchestrator.settings.spec import Spec
from ccladder.orchestrator.snapshots.results import shown


class History:
    def __init__(self, overview: Path) -> None:
        self.points: list[dict[str, Any]] = []
        with suppress(OSError, ValueError, KeyError):
            self.points = json.loads(overview.read_bytes())["history"]
        self._advice: Advice | None = None
        self._position = 0

    def note(self, spec: Spec, learning: Learning, core_seconds: float, truth: Floats | None) -> None:
        """For each turn of the loop. New advice lies behind the requests since the last turn. A replay has `truth`."""
        advice, ledger, scale = learning.advice, learning.ledger, kcal_per(spec.shown_units())
        if advice and advice is not self._advice and (forecast := advice.forecast):
            known = ledger.values(spec.reference)
            point = {
                "position": self._position,
                "half_width": shown((forecast.upper[0] - forecast.mean[0]) / forecast.spread[0], 1) or 0.0,
                "core_seconds": core_seconds,
                "references": int(np.isfinite(known).sum()),
                "estimate": shown(advice.claim.estimate, scale),
                "upper_bound": shown(advice.claim.upper_bound, scale),
            }
            if truth is not None:
                rows = learning.rows
                errors = np.abs(np.where(np.isnan(known[rows]), forecast.mean, known[rows]) - truth[rows])
                point["actual"] = shown(float(np.nanmean(errors)), scale) if np.isfinite(errors).any() else None
            self.points.append(point)
        self._advice, self._position = advice, ledger.count
