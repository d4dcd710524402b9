"""Draws a study's figures from their stored tables."""

import csv
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from tidqn import Chart
from tidqn.plugins.bisimulation.studies.evidence import Layout

_GROUP_COLOURS = np.array(colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
_FEW_POINTS = 15
_PAGE_INCHES = 6.5
_LETTER_INCHES = 0.07
"""The width of a digit, with some room to spare."""


def draw(layout: Layout, table: Path) -> Chart:
    with table.open(encoding="utf-8-sig", newline="") as file:
        _, *rows = csv.reader(file)
    panels: dict[str, dict[str, list[list[float]]]] = {}
    for title, *cells in rows:
        label = "" if layout.maps else cells.pop(0)
        numbers = [float(cell.replace("undefined", "nan")) for cell in cells]
        panels.setdefault(title, {}).setdefault(label, []).append(numbers)
    across = min(layout.columns, len(panels))
    down, inches = -(-len(panels) // across), _PAGE_INCHES / across
    figure = Figure(figsize=(_PAGE_INCHES, min(inches, 1.6) * down + 0.7 * (not layout.maps)))
    labels = list(dict.fromkeys(label for panel in panels.values() for label in panel))
    lines, note = {}, f"The numbers are in {table.name}."
    for place, (title, panel) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(textwrap.fill(title, int(0.9 * inches / _LETTER_INCHES)))
        if layout.maps:
            x, y, groups = np.transpose(panel[""])
            axes.scatter(x, y, s=5, linewidths=0, c=_GROUP_COLOURS[groups.astype(int) % len(_GROUP_COLOURS)])
            axes.set(xticks=[], yticks=[])
            continue
        for label, points in panel.items():
            lines[label] = _plot(axes, layout, np.array(points), f"C{labels.index(label)}")
            if np.isnan(points)[:, 1].all():
                note += f" In '{title}', {label} is undefined throughout."
        _set_axes(axes, layout, np.unique(np.concatenate([*panel.values()])[:, 0]), inches)
    if lines:
        figure.legend(lines.values(), lines, loc="outside upper center", ncols=6, frameon=False)
        figure.supxlabel(layout.x, fontsize="medium")
        figure.supylabel(layout.y, fontsize="medium")
    if any(len(panel) < len(labels) for panel in panels.values()):
        note += " Each panel has only those of the legend's lines that were measured for it."
    return Chart(layout.name, layout.caption, figure, note)


def _plot(axes: Any, layout: Layout, points: np.ndarray, colour: str) -> Any:
    x, mean, low, high, _ = (points[points[:, 0] > 0] if layout.log_x else points).T
    if layout.log_y:  # An interval that reaches 0 would stretch the axis without end.
        low = np.maximum(low, mean / 10)
    axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    return axes.plot(x, mean, color=colour, linewidth=1.2, marker="." * (len(points) < _FEW_POINTS))[0]


def _set_axes(axes: Any, layout: Layout, positions: np.ndarray, inches: float) -> None:
    axes.set(xscale="log" if layout.log_x else "linear", yscale="log" if layout.log_y else "linear")
    axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    if layout.log_y:  # A report's style reads no math, in which these labels would be written.
        low, high = axes.get_ylim()
        steps = MaxNLocator(4) if high < 4 * low else LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,))
        axes.yaxis.set(major_formatter="{x:g}", major_locator=steps, minor_locator=NullLocator())
    axes.grid(alpha=0.3)
    if len(positions) >= _FEW_POINTS:
        axes.locator_params("x", **({"numticks": 4} if layout.log_x else {"nbins": 3}))
        return
    # Each position gets a label, unless that would run into the one before.
    ticks = positions[positions > 0] if layout.log_x else positions
    places = np.log(ticks) if layout.log_x else ticks
    reach = [(len(f"{tick:g}") + 1) * _LETTER_INCHES / (inches - 0.6) * np.ptp(places) / 2 for tick in ticks]
    kept: list[int] = []
    for index, place in enumerate(places):
        if not kept or place - places[kept[-1]] >= reach[index] + reach[kept[-1]]:
            kept.append(index)
    axes.set_xticks(ticks[kept])
