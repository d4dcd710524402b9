"""What happened in training: the score, the tasks completed and the sources of reward."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from tidqn.reports import charts, statistics
from tidqn.reports.comparisons import origins
from tidqn.reports.formats import counted, listed
from tidqn.reports.results import Results, Variant
from tidqn.runs.episodes import REWARD, TASK
from tidqn.teaching.report_parts import Chart, Section

MOST_PANELS = 48
MOST_RINGS = 200
"""In one panel. More of them hide its lines."""
_SPARSE = 0.5
_HOW_TO_READ = (
    "These are training episodes, with their exploration, as the agent's own extractors counted them, and "
    "averaged over equal spans of training. Where every seed ended an episode in a span, the line is the "
    "seeds' interquartile mean, and the band runs from the lowest to the highest. Elsewhere a ring is one "
    "seed's mean, and nothing is filled in."
)
_PAIRED = (
    "Many spans lacked a seed, so they are joined in pairs: a seed has the mean of its one or two values."
)
_PANELS = (
    ("test.", "test-curves", "Tests", "Mean scores without exploration, each in its span of training."),
    (TASK, "task-completion", "Task completion", "The share of episodes in which a task was completed."),
    (REWARD, "reward-sources", "Shaped reward by source", "An episode's sum. Each panel has its own scale."),
)
"""For the curves that share a prefix: their figure's name, title and note."""


class Curve(NamedTuple):
    steps: np.ndarray
    middle: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """These three are NaN unless every seed has a value."""
    strays: np.ndarray
    """Rows of steps and of values: what single seeds measured at the other steps."""


def learning(results: Results) -> Section:
    variants = charts.charted(results.variants)
    logged = dict.fromkeys(name for variant in variants for run in variant.runs for name in run.curves)
    measures = {name: metric.title for name, metric in results.metrics.items() if name in logged}
    # A base run trains far longer than its transfers, and would squeeze them into a corner.
    bases = [one for one in origins(variants) if len(variants) > 1]
    rest = [one for one in variants if one not in bases]
    parts: list[str | Chart] = []
    for name, title, group in (("", "", rest), ("-base", " of the base run", bases)):
        if titles := _logged_by(group, measures):
            note = f"{_coverage(group, next(iter(titles)))} {charts.cut_note(results.variants)}"
            figure, how = draw(variants, group, titles, across=2)
            parts.append(Chart(f"learning-curves{name}", f"Learning curves{title}", figure, note + how))
    for prefix, name, title, note in _PANELS:
        own = {key: key.removeprefix(prefix).replace("_", " ") for key in logged if key.startswith(prefix)}
        if titles := _logged_by(rest, own):
            if len(titles) > MOST_PANELS:
                note += f" Only the first {MOST_PANELS} of {len(titles)} are drawn."
            figure, how = draw(variants, rest, dict(list(titles.items())[:MOST_PANELS]), across=4)
            parts.append(Chart(name, f"{title} in training", figure, note + how))
    return Section("Learning", [_HOW_TO_READ, *parts] if parts else ["No training episodes were recorded."])


def curve(variant: Variant, name: str, paired: bool = False) -> Curve:
    """A transferred run's steps go on from its base run's."""
    measured = []
    for run in variant.runs:
        means = run.curves.get(name, []) if run.steps else []
        middles = (run.base_steps or 0) + (np.arange(len(means)) + 0.5) * (run.steps or 0) / (len(means) or 1)
        if paired:
            middles, means = np.array(_paired(middles.tolist())), _paired(means)
        measured.append(dict(zip(middles.tolist(), means, strict=True)))
    steps = np.array(sorted({step for seed in measured for step in seed}))
    values = np.array([[seed.get(step) for step in steps] for seed in measured], float).T
    whole = ~np.isnan(values).any(axis=1)
    rows, seeds = np.nonzero(~np.isnan(values) & ~whole[:, None])
    middle = np.where(whole, statistics.interquartile_mean(values), np.nan)
    strays = np.stack([steps[rows], values[rows, seeds]])
    return Curve(steps, middle, values.min(axis=1), values.max(axis=1), strays)


def _paired(values: Sequence[float | None]) -> list[float | None]:
    pairs = ([one for one in values[n : n + 2] if one is not None] for n in range(0, len(values), 2))
    return [sum(pair) / len(pair) if pair else None for pair in pairs]


def draw(
    variants: Sequence[Variant], shown: Sequence[Variant], titles: Mapping[str, str], across: int
) -> tuple[Figure, str]:
    """A panel for each title, and an addition to the caption. `shown` keep the colours of `variants`."""
    paired = any(sum(curve(one, name).strays.shape[1] for one in shown) > MOST_RINGS for name in titles)
    compact, across = across > 2, min(across, len(titles))
    down = math.ceil(len(titles) / across)
    figure = Figure(figsize=(charts.WIDTH, 0.7 + (1.1 if compact else 1.8) * down + 0.06 * len(shown)))
    lines, first, ticks = {}, None, 2 if across > 2 else 4
    drawn: dict[str, list[str]] = {title: [] for title in titles.values()}
    headings = charts.labels(list(titles.values()), 76 // across)
    for number, (name, heading) in enumerate(zip(titles, headings, strict=True)):
        axes = figure.add_subplot(down, across, number + 1, sharex=first)
        first = first or axes
        for n, variant in enumerate(variants):
            if variant in shown and len((found := curve(variant, name, paired)).steps):
                lines[n] = _plot(axes, found, n)
                if found.strays.size or not np.isnan(found.middle).all():
                    drawn[titles[name]].append(variant.name)
        axes.set_title(heading)
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(ticks))
        axes.tick_params(labelbottom=number + across >= len(titles))
        axes.yaxis.set(major_formatter=charts.GROUPED, major_locator=MaxNLocator(4, steps=[1, 2, 5, 10]))
        if name.startswith(TASK):
            axes.set(ylim=(-0.06, 1.06), yticks=[0, 0.5, 1])
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.tick_params(labelleft=number % across == 0)
    moved = any(run.base_steps for variant in shown for run in variant.runs)
    charts.legend(figure, lines, variants, "Training steps" + ", with the base run's" * moved)
    absent = charts.absent_note(drawn, [variants[n].name for n in sorted(lines)])
    return figure, f" {_PAIRED}" * paired + absent


def _plot(axes: Any, found: Curve, number: int) -> Any:
    colour = charts.colour(number)
    # A value with no neighbour has no line to show it.
    known = np.pad(~np.isnan(found.middle), 1)
    alone = np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:])
    [line] = axes.plot(found.steps, found.middle, color=colour, ls=charts.dashes(number), lw=1.2)
    axes.fill_between(found.steps, found.low, found.high, color=colour, alpha=0.12, linewidth=0)
    if len(alone):
        axes.plot(found.steps[alone], found.middle[alone], ".", color=colour, markersize=3)
        axes.vlines(found.steps[alone], found.low[alone], found.high[alone], colour, alpha=0.2)
    if found.strays.size:
        axes.plot(*found.strays, "o", color=colour, markersize=2.5, fillstyle="none", markeredgewidth=0.6)
    return line


def _logged_by(variants: Sequence[Variant], titles: Mapping[str, str]) -> dict[str, str]:
    runs = [run for variant in variants for run in variant.runs if run.steps]
    return {name: title for name, title in titles.items() if any(run.curves.get(name) for run in runs)}


def _coverage(variants: Sequence[Variant], name: str) -> str:
    """Says which curves rest on little."""
    thin = []
    for variant in variants:
        curves = [run.curves.get(name, []) for run in variant.runs]
        points = [sum(mean is not None for mean in means) for means in curves]
        if not all(points) or sum(points) < _SPARSE * sum(map(len, curves)):
            seeds = f"{sum(map(bool, points))} of its {counted(len(points), 'seed')}"
            thin.append(f"'{variant.name}' has {counted(sum(points), 'point')}, from {seeds}.")
    if thin:
        thin.append(
            "Episodes still running when training ended are not counted, so few points lean to short ones."
        )
    if lost := [one.name for one in variants if any(run.base_steps is None for run in one.runs)]:
        thin.append(f"The base run of {listed(lost)} was not found, so its steps are left out.")
    return " ".join(thin)
