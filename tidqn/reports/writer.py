"""Works out an evaluation's statistics, and writes its reports."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib

from tidqn.evaluation import storage
from tidqn.evaluation.results import Evaluation
from tidqn.reports import charts, formats, sections
from tidqn.reports.cautions import cautions, repeated_games
from tidqn.reports.comparisons import Comparison, compare, estimate, pair_up
from tidqn.reports.contributors import Contributors
from tidqn.reports.controls import Controls
from tidqn.reports.headline import Headline
from tidqn.reports.learning import learning
from tidqn.reports.pages import write_pages
from tidqn.reports.results import Results, gather
from tidqn.teaching.report_parts import Section


def write_report(evaluation: Evaluation, folder: Path) -> str:
    """Write everything but `episodes.csv`, and return the gist for a terminal."""
    plugins = Contributors(evaluation, folder)
    results = gather(evaluation, plugins.metrics)
    pairs = pair_up(results.variants, evaluation.baseline) if results.variants else []
    judged = [name for name, metric in results.metrics.items() if metric.better]
    estimates = {name: {one.name: estimate(one, name) for one in results.variants} for name in judged}
    comparisons = [comparison for name in judged for comparison in compare(results, pairs, name)]
    controls = Controls(results, pairs)
    warnings = cautions(evaluation, results, pairs) + controls.warnings + plugins.notes
    on_score = [one for one in comparisons if one.metric == "score"]
    headline = Headline(results, estimates.get("score", {}), on_score, evaluation.baseline)
    storage.save_controls(evaluation, folder)
    storage.write_summary(evaluation, folder, _statistics(results, estimates, comparisons, warnings))

    overview = sections.overview(results)
    with matplotlib.rc_context(charts.STYLE):
        body = []
        if results.variants:
            body = [
                Section("At a glance", [overview]),
                sections.against_baseline(results, estimates, comparisons),
                sections.over_cells(results),
                sections.seed_by_seed(results),
                learning(results),
                *plugins.sections(results),
                sections.method(results),
            ]
        write_pages(
            folder,
            headline,
            body,
            controls.table,
            title=f"Evaluation on {evaluation.conditions.env}" if evaluation.conditions else "Evaluation",
            scope=f"{sum(one.games for one in results.variants):,} test episodes of {results.conditions}.",
            missing=evaluation.missing,
            warnings=warnings,
        )
    lines = [f"{variant}: {verdict}. {sentence}" for variant, verdict, sentence in headline.sentences]
    lines += filter(None, [f"{headline.answer} {headline.seeds}" * bool(on_score), headline.reference])
    lines += controls.lines
    lines += [f"Missing: {line}" for line in evaluation.missing] + [f"Warning: {line}" for line in warnings]
    table = [formats.as_plain(overview)] if results.variants else []
    return "\n".join([*table, *map(formats.one_line, lines), f"Report: {folder / 'report.html'}"])


def _statistics(
    results: Results, estimates: sections.Estimates, comparisons: Sequence[Comparison], warnings: list[str]
) -> dict[str, Any]:
    variants = {}
    for variant in results.variants:
        metrics = {
            name: {**variant.spread(name)._asdict(), "count": variant.count(name)} for name in results.metrics
        }
        for name, found in estimates.items():
            metrics[name] |= asdict(found[variant.name]) | {"by_seed": variant.by_seed(name).tolist()}
        variants[variant.name] = {
            "train_seeds": variant.train_seeds,
            "test_seeds": variant.test_seeds,
            "games": variant.games,
            "repeated_games": repeated_games(variant),
            "metrics": metrics,
        }
    return _without_nan(
        {"variants": variants, "comparisons": [*map(asdict, comparisons)], "warnings": warnings}
    )


def _without_nan(value: Any) -> Any:
    """JSON has null for what is missing."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
