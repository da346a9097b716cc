"""A campaign's charts, from its overview. Each is None until there is something to show."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup, escape

from ccladder.orchestrator.pages.charts import (
    PALETTE,
    Axis,
    Band,
    Colour,
    Layer,
    Line,
    Points,
    Rule,
    chart,
    legend,
    svg,
    text,
)
from ccladder.orchestrator.wording import by_hand, energy, span, time_unit

Document = dict[str, Any]
#: The address of a row's page. None where rows have no pages.
Link = Callable[[int], str] | None
_SOURCES = {"pending": "grey", "predicted": "teal", "extrapolated": "amber", "imported": "violet", "computed": "blue"}
_BREAK = 1800.0  # seconds with nothing under way, before which the timeline shows nothing
_HOSTS = 12  # that the timeline names


def error_curve(overview: Document, status: Document) -> Markup | None:
    """Where the reference's cost is not known, its count stands in."""
    history = [point for point in overview.get("history", ()) if point["estimate"] is not None]
    if not history:
        return None
    size, unit = time_unit(history[-1]["core_seconds"])
    priced = history[-1]["core_seconds"] > 0 and not by_hand(status)
    x = np.array([point["core_seconds"] / size if priced else point["references"] for point in history])
    series: list[tuple[str, str, Colour]] = [
        ("actual", "actual error", "violet"),
        ("estimate", "estimate", "grey"),
        ("upper_bound", "upper bound", "blue"),
    ]
    layers: list[Layer] = [Rule(status["target"], "target")] if status["target"] else []
    for key, name, colour in series:
        y = np.array([point.get(key) for point in history], dtype=float)
        if len(known := np.flatnonzero(y > 0)):
            layers += [Line(x, y, name, colour), Points(x[known[-1:]], y[known[-1:]], colour=colour, radius=4)]
    label = f"core-{unit} spent" if priced else "reference values"
    return chart(label, f"mean absolute error, {status['units']}", *layers, log_y=True) if layers else None


def _points(found: Document, kept: Sequence[int], x: str, y: str, link: Link, **style: Any) -> Points:
    xs, ys, titles = ([found[key][n] for n in kept] for key in (x, y, "title"))
    return Points(xs, ys, titles=titles, links=[link(found["row"][n]) for n in kept] if link else (), **style)


def parity(overview: Document, units: str, link: Link) -> Markup | None:
    if not (scored := overview.get("scored")) or not scored["count"]:
        return None
    pairs = zip(scored["id"], scored["predicted"], scored["value"], strict=True)
    titles = [f"{name}: predicted {energy(p, units)}, computed {energy(v, units)}" for name, p, v in pairs]
    scored = scored | {"title": titles}
    layers = [
        _points(scored, kept, "value", "predicted", link, name=name, colour=colour)
        for name, colour, audit in (("chosen", "blue", False), ("drawn at random, for the audit", "amber", True))
        if (kept := [n for n, why in enumerate(scored["why"]) if (why == "audit") == audit])
    ]
    return chart(f"computed, {units}", f"predicted beforehand, {units}", *layers, diagonal=True)


def coverage(overview: Document) -> Markup | None:
    if not (found := overview.get("coverage")) or not found["count"]:
        return None
    count, share = np.array(found["count"]), 100 * np.array(found["share"])
    chance = 1.96 * 100 * np.sqrt(0.9 * 0.1 / count)
    return chart(
        "forecasts scored",
        "inside their interval, %",
        Band(count, 90 - chance, np.minimum(90 + chance, 100), "as chance allows", "green"),
        Rule(90, "promised"),
        Line(count, share, "so far"),
        Points(count[-1:], share[-1:], radius=4),
    )


def latent_map(overview: Document, sources: Callable[[list[int]], list[str]], link: Link) -> Markup | None:
    if not (atlas := overview.get("atlas")):
        return None
    atlas, found = atlas | {"title": atlas["id"]}, sources(atlas["row"])
    small = 2.0 if len(found) > 400 else 3.0
    layers = [
        _points(atlas, kept, "x", "y", link, name=name, colour=colour, radius=small + 0.8 * (name != "predicted"))
        for name, colour in _SOURCES.items()
        if (kept := [n for n, source in enumerate(found) if source == name])
    ]
    first, second = atlas["shares"]
    return chart(f"first axis, {first:.0%} of the variance", f"second axis, {second:.0%}", *layers, ticks=False)


def timeline(ended: Sequence[Document], under_way: Sequence[Document]) -> Markup | None:
    """A lane for each calculation that a host had under way at once."""
    attempts = [*ended, *(attempt | {"label": "under way", "cause": None} for attempt in under_way)]
    attempts = _since_last_break(sorted(attempts, key=lambda attempt: attempt["started"]))
    if not attempts:
        return None
    lanes = _lanes(attempts)
    start, end = attempts[0]["started"], max(attempt["ended"] for attempt in attempts)
    size, unit = time_unit(end - start)
    step = max(min(22.0, 420 / sum(map(len, lanes.values()))), 1.0)
    left, bottom = 130, 6 + step * sum(map(len, lanes.values()))
    x, top = Axis([0, (end - start) / size], left, 1160), 6.0
    seconds: dict[str, float] = defaultdict(float)
    for attempt in attempts:
        seconds[attempt["label"]] += attempt["ended"] - attempt["started"]
    named = sorted(seconds.keys() - {"under way"}, key=lambda label: -seconds[label])
    colours: dict[str, Colour] = dict(zip(named, PALETTE[:-1], strict=False))
    parts = []
    for at, label in x.ticks(12):
        parts += [f'<path class="grid" d="M{at} 2V{bottom}"/>', text(at, bottom + 16, label)]
    for n, (host, own) in enumerate(lanes.items()):
        if n % -(-len(lanes) // _HOSTS) == 0:
            parts.append(text(left - 8, top + step * len(own) / 2 + 3, host.partition(".")[0][:16], "end"))
        for lane in own:
            for attempt in lane:
                first, last = x([(attempt[key] - start) / size for key in ("started", "ended")]).tolist()
                colour = "red" if attempt["cause"] else colours.get(attempt["label"], "grey")
                width = max(last - first - 0.6, 0.6)
                place = f'x="{first}" y="{top:.1f}" width="{width:.1f}" height="{0.8 * step:.1f}"'
                about = f"{attempt['label']}, {span(attempt['ended'] - attempt['started'])} on {host}"
                about += f": {attempt['cause']}" if attempt["cause"] else ""
                parts.append(f'<rect class="bar {colour}" {place}><title>{escape(about)}</title></rect>')
            top += step
    parts.append(text(645, bottom + 34, f"{unit} from {time.strftime('%d %b %H:%M', time.localtime(start))}", "label"))
    kinds = Counter("red" if attempt["cause"] else colours.get(attempt["label"], "grey") for attempt in attempts)
    others: list[tuple[str, Colour]] = [("other, or under way" if under_way else "other", "grey"), ("failed", "red")]
    keys = [(name, colour, "bar") for name, colour in (*colours.items(), *others) if kinds[colour]]
    return legend(keys) + svg((1170, round(bottom) + 40), "the workers' timeline", parts)


def _since_last_break(attempts: list[Document]) -> list[Document]:
    first, reached = 0, 0.0
    for n, attempt in enumerate(attempts):
        first = n if attempt["started"] > reached + _BREAK else first
        reached = max(reached, attempt["ended"])
    return attempts[first:]


def _lanes(attempts: list[Document]) -> dict[str, list[list[Document]]]:
    hosts: dict[str, list[list[Document]]] = defaultdict(list)
    for attempt in attempts:
        lanes = hosts[attempt["host"]]
        if (lane := next((lane for lane in lanes if lane[-1]["ended"] <= attempt["started"]), None)) is None:
            lanes.append(lane := [])
        lane.append(attempt)
    return dict(sorted(hosts.items()))
