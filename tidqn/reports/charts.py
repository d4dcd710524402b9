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
    "font.size": 9,
    "axes.titlesize": 10,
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
WIDTH = 9.0
_MOST_BARS = 30
_COLOURS = ("#555555", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c6d31")
_DASHES = ("-", "--", ":")


def intervals(
    variants: Sequence[Variant], estimates: Mapping[str, Estimate], metric: str, title: str
) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.8 + 0.42 * len(variants)))
    axes = figure.add_subplot()
    for row, variant in enumerate(variants):
        found, values = estimates[variant.name], seed_values(variant, metric)
        axes.barh(row, found.high - found.low, 0.5, found.low, color=_colour(row), alpha=0.25)
        axes.plot([found.iqm] * 2, [row - 0.25, row + 0.25], color=_colour(row), linewidth=2.5)
        axes.plot(values, np.full(len(values), row), "o", color=_colour(row), markersize=3.5)
    axes.set_yticks(range(len(variants)), [_label(variant) for variant in variants])
    axes.use_sticky_edges = False
    axes.set_ylim(len(variants) - 0.5, -0.5)
    axes.set_xlabel(title)
    return figure


def histogram(variants: Sequence[Variant], metric: str, title: str) -> Figure:
    columns = [column[~np.isnan(column)] for column in (variant.column(metric) for variant in variants)]
    values = np.concatenate([*columns, [0.0]])
    whole = np.ptp(values) < _MOST_BARS and (values == values.round()).all()
    edges = np.arange(values.min() - 0.5, values.max() + 1) if whole else np.histogram_bin_edges(values, 20)
    figure = Figure(figsize=(WIDTH, 3.2 + 0.06 * len(variants)))
    axes = figure.add_subplot()
    width = 0.84 * (edges[1] - edges[0]) / len(variants)
    starts = edges[:-1] + 0.08 * (edges[1] - edges[0])
    bars = [
        axes.bar(starts + n * width, np.histogram(column, edges)[0], width, align="edge", color=_colour(n))
        for n, column in enumerate(columns)
    ]
    axes.set(xlabel=title, ylabel="Games")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if whole:
        axes.set_xticks(edges[:-1] + 0.5)
    _legend(figure, bars, variants)
    return figure


def heat_maps(variants: Sequence[Variant], metric: str, title: str) -> Figure:
    grids = [variant.grid(metric, MOST_SEEDS) for variant in variants]
    across = min(len(variants), 2 if len(variants) in (2, 4) else 3)
    down = math.ceil(len(variants) / across)
    height = 1.25 + max(map(len, grids)) * (0.17 if across == 3 else 0.26)
    figure = Figure(figsize=(WIDTH, max(1.9, down * height)))
    low, high = min(map(np.nanmin, grids)), max(map(np.nanmax, grids))
    for number, (variant, grid) in enumerate(zip(variants, grids, strict=True), start=1):
        axes = figure.add_subplot(down, across, number)
        rows, columns = grid.shape
        mesh = axes.pcolormesh(
            np.arange(columns), np.arange(rows), grid, vmin=low, vmax=high, shading="nearest"
        )
        axes.set_xticks(range(columns), map(str, variant.test_seeds[:columns]), rotation=90, fontsize=7)
        axes.set_yticks(range(rows), map(str, variant.train_seeds[:rows]), fontsize=7)
        axes.set_ylim(rows - 0.5, -0.5)
        axes.set_title(_label(variant))
    figure.supxlabel("Test seed", fontsize=9)
    figure.supylabel("Training seed", fontsize=9)
    figure.colorbar(mesh, ax=figure.axes, label=title, aspect=12 + 10 * down, pad=0.02)
    return figure


def learning_curves(variants: Sequence[Variant], titles: Mapping[str, str]) -> Figure:
    across = min(len(titles), 2)
    down = math.ceil(len(titles) / across)
    figure = Figure(figsize=(WIDTH, 0.5 + 2.7 * down + 0.06 * len(variants)))
    lines = {}
    for number, (metric, title) in enumerate(titles.items(), start=1):
        axes = figure.add_subplot(down, across, number)
        for n, variant in enumerate(variants):
            steps, middle, low, high = curve_band(variant, metric)
            dashes = _DASHES[n // len(_COLOURS) % len(_DASHES)]
            marker = "." if len(steps) < 10 else ""
            [lines[n]] = axes.plot(steps, middle, color=_colour(n), linestyle=dashes, marker=marker)
            axes.fill_between(steps, low, high, color=_colour(n), alpha=0.15, linewidth=0)
        axes.set(title=title, xlabel="Training steps")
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


def _label(variant: Variant) -> str:
    return textwrap.fill(one_line(variant.name), 30, max_lines=3, placeholder="...", break_on_hyphens=False)


def _legend(figure: Figure, handles: Sequence[Any], variants: Sequence[Variant]) -> None:
    labels = [_label(variant) for variant in variants]
    figure.legend(handles, labels, loc="outside lower center", ncols=min(3, len(labels)), frameon=False)
