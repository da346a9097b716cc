"""Charts as inline SVG, which take their colours from the page's style sheet and need no script."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from ccladder.orchestrator.wording import number

Colour = Literal["blue", "teal", "amber", "red", "violet", "green", "grey"]
PALETTE: tuple[Colour, ...] = ("blue", "teal", "amber", "violet", "green", "grey")
_RIGHT, _TOP, _BOTTOM = 16, 10, 42
_MARGIN, _LETTER = 28, 7  # pixels for an axis's label, and for each letter of its ticks


@dataclass(frozen=True)
class Line:
    x: ArrayLike
    y: ArrayLike
    name: str = ""
    colour: Colour = "blue"
    dashed: bool = False


@dataclass(frozen=True)
class Points:
    x: ArrayLike
    y: ArrayLike
    name: str = ""
    colour: Colour = "blue"
    #: What hovering over each point says, and where a click on it leads.
    titles: Sequence[str] = ()
    links: Sequence[str] = ()
    radius: float = 3.0


@dataclass(frozen=True)
class Band:
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    name: str = ""
    colour: Colour = "grey"


@dataclass(frozen=True)
class Rule:
    """A dashed line across the chart."""

    y: float
    name: str = ""
    colour: Colour = "green"


Layer = Line | Points | Band | Rule


class Axis:
    """From values to pixels between `start` and `end`, with round ticks."""

    def __init__(self, values: ArrayLike, start: float, end: float, log: bool = False) -> None:
        self._log, self._start, self._end = log, start, end
        known = self._scaled(values)
        known = known[np.isfinite(known)]
        self._counts = len(known) > 0 and not log and bool((known % 1 == 0).all()) and known.max() > 1 and np.ptp(known)
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        margin = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1.0
        self._low, self._high = (low if low == 0 and not log else low - margin), high + margin

    def _scaled(self, values: ArrayLike) -> np.ndarray:
        array = np.asarray(values, dtype=float)
        return np.log10(np.where(array > 0, array, np.nan)) if self._log else array

    def __call__(self, values: ArrayLike) -> np.ndarray:
        share = (self._scaled(values) - self._low) / (self._high - self._low)
        return np.round(self._start + share * (self._end - self._start), 1)

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Each one's pixel and label."""
        low, high = (10**self._low, 10**self._high) if self._log else (self._low, self._high)
        if self._log and high > 8 * low:
            decades = range(math.floor(self._low), math.ceil(self._high) + 1)
            steps = (1, 2, 5) if high < 300 * low else (1,)
            values = [step * 10.0**decade for decade in decades[:: len(decades) // 8 + 1] for step in steps]
            return [(float(self(value)), f"{value:,g}") for value in values if low <= value <= high]
        power = 10.0 ** math.floor(math.log10((high - low) / most))
        step = next(size * power for size in (1, 2, 5, 10, 20) if size * power * most >= high - low)
        step = max(step, 1) if self._counts else step
        digits = max(0, -math.floor(math.log10(step) + 1e-9))
        values = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return [(float(self(value)), f"{value:,.{digits}f}".replace("-", "−")) for value in values]


def chart(
    x_label: str,
    y_label: str,
    *layers: Layer,
    log_y: bool = False,
    diagonal: bool = False,
    ticks: bool = True,
    size: tuple[int, int] = (540, 290),
) -> Markup:
    """Later layers lie on top, and named ones get a legend. `diagonal` gives both axes one range and draws y = x."""
    width, height = size
    xs = np.concatenate([[], *(np.ravel(layer.x) for layer in layers if not isinstance(layer, Rule))])
    ys = np.concatenate([[], *(np.r_[a.low, a.high] if isinstance(a, Band) else np.r_[a.y] for a in layers)])
    xs, ys = (np.r_[xs, ys],) * 2 if diagonal else (xs, ys)
    right, bottom = width - _RIGHT, height - (_BOTTOM if ticks else _MARGIN)
    y = Axis(ys, bottom, _TOP, log_y)
    left = _MARGIN + ticks * _LETTER * max([3, *(len(label) for _, label in y.ticks())])
    x = Axis(xs, left, right)
    parts = [f'<rect class="frame" x="{left}" y="{_TOP}" width="{right - left}" height="{bottom - _TOP}"/>']
    for at, label in x.ticks(7) if ticks else ():
        parts += [f'<path class="grid" d="M{at} {_TOP}V{bottom}"/>', text(at, bottom + 16, label)]
    for at, label in y.ticks() if ticks else ():
        parts += [f'<path class="grid" d="M{left} {at}H{right}"/>', text(left - 7, at + 4, label, "end")]
    parts.append(text((left + right) / 2, height - 6, x_label, "label"))
    parts.append(f'<g transform="rotate(-90)">{text(-(bottom + _TOP) / 2, 13, y_label, "label")}</g>')
    if diagonal:
        parts.append(f'<path class="line dashed grey" d="M{left} {bottom}L{right} {_TOP}"/>')
    for layer in layers:
        parts += _drawn(layer, x, y, (left, right))
    names = [(layer.name, layer.colour, type(layer).__name__.lower()) for layer in layers]
    return legend(names) + svg(size, f"{y_label} against {x_label}", parts)


def _drawn(layer: Layer, x: Axis, y: Axis, across: tuple[int, int]) -> Iterator[str]:
    match layer:
        case Rule():
            yield f'<path class="line dashed {layer.colour}" d="M{across[0]} {y(layer.y)}H{across[1]}"/>'
        case Band():
            outline = _joined(np.r_[x(layer.x), x(layer.x)[::-1]], np.r_[y(layer.high), y(layer.low)[::-1]])
            yield f'<polygon class="band {layer.colour}" points="{outline}"/>'
        case Line():
            points = _joined(x(layer.x), y(layer.y))
            yield f'<polyline class="line {"dashed " * layer.dashed}{layer.colour}" points="{points}"/>'
        case Points():
            yield f'<g class="points {layer.colour}">'
            for n, (a, b) in enumerate(zip(x(layer.x).tolist(), y(layer.y).tolist(), strict=True)):
                if math.isfinite(a + b):
                    title = f"<title>{escape(layer.titles[n])}</title>" if len(layer.titles) else ""
                    dot = f'<circle cx="{a}" cy="{b}" r="{layer.radius}">{title}</circle>'
                    yield f'<a href="{escape(layer.links[n])}" tabindex="-1">{dot}</a>' if len(layer.links) else dot
            yield "</g>"


def _joined(xs: np.ndarray, ys: np.ndarray) -> str:
    return " ".join(f"{a},{b}" for a, b in zip(xs.tolist(), ys.tolist(), strict=True) if math.isfinite(a + b))


def bars(label: str, names: Sequence[str], values: Sequence[float], colours: Sequence[Colour] = ()) -> Markup:
    """A bar for each name, from zero, with its value at its end."""
    width, left, step = 540, 190, 24
    x, bottom = Axis([0, *values], left, width - 56), step * len(names) + 6
    zero = float(x(0))
    parts = [text((left + width) / 2, bottom + 18, label, "label")]
    for n, (name, value) in enumerate(zip(names, values, strict=True)):
        top, end = 6 + step * n, float(x(value)) if math.isfinite(value) else zero
        place = f'x="{min(zero, end)}" y="{top}" width="{abs(end - zero):.1f}" height="{step - 8}"'
        parts += [
            f"<g><title>{escape(name)}</title>",
            text(left - 8, top + 12, name if len(name) <= 28 else f"{name[:27]}…", "end"),
            f'<rect class="bar {colours[n] if colours else "blue"}" {place} rx="2"/>',
            text(max(zero, end) + 6, top + 12, number(value), "start"),
            "</g>",
        ]
    return svg((width, bottom + 26), label, parts)


def text(x: float, y: float, words: str, kind: str = "") -> str:
    return f'<text class="{kind}" x="{x}" y="{y}">{escape(words)}</text>'


def svg(size: tuple[int, int], description: str, parts: Sequence[str]) -> Markup:
    """Any text of the user's among `parts` has been escaped."""
    opening = f'<svg class="chart" viewBox="0 0 {size[0]} {size[1]}" role="img" aria-label="{escape(description)}">'
    return Markup(f"{opening}{''.join(parts)}</svg>")


def legend(entries: Sequence[tuple[str, Colour, str]]) -> Markup:
    """Each entry is a name, a colour and a shape. Those with no name are left out."""
    keys = (Markup('<span><i class="key {2} {1}"></i>{0}</span>').format(*entry) for entry in entries if entry[0])
    return Markup('<div class="legend">{}</div>').format(Markup().join(keys))
