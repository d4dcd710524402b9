"""The sections that every report has."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tidqn.reports import charts
from tidqn.reports.comparisons import Comparison, Estimate
from tidqn.reports.formats import decimals_for
from tidqn.reports.results import Results, short
from tidqn.reports.statistics import ALPHA, FEWEST_SEEDS, RESAMPLES
from tidqn.teaching.report_parts import Cell, Chart, Section, Table

FEWEST_EVENTS = 30
"""A mean over fewer events than this is set in italics."""

_SPREAD = ("Mean", "Std", "Minimum", "Maximum")

Estimates = Mapping[str, Mapping[str, Estimate]]
"""By metric, then by variant."""


def overview(results: Results) -> Table:
    names = [name for name, metric in results.metrics.items() if metric.group is None]
    rows: list[list[Cell]] = [
        [one.name, one.budget, len(one.runs), one.games, *(one.spread(name).mean for name in names)]
        for one in results.variants
    ]
    header = ["Variant", "Training", "Seeds", "Episodes", *(results.metrics[name].title for name in names)]
    return Table("overview", "Means per episode", header, rows)


def against_baseline(results: Results, estimates: Estimates, comparisons: Sequence[Comparison]) -> Section:
    parts: list[str | Table | Chart] = []
    for metric, found in estimates.items():
        title = results.metrics[metric].title
        parts.append(comparison_table(metric, title, found, comparisons))
        if metric == "score":
            figure = charts.intervals(charts.charted(results.variants), found, metric, title)
            note = "A dot is one training seed, the line the interquartile mean, and the band its interval. "
            note += charts.cut_note(results.variants)
            parts.append(Chart("score-intervals", "Score by training seed", figure, note))
    return Section("Over training seeds", parts)


def comparison_table(
    metric: str, title: str, estimates: Mapping[str, Estimate], comparisons: Sequence[Comparison]
) -> Table:
    compared = {one.variant: one for one in comparisons if one.metric == metric}
    header = ["Variant", "Seeds", "IQM", "Low", "High"]
    rows: list[list[Cell]] = [[name, e.seeds, e.iqm, e.low, e.high] for name, e in estimates.items()]
    note = (
        "IQM is the interquartile mean of the training seeds. Low and high bound a 95% bootstrap interval, "
        f"if there are at least {FEWEST_SEEDS}."
    )
    if compared:
        several = len({one.baseline for one in compared.values()}) > 1
        header += ["Difference", "Diff. low", "Diff. high", "P(better)", "p", "Verdict"]
        header += ["Against"] * several
        for row, name in zip(rows, estimates, strict=True):
            if one := compared.get(name):
                row += [one.difference, one.low, one.high, one.probability_of_improvement, one.p_value]
                row += [one.verdict, *[one.baseline] * several]
            else:
                row += [""] * (len(header) - len(row))
        against = "its baseline" if several else next(iter(compared.values())).baseline
        note += (
            f" Each difference is from {against}. P(better) is the probability of improvement, and p has "
            "Holm's adjustment."
        )
    return Table(f"comparison-{metric}", f"{title}, over training seeds", header, rows, note)


def over_cells(results: Results) -> Section:
    parts: list[str | Table | Chart] = [
        "A cell is the episodes of one training seed against one test seed. "
        "These tables give the mean, standard deviation, minimum and maximum of the cells' means."
    ]
    groups = defaultdict(list)
    for name, metric in results.metrics.items():
        if metric.group is not None:
            groups[metric.group].append(name)
            continue
        spreads = {variant.name: variant.spread(name) for variant in results.variants}
        rows: list[list[Cell]] = [[variant, *spread] for variant, spread in spreads.items()]
        places = decimals_for([spread.mean for spread in spreads.values()])
        parts.append(Table(name, f"{metric.title}, over cells", ["Variant", *_SPREAD], rows, decimals=places))
    for name, metric in results.metrics.items():
        if metric.histogram:
            figure = charts.histogram(charts.charted(results.variants), name, metric.title)
            note = charts.cut_note(results.variants)
            parts.append(Chart(f"{name}-histogram", f"{metric.title}, episode by episode", figure, note))
    for title, names in groups.items():
        parts += _group_tables(results, title, names)
    return Section("Over cells", parts)


def _group_tables(results: Results, title: str, names: Sequence[str]) -> Iterator[Table]:
    header = [results.metrics[name].title for name in names]
    spreads = [[variant.spread(name) for name in names] for variant in results.variants]
    counts = [[variant.count(name) for name in names] for variant in results.variants]
    rare = {(r, c + 1) for r, row in enumerate(counts) for c, n in enumerate(row) if 0 < n < FEWEST_EVENTS}
    means: list[list[Cell]] = [
        [v.name, *(s.mean for s in row)] for v, row in zip(results.variants, spreads, strict=True)
    ]
    note = f"Italics rest on fewer than {FEWEST_EVENTS} cases, and n/a was never reached."
    yield Table(title, title, ["Variant", *header], means, note, rare)
    for variant, spread, count in zip(results.variants, spreads, counts, strict=True):
        rows = [[label, *values] for label, *values in zip(_SPREAD, *spread, strict=True)]
        rows.append(["Count", *count])
        yield Table(f"{title}-{variant.name}", f"{title}: {variant.name}", ["Over cells", *header], rows)


def seed_by_seed(results: Results) -> Section:
    variants = charts.charted(results.variants)
    note = (
        "Stripes along rows are the luck of training, and stripes down columns that of the test seeds. All "
        "panels share one scale, whose colours go by rank and are not evenly spaced in score."
    )
    if any(max(len(one.train_seeds), len(one.test_seeds)) > charts.MOST_SEEDS for one in variants):
        note += f" Only the first {charts.MOST_SEEDS} seeds of each kind are drawn."
    figure = charts.heat_maps(variants, "score", "Mean score")
    note += f" {charts.cut_note(results.variants)}"
    return Section("Seed by seed", [Chart("heat-map", "Score in each cell", figure, note)])


def method(results: Results) -> Section:
    rows: list[list[Cell]] = []
    for variant in results.variants:
        for one, score in zip(variant.played, variant.by_seed("score"), strict=True):
            run, cut = one.run, one.games.get("truncated", [math.nan])
            capped = None if math.isnan(total := float(sum(cut))) else int(total)
            seed, games = str(run.train_seed), len(one.games["episode"])
            rows.append([run.variant, seed, short(run.steps), games, capped, score, run.source])
    header = ["Variant", "Training seed", "Steps", "Episodes", "Truncated", "Score", "Run"]
    text = (
        "Each training seed gives one number, the mean of its cells, since episodes of one agent are not "
        f"independent evidence about a variant. Intervals come from {RESAMPLES:,} resamples of the numbers, "
        "at percentiles widened for a small sample. p is that of a two-sided permutation test of the "
        "difference of interquartile means, or twice that of Welch's test if that is larger. It has Holm's "
        "adjustment for the number of variants. There are too few seeds to tell if a side has "
        f"fewer than {FEWEST_SEEDS}, or too few for any scores to pass that adjustment. Otherwise a variant "
        f"helped or hurt if p is below {ALPHA} and the interval leaves out zero. If not, no difference was "
        "found, and the interval shows how large one could still be. Score decides the headline. Each other "
        "metric is judged by itself."
    )
    seeds = ", ".join(map(str, sorted({seed for one in results.variants for seed in one.test_seeds})))
    note = (
        "An episode is truncated if the step limit or the environment ends it short of a terminal state. "
        f"Test seeds: {textwrap.shorten(seeds, 400)}."
    )
    return Section("Method and runs", [text, Table("runs", "Runs", header, rows, note)])
