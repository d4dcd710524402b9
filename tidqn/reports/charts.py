"""The report's figures. Draw and save them under `STYLE`, so that no user's name is read as math."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from tidqn.reports import statistics
from tidqn.reports.comparisons import Estimate, seed_values
from tidqn.reports.formats import one_line
from tidqn.reports.results import Variant

STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "tidqn",
    "pdf.fonttype": 42,
}
MOST_VARIANTS = 24
MOST_SEEDS = 20
"""Along each side of a heat map."""
WIDTH = 6.5
"""Inches: a page's text width, so that a figure goes into a paper unscaled."""
_MOST_BARS = 30
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_COLOURS = ("#555555", *_OKABE_ITO, "#7b3294", "#8c6d31", "#a6b83a")
_HATCHES = ("", "////", "....")
_GROUPED = "{x:,.10g}"
_DASHES = ("-", "--", ":")


def intervals(
    variants: Sequence[Variant], estimates: Mapping[str, Estimate], metric: str, title: str
) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.6 + 0.32 * len(variants)))
    axes = figure.add_subplot()
    for row, variant in enumerate(variants):
        found, values = estimates[variant.name], seed_values(variant, metric)
        axes.barh(row, found.high - found.low, 0.5, found.low, color=_colour(row), alpha=0.25)
        axes.plot([found.iqm] * 2, [row - 0.25, row + 0.25], color=_colour(row), linewidth=2)
        axes.plot(values, np.full(len(values), row), "o", color=_colour(row), markersize=2.8)
    axes.set_yticks(range(len(variants)), [_label(variant) for variant in variants])
    axes.use_sticky_edges = False
    axes.set_ylim(len(variants) - 0.5, -0.5)
    axes.set_xlabel(title)
    axes.xaxis.set_major_formatter(_GROUPED)
    return figure


def histogram(variants: Sequence[Variant], metric: str, title: str) -> Figure:
    columns = [column[~np.isnan(column)] for column in (variant.column(metric) for variant in variants)]
    values = np.concatenate([*columns, [0.0]])
    whole = np.ptp(values) < _MOST_BARS and (values == values.round()).all()
    edges = np.arange(values.min() - 0.5, values.max() + 1) if whole else np.histogram_bin_edges(values, 20)
    figure = Figure(figsize=(WIDTH, 2.3 + 0.06 * len(variants)))
    axes = figure.add_subplot()
    width = 0.84 * (edges[1] - edges[0]) / len(variants)
    starts = edges[:-1] + 0.08 * (edges[1] - edges[0])
    bars = []
    for n, column in enumerate(columns):
        look: Any = {"color": _colour(n), "hatch": _HATCHES[n // len(_COLOURS)], "align": "edge"}
        bars.append(axes.bar(starts + n * width, np.histogram(column, edges)[0], width, **look))
    axes.set(xlabel=title, ylabel="Games")
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_GROUPED)
    if whole:
        axes.set_xticks(edges[:-1] + 0.5)
    _legend(figure, bars, variants)
    return figure


def heat_maps(variants: Sequence[Variant], metric: str, title: str) -> Figure:
    grids = [variant.grid(metric, MOST_SEEDS) for variant in variants]
    across = min(len(variants), 2 if len(variants) in (2, 4) else 3)
    down = math.ceil(len(variants) / across)
    height = 0.7 + max(map(len, grids)) * (0.125 if across == 3 else 0.19)
    figure = Figure(figsize=(WIDTH, max(1.5, 0.3 + down * height)))
    low, high = min(map(np.nanmin, grids)), max(map(np.nanmax, grids))
    for number, (variant, grid) in enumerate(zip(variants, grids, strict=True), start=1):
        axes = figure.add_subplot(down, across, number)
        rows, columns = grid.shape
        edges = (np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5)
        mesh = axes.pcolormesh(*edges, grid, vmin=low, vmax=high, edgecolors="face", linewidth=0.2)
        axes.set_xticks(range(columns), map(str, variant.test_seeds[:columns]), rotation=90, fontsize=6)
        axes.set_yticks(range(rows), map(str, variant.train_seeds[:rows]), fontsize=6)
        axes.set_ylim(rows - 0.5, -0.5)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_title(_label(variant, 24))
    figure.supxlabel("Test seed", fontsize=8)
    figure.supylabel("Training seed", fontsize=8)
    figure.colorbar(mesh, ax=figure.axes, label=title, aspect=12 + 10 * down, pad=0.02, format=_GROUPED)
    return figure


def learning_curves(variants: Sequence[Variant], titles: Mapping[str, str]) -> Figure:
    across = min(len(titles), 2)
    down = math.ceil(len(titles) / across)
    figure = Figure(figsize=(WIDTH, 0.4 + 1.9 * down + 0.06 * len(variants)))
    lines = {}
    for number, (metric, title) in enumerate(titles.items(), start=1):
        axes = figure.add_subplot(down, across, number)
        for n, variant in enumerate(variants):
            steps, middle, low, high = curve_band(variant, metric)
            dashes = _DASHES[n // len(_COLOURS) % len(_DASHES)]
            marker = "." if len(steps) < 10 else ""
            [lines[n]] = axes.plot(steps, middle, color=_colour(n), ls=dashes, lw=1.2, marker=marker)
            axes.fill_between(steps, low, high, color=_colour(n), alpha=0.12, linewidth=0)
        axes.set(ylabel=title, xlabel="Training steps")
        axes.yaxis.set_major_formatter(_GROUPED)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(figure, list(lines.values()), variants)
    return figure


def curve_band(variant: Variant, metric: str) -> np.ndarray:
    """Rows of steps, and of the interquartile mean, the lowest and the highest of the training seeds."""
    curves = []
    for run in variant.runs:
        means = np.array(run.curves.get(metric, []), float)
        if run.steps and (known := ~np.isnan(means)).any():
            middles = (np.arange(len(means)) + 0.5) * run.steps / len(means)
            curves.append((middles[known], means[known]))
    if not curves:
        return np.zeros((4, 0))
    # In a span where none of a run's episodes ended, it must not drop out and so shift the others' mean.
    steps = np.unique(np.concatenate([at for at, _ in curves]))
    values = np.stack([np.interp(steps, *curve) for curve in curves], axis=1)
    return np.stack([steps, statistics.interquartile_mean(values), values.min(axis=1), values.max(axis=1)])


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _label(variant: Variant, width: int = 30) -> str:
    name = one_line(variant.name)
    return textwrap.fill(name, width, max_lines=3, placeholder="...", break_on_hyphens=False)


def _legend(figure: Figure, handles: Sequence[Any], variants: Sequence[Variant]) -> None:
    labels = [_label(variant) for variant in variants]
    figure.legend(handles, labels, loc="outside lower center", ncols=min(3, len(labels)), frameon=False)
