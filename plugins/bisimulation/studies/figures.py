"""Draws a study's figures, and lists the numbers in them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from tidqn.plugins.bisimulation.studies.evidence import Curves, Maps, interval

_GROUP_COLOURS = np.array(colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
_TICK_GAP = 0.06
"""The least room for a tick's label, as a share of the axis."""
_CHARACTER = 0.025
"""The room that each character needs where labels lie flat."""


def draw(figure: Curves | Maps) -> Figure:
    columns = min(figure.columns, len(figure.panels))
    rows = -(-len(figure.panels) // columns)
    width, height = (3.8, 2.9) if isinstance(figure, Curves) else (2.0, 2.1)
    canvas = Figure(figsize=(width * columns, height * rows + 0.5), layout="constrained")
    panels = [canvas.add_subplot(rows, columns, place + 1) for place in range(len(figure.panels))]
    for axes, title in zip(panels, figure.panels, strict=True):
        axes.set_title(title, fontsize=10 if isinstance(figure, Curves) else 8)
    if isinstance(figure, Curves):
        _draw_curves(figure, canvas, panels)
    else:
        for axes, (points, groups) in zip(panels, figure.panels.values(), strict=True):
            axes.scatter(
                points[:, 0], points[:, 1], s=9, linewidths=0, c=_GROUP_COLOURS[groups % len(_GROUP_COLOURS)]
            )
            axes.set(xticks=[], yticks=[])
    return canvas


def table(figure: Curves | Maps) -> Iterator[list[Any]]:
    """A header, and a row for each point."""
    if isinstance(figure, Maps):
        yield ["panel", "x", "y", "group"]
        for title, (points, groups) in figure.panels.items():
            yield from (
                [title, f"{x:.3g}", f"{y:.3g}", group] for (x, y), group in zip(points, groups, strict=True)
            )
        return
    yield ["panel", "series", figure.x, "mean", "low", "high", "seeds"]
    for title, panel in figure.panels.items():
        for label, (positions, samples) in panel.items():
            for x, *numbers, count in zip(positions, *interval(samples), strict=True):
                yield [
                    title,
                    label,
                    x,
                    *(f"{n:.4g}" if np.isfinite(n) else "undefined" for n in numbers),
                    count,
                ]


def _draw_curves(figure: Curves, canvas: Figure, panels: list[Any]) -> None:
    labels = list(dict.fromkeys(label for panel in figure.panels.values() for label in panel))
    lines = {}
    for axes, panel in zip(panels, figure.panels.values(), strict=True):
        for label, (positions, samples) in panel.items():
            mean, low, high, _ = interval(samples)
            colour, few = f"C{labels.index(label)}", len(positions) < 15
            shown = positions > 0 if figure.log_x else slice(None)
            (lines[label],) = axes.plot(
                positions[shown], mean[shown], color=colour, marker="." if few else ""
            )
            if figure.log_y:  # An interval that reaches 0 would stretch the axis without end.
                low = np.maximum(low, mean / 10)
            axes.fill_between(positions[shown], low[shown], high[shown], color=colour, alpha=0.2, linewidth=0)
        axes.set(xscale="log" if figure.log_x else "linear", yscale="log" if figure.log_y else "linear")
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
        if few:
            ticks = np.unique(np.concatenate([positions for positions, _ in panel.values()]))
            upright = len(_spaced(ticks, figure.log_x, 0)) > 8
            ticks = _spaced(ticks, figure.log_x, 0 if upright else _CHARACTER)
            axes.set_xticks(ticks, list(map(str, ticks)), fontsize=8, rotation=90 if upright else 0)
        axes.set(xlabel=figure.x, ylabel=figure.y)
        axes.grid(alpha=0.3)
    canvas.legend(lines.values(), lines, loc="outside upper center", ncols=min(len(lines), 6), frameon=False)


def _spaced(ticks: np.ndarray, log: bool, character: float) -> np.ndarray:
    """The ticks, less those whose labels would run into the one before."""
    if ticks.dtype.kind not in "iuf":
        return ticks
    ticks = ticks[ticks > 0] if log else ticks
    places = np.log(ticks) if log else ticks
    reach = [max(_TICK_GAP, character * (len(str(tick)) + 1)) * np.ptp(places) / 2 for tick in ticks]
    kept: list[int] = []
    for index, place in enumerate(places):
        if not kept or place - places[kept[-1]] >= reach[index] + reach[kept[-1]]:
            kept.append(index)
    return ticks[kept]
