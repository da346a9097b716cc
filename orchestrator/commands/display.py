"""Status, tables and plans as text for a terminal. The user's words are never read as markup."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ccladder.chem.units import kcal_per
from ccladder.orchestrator.snapshots.failures import mend
from ccladder.orchestrator.wording import (
    claim,
    core_time,
    counted,
    headline,
    level,
    next_step,
    number,
    quoted,
    rung_share,
    span,
    time_unit,
    workers,
)

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_LOG_EVERY = 15.0  # seconds between lines of progress, where there is no terminal to redraw
_OLD = 60.0  # seconds, after which a snapshot's age is shown
_BAR = 20  # characters
_ROOM = "Where memory is the cause: more --memory, fewer --workers or a smaller --reference."


def _energy(value: float | None, units: str) -> str:
    return "not known yet" if value is None else f"{value:.3g} {units}"


def _target(value: float, units: str) -> str:
    return _energy(value, units) + f" ({value * kcal_per(units):.3g} kcal/mol)" * (units != "kcal/mol")


def _counts(status: dict[str, Any]) -> str:
    return ", ".join(f"{n:,} {source}" for source, n in status["candidates"].items() if n and source != "total")


def labelled(heading: str, fields: dict[str, Any]) -> str:
    lines = (f"  {name:<14}{text}".replace("\n", "\n" + 16 * " ") for name, text in fields.items() if text)
    return "\n".join([heading, *lines])


def _rungs(status: dict[str, Any]) -> str:
    rungs, lines = status.get("rungs", []), []
    unended = "not needed" if status["state"] == "target-met" else "open"
    for rung in rungs:
        others = "".join(
            f", {rung[key]:,} {word}" for key, word in (("running", unended), ("failed", "failed")) if rung[key]
        )
        filled = math.ceil(_BAR * rung_share(status, rung["done"]))
        bar, width = "#" * filled + "." * (_BAR - filled), max(len(other["level"]) for other in rungs)
        lines.append(f"{rung['level']:<{width}}  {bar}  {rung['done']:,} done{others}")
    return "\n".join(lines)


def _failures(status: dict[str, Any], folder: str) -> str:
    lines = []
    for group in status.get("failures", ()):
        found, first = mend(group, folder, status["state"] == "running"), group["examples"][0]
        lines += [f"{found.title}, such as {inert(first['id'])}: {inert(first['reason'])}", f"  {found.advice}"]
        lines += [f"    {command}" for command in found.commands]
    return "\n".join(lines)


def inert(text: str) -> str:
    """The user's text on one line, with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def summary(status: dict[str, Any], folder: Path | None = None) -> str:
    error, units, counts, hits = status["error"], status["units"], status["calculations"], status.get("hits")
    here, total = quoted(folder) if folder else "DIR", status["candidates"]["total"]
    age = time.time() - status.get("updated", time.time())
    mean: str = _energy(error["estimate"], units)
    if error["upper_bound"] is not None:
        mean += f", at most {_energy(error['upper_bound'], units)}, over {error['covers']:,} candidates"
    if error["predicted_rows"]:
        mean += f"; {_energy(error['predicted_rows'], units)} for the predicted ones"
    found = f"{hits['count']:,} ({hits['find']})" if hits else ""
    if hits and hits["expected_missed"] is not None:
        found += f"; expect {hits['expected_missed']:.1f} missed and {hits['expected_false']:.1f} false"
    fields = {
        "Property": status["property"],
        "Reference": f"{level(status)}. Errors are measured against it.",
        "Conditions": status.get("conditions") and f"{status['conditions']}.",
        "Cheap levels": "rungs" not in status and ", ".join(status["ladder"]),
        "Candidates": total and f"{total:,}: {_counts(status)}",
        "Rungs": _rungs(status),
        "Target": status["target"] and f"a mean absolute error of {_target(status['target'], units)}",
        "Tolerance": status["tolerance"] and f"every interval within ±{_energy(status['tolerance'], units)}",
        "Budget": status["budget"],
        "Mean error": mean,
        "Claim": 0 < error["covers"] < total and claim(error["covers"], total),
        "Actual error": "actual" in error and _energy(error["actual"], units),
        "Hits": found,
        "Calculations": ", ".join(f"{counts[key]:,} {key}" for key in ("done", "running", "failed") if counts[key]),
        "Workers": workers(status),
        "Core time": core_time(status),
        "Time left": status["seconds_left"] is not None and f"about {span(status['seconds_left'])}",
        "As of": status["state"] == "running" and age > _OLD and f"{span(age)} ago",
        "Failures": _failures(status, here),
        "To go on": folder and next_step(status, here),
    }
    return labelled(f"{headline(status)} {inert(status['message'])}".strip(), fields)


def progress_line(status: dict[str, Any]) -> str:
    parts = [_counts(status) or status["message"].rstrip("."), f"{status['calculations']['done']:,} calculations done"]
    if status["error"]["upper_bound"] is not None:
        parts.append(f"error at most {_energy(status['error']['upper_bound'], status['units'])}")
    if (failed := sum(group["count"] for group in status.get("failures", ()))) > status["candidates"]["failed"]:
        parts.append(f"{failed:,} failures")
    if status["seconds_left"] is not None:
        parts.append(f"about {span(status['seconds_left'])} left")
    return "; ".join(parts)


@contextmanager
def live(full: Callable[..., str], brief: Callable[..., str], at_once: bool = False) -> Iterator[Callable[..., None]]:
    """A function to call with each piece of news. It is shown on standard error."""
    if err.is_terminal:
        with Live(console=err, transient=True, auto_refresh=False) as view:
            yield lambda *news: view.update(Text(full(*news), no_wrap=False, overflow="fold"), refresh=True)
        return
    due = time.monotonic() + (0 if at_once else _LOG_EVERY / 3)

    def log(*news: Any) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_EVERY
            err.print(brief(*news))

    yield log


def _cell(content: object, units: str | None) -> Text:
    if isinstance(content, float):
        return Text(f"{content:.{6 if units == 'Eh' else 3}f}")
    return Text("" if content is None else inert(str(content)))


def _rest(count: int) -> list[str]:
    return [f"… and {count:,} more; --json gives them all"] * (count > 0)


def table(rows: list[dict[str, Any]], columns: list[str], most: int | None = None) -> None:
    """Columns that are empty throughout are left out."""
    shown = rows[:most]
    columns = [name for name in columns if any(row[name] not in (None, "") for row in shown)]
    grid = Table(box=None, pad_edge=False)
    for name in columns:
        grid.add_column(Text(inert(name)), overflow="fold")
    for row in shown:
        grid.add_row(*(_cell(row[name], row.get("units")) for name in columns))
    Console(width=None if out.is_terminal else 10_000, highlight=False).print(grid)
    listed(_rest(len(rows) - len(shown)))


def listed(lines: list[str], most: int = 10) -> None:
    for line in [*lines[:most], *_rest(len(lines) - most)]:
        out.print(inert(line))


def plan(document: dict[str, Any]) -> str:
    hours, total, workers = document["core_hours"], document["candidates"], document["workers"]
    peak, limit = (document[key] / 2**30 for key in ("peak_memory", "worker_memory"))
    each, everything, likely = hours["each_level_on_all"], hours["reference_on_all"], hours["likely"]
    levels = (f"{n}: {_cost(each[n])} more, if all climb it" if n in each else n for n in document["ladder"])
    fields = {
        "Reference": level(document),
        "Cheap levels": "\n".join(levels),
        "Likely cost": f"{_cost(likely)}, with about {counted(document['likely_references'], 'reference')}"
        + ", not counting your own program" * (everything is None),
        "No learning": everything
        and f"{_cost(everything)} for the reference on all that fit"
        + ", so ccladder compute or a looser --target is cheaper" * (likely > everything and not document["too_large"]),
        "Claim": claim(document["covers"], total),
        "Wall time": f"about {span(3600 * likely / workers)} on {counted(workers, 'worker')}",
        "Peak memory": f"{peak:.1f} GB of a worker's {limit:.1f} GB",
    }
    lines = [labelled(f"{document['property']} of {counted(total, 'candidate')}", fields)]
    for key, heading, cure in (
        ("too_large", "beyond the reference, and so only extrapolated", [_ROOM]),
        ("rejected", "cannot be used", []),
    ):
        if rows := document[key]:
            named = [inert(f"{row['id']}: {row['reason']}") for row in rows[:10]] + _rest(len(rows) - 10)
            lines += [f"{len(rows):,} {heading}:", *(f"  {line}" for line in named + cure)]
    return "\n".join(lines)


def _cost(hours: float) -> str:
    size, unit = time_unit(3600 * hours)
    return f"{number(3600 * hours / size)} core-{unit}"
