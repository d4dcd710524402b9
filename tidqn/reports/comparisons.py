"""Each variant against its baseline, over training seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidqn.evaluation.results import differences, family
from tidqn.reports import statistics
from tidqn.reports.results import BASELINE, Results, Variant

HELPED, HURT, UNDECIDED = "helped", "hurt", "too few seeds to tell"
FEWEST_SEEDS = 3


@dataclass(frozen=True)
class Estimate:
    seeds: int
    iqm: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    variant: str
    baseline: str
    metric: str
    difference: float
    low: float
    high: float
    probability_of_improvement: float
    p_value: float
    """Adjusted for the other variants that are compared on this metric."""
    verdict: str


def seed_values(variant: Variant, metric: str) -> np.ndarray:
    values = variant.by_seed(metric)
    return values[~np.isnan(values)]


def estimate(variant: Variant, metric: str) -> Estimate:
    values = seed_values(variant, metric)
    iqm = float(statistics.interquartile_mean(values)) if len(values) else math.nan
    return Estimate(len(values), iqm, *statistics.bootstrap_interval(values))


def pair_up(variants: Sequence[Variant], chosen: str | None) -> list[tuple[Variant, Variant]]:
    """Each variant but the first, with its baseline. In a grid, that is the one with the nearest settings.

    A lone run that others were transferred from is their starting point, and no rival.
    """
    origins = {str(run.settings.get("init_from")) for variant in variants for run in variant.runs}
    rivals = [one for one in variants[1:] if len(one.runs) > 1 or one.runs[0].source not in origins]
    first = variants[0]
    baselines = [one for one in variants if family(one.name) == (chosen or BASELINE)] or [first]

    def nearest(variant: Variant) -> Variant:
        if variant in baselines:
            return first
        recipe = variant.runs[0].recipe
        return min(baselines, key=lambda other: len(differences([recipe, other.runs[0].recipe])))

    return [(variant, nearest(variant)) for variant in rivals]


def compare(results: Results, pairs: Sequence[tuple[Variant, Variant]], metric: str) -> list[Comparison]:
    sign = -1 if results.metrics[metric].better == "lower" else 1
    samples = [(a.name, b.name, seed_values(a, metric), seed_values(b, metric)) for a, b in pairs]
    samples = [sample for sample in samples if len(sample[2]) and len(sample[3])]
    p_values = statistics.holm(
        [
            statistics.yuen_p_value(ours, theirs) if min(len(ours), len(theirs)) >= FEWEST_SEEDS else math.nan
            for *_, ours, theirs in samples
        ]
    )
    comparisons = []
    for (variant, baseline, ours, theirs), p_value in zip(samples, p_values, strict=True):
        lead = float(statistics.interquartile_mean(ours) - statistics.interquartile_mean(theirs))
        low, high = statistics.bootstrap_interval(ours, theirs)
        chance = statistics.probability_of_improvement(sign * ours, sign * theirs)
        clear = p_value < 1 - statistics.LEVEL and (low > 0 or high < 0)
        verdict = UNDECIDED if not clear else HELPED if sign * lead > 0 else HURT
        comparisons.append(Comparison(variant, baseline, metric, lead, low, high, chance, p_value, verdict))
    return comparisons
