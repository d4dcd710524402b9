"""The sections that every report has."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tidqn.reports import charts
from tidqn.reports.comparisons import FEWEST_SEEDS, UNDECIDED, Comparison, Estimate
from tidqn.reports.formats import decimals_for, number
from tidqn.reports.results import Results, Variant, short
from tidqn.reports.statistics import RESAMPLES
from tidqn.teaching.report_parts import Cell, Chart, Section, Table

FEWEST_EVENTS = 30
"""A mean over fewer events than this is set in italics."""

_SPREAD = ("Mean", "Std", "Minimum", "Maximum")

Estimates = Mapping[str, Mapping[str, Estimate]]
"""By metric, then by variant."""


def verdict_sentence(comparison: Comparison, estimates: Mapping[str, Estimate]) -> str:
    ours, theirs = estimates[comparison.variant], estimates[comparison.baseline]
    sentence = f"Its interquartile mean score is {number(ours.iqm)} against {number(theirs.iqm)}"
    sentence += f" for {comparison.baseline}"
    if min(ours.seeds, theirs.seeds) < FEWEST_SEEDS:
        have = f"these have {ours.seeds} and {theirs.seeds}"
        return f"{sentence}. A verdict takes at least {FEWEST_SEEDS} training seeds on each side, and {have}."
    if comparison.low == comparison.high == 0:
        return f"{sentence}. The seeds scored alike, so this test does not separate them."
    interval = f"{number(comparison.low)} to {number(comparison.high)}"
    sentence += (
        f": a difference of {number(comparison.difference)} (95% interval {interval}). "
        f"The probability of improvement is {comparison.probability_of_improvement:.2f}."
    )
    if comparison.verdict != UNDECIDED:
        return sentence
    if comparison.low <= 0 <= comparison.high:
        return f"{sentence} The luck of the seeds could explain the difference."
    return (
        f"{sentence} The interval leaves out zero, but the stricter test gives p = {comparison.p_value:.3f} "
        f"on {ours.seeds} and {theirs.seeds} seeds, where a verdict takes p below 0.05."
    )


def overview(results: Results) -> Table:
    names = [name for name, metric in results.metrics.items() if metric.group is None]
    rows: list[list[Cell]] = [
        [one.name, one.budget, len(one.runs), one.games, *(one.spread(name).mean for name in names)]
        for one in results.variants
    ]
    header = ["Variant", "Training", "Seeds", "Games", *(results.metrics[name].title for name in names)]
    return Table("overview", "Mean results of a game", header, rows)


def against_baseline(results: Results, estimates: Estimates, comparisons: Sequence[Comparison]) -> Section:
    parts: list[str | Table | Chart] = []
    for metric, found in estimates.items():
        title = results.metrics[metric].title
        compared = {one.variant: one for one in comparisons if one.metric == metric}
        parts.append(_comparison_table(metric, title, found, compared))
        if metric == "score":
            figure = charts.intervals(_charted(results), found, metric, title)
            note = (
                "A dot is one training seed, the line is the interquartile mean, and the band its interval."
            )
            parts.append(Chart("score-intervals", "Score by training seed", figure, note + _cut(results)))
    return Section("Over training seeds", parts)


def _comparison_table(
    metric: str, title: str, estimates: Mapping[str, Estimate], compared: Mapping[str, Comparison]
) -> Table:
    header = ["Variant", "Seeds", "IQM", "Low", "High"]
    rows: list[list[Cell]] = [[name, e.seeds, e.iqm, e.low, e.high] for name, e in estimates.items()]
    note = "IQM is the interquartile mean of the training seeds. Low and high bound a 95% bootstrap interval."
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
            f" Each difference is from {against}. P(better) is the probability of improvement, and p is from "
            "Yuen's test with Holm's adjustment."
        )
    return Table(f"comparison-{metric}", f"{title}, over training seeds", header, rows, note)


def over_cells(results: Results) -> Section:
    parts: list[str | Table | Chart] = [
        "A cell is the games of one training seed against one test seed. "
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
            figure = charts.histogram(_charted(results), name, metric.title)
            parts.append(Chart(f"{name}-histogram", f"{metric.title}, game by game", figure, _cut(results)))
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
        yield Table(
            f"{title}-{variant.name}",
            f"{title}: {variant.name}",
            ["Over cells", *header],
            [*rows, ["Count", *count]],
        )


def seed_by_seed(results: Results) -> Section:
    variants = _charted(results)
    note = "Stripes along rows are the luck of training. Stripes down columns are the luck of the test seeds."
    if any(max(len(one.train_seeds), len(one.test_seeds)) > charts.MOST_SEEDS for one in variants):
        note += f" Only the first {charts.MOST_SEEDS} seeds of each kind are drawn."
    figure = charts.heat_maps(variants, "score", "Mean score")
    return Section("Seed by seed", [Chart("heat-map", "Score in each cell", figure, note + _cut(results))])


def learning(results: Results) -> Section:
    variants = _charted(results)
    logged = {name for variant in variants for run in variant.runs for name in run.curves}
    titles = {name: metric.title for name, metric in results.metrics.items() if name in logged}
    if not titles:
        return Section("Learning", ["No training episodes were recorded."])
    note = (
        "These are training episodes, with their exploration, as the agent's own extractors counted them. "
        "The line is the interquartile mean of the training seeds, and the band runs from the lowest to the "
        "highest."
    )
    figure = charts.learning_curves(variants, titles)
    return Section("Learning", [Chart("learning-curves", "Learning curves", figure, note + _cut(results))])


def method(results: Results) -> Section:
    rows: list[list[Cell]] = []
    for variant in results.variants:
        for one, score in zip(variant.played, variant.by_seed("score"), strict=True):
            run, cut = one.run, one.games.get("truncated", [math.nan])
            capped = None if math.isnan(total := float(sum(cut))) else int(total)
            games = len(one.games["episode"])
            rows.append(
                [run.variant, str(run.train_seed), short(run.steps), games, capped, score, run.source]
            )
    header = ["Variant", "Training seed", "Steps", "Games", "Cut short", "Score", "Run"]
    text = (
        "Each training seed gives one number, the mean of its cells, since games of one agent are not "
        f"independent evidence about a variant. Intervals come from {RESAMPLES:,} resamples of the numbers, "
        "at percentiles widened for a small sample. With fewer than five seeds they are still too narrow. "
        f"A variant helped or hurt if both sides have at least {FEWEST_SEEDS} seeds, the interval of the "
        "difference leaves out zero, and Yuen's trimmed t-test gives p below 0.05 after Holm's adjustment "
        "for the number of variants. Score decides the headline. Each other metric is judged by itself."
    )
    note = "A game is cut short when it reaches the limit on steps."
    return Section("Method and runs", [text, Table("runs", "Runs", header, rows, note)])


def _charted(results: Results) -> Sequence[Variant]:
    return results.variants[: charts.MOST_VARIANTS]


def _cut(results: Results) -> str:
    return f" Only the first {charts.MOST_VARIANTS} variants are drawn." * (
        len(results.variants) > charts.MOST_VARIANTS
    )
