"""Numbers and states in words, the same in the terminal and on a page. Nothing here needs a library."""

import math
import os
import shlex
import time
from pathlib import Path
from typing import Any

from ccladder.chem.levels import EXTERNAL

#: Enough to show a hundredth of a kcal/mol.
_DECIMALS = {"Eh": 6, "eV": 3, "V": 3, "mV": 1, "meV": 1, "cm-1": 0}
_HEADLINES = {
    "target-met": "The target is met.",
    "budget-spent": "The budget is spent, and the target is not met.",
    "interrupted": "The campaign was interrupted.",
    "paused": "The campaign is paused.",
    "failed": "The campaign failed.",
    "running": "The campaign is running.",
    "waiting": "The campaign is waiting for your reference values.",
}
#: By strategy: the learner, and how candidates come to be sent to the reference.
STRATEGIES = {
    "default": ("a Gaussian process", "chosen for the largest expected gain per core-second"),
    "random": ("a Gaussian process", "drawn at random"),
    "paper": ("a neural network", "chosen for their distance from the labels in the latent space"),
    "delta-ml": ("a graph neural network", "chosen for their distance from the labels in the latent space"),
}
STRATEGIES["delta-ml+"] = STRATEGIES["delta-ml"]
STRATEGIES["ensemble"] = (
    "a Gaussian process (averaged with graph networks from 1,500 labels on)",
    STRATEGIES["default"][1],
)


def span(seconds: float) -> str:
    for size, name in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:,.1f} {name}"
    return f"{seconds:.{2 if 0 < seconds < 0.095 else 1 if 0 < seconds < 10 else 0}f} s"


def time_unit(seconds: float) -> tuple[float, str]:
    return (3600, "hours") if seconds > 5400 else (60, "minutes") if seconds > 180 else (1, "seconds")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(value: float | None) -> str:
    """To three figures, or to the unit."""
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def energy(value: float | None, units: str) -> str:
    """Without its units, and with the same decimals as any other in them."""
    return "–" if value is None or not math.isfinite(value) else f"{value:.{_DECIMALS.get(units, 2)}f}"


def quoted(path: Path, absolute: bool = False) -> str:
    """A folder as it would be typed here, or anywhere."""
    typed = str(path) if absolute else min(os.path.relpath(path), str(path), key=len)
    return shlex.quote(f"./{typed}" if typed.startswith("-") else typed)


def headline(status: dict[str, Any]) -> str:
    aimless = status["state"] == "budget-spent" and not (status["target"] or status["tolerance"] or status.get("hits"))
    return "The campaign has ended. It had no target." if aimless else _HEADLINES[status["state"]]


def level(document: dict[str, Any]) -> str:
    reference, geometry = document["reference"], document["geometry"]
    return f"{reference}, geometries: {geometry}" if geometry and "//" not in reference else reference


def by_hand(status: dict[str, Any]) -> bool:
    """Whether the reference values come from the user, so that the core time says nothing of their cost."""
    return status["reference"].startswith(EXTERNAL) and not status["candidates"]["computed"]


def rung_share(status: dict[str, Any], count: int) -> float:
    """Duplicates and unusable rows climb no rung."""
    return min(count / (status.get("usable") or status["candidates"]["total"]), 1)


def claim(covers: int, total: int) -> str:
    others = "; the others are extrapolated, duplicates or unusable" * (covers < total)
    return f"covers {covers:,} of the {total:,} candidates{others}"


def workers(status: dict[str, Any]) -> str:
    """Batch jobs that wait in a queue count as busy, so the time of the last result is what shows a stall."""
    if status["state"] != "running" or not (pool := status.get("workers")):
        return ""
    ago = pool["last_result"] and f"; the last result came {span(max(time.time() - pool['last_result'], 0))} ago"
    return f"{pool['busy']:,} of {pool['slots']:,} busy{ago or ''}"


def saving(status: dict[str, Any]) -> str:
    if (saved := status.get("core_seconds_saved")) is None:
        return ""
    return f"about {span(saved)} saved" if saved >= 0 else f"about {span(-saved)} more than the reference alone"


def core_time(status: dict[str, Any]) -> str:
    return f"{span(status['core_seconds'])} spent; {saving(status)}".rstrip("; ") if status["core_seconds"] else ""


def next_step(status: dict[str, Any], folder: str) -> str:
    """The commands that take a campaign on from where it has stopped."""
    if status["state"] == "budget-spent" and headline(status) == _HEADLINES["budget-spent"] and status["budget"]:
        return f"ccladder resume {folder} --budget none"
    if status["state"] == "waiting":
        steps = (f"suggest {folder} -n 20 -o batch.csv", f"add {folder} values.csv", f"resume {folder}")
        return "\n".join(f"ccladder {step}" for step in steps)
    return f"ccladder resume {folder}" if status["state"] in ("interrupted", "paused") else ""


def numbers(named: dict[str, Any], figures: int) -> str:
    return ", ".join(f"{name} {f'{x:.{figures}g}' if isinstance(x, float) else x}" for name, x in named.items())
