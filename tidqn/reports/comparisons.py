"""Each variant against its baseline, over training seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from tidqn.evaluation.results import differences, family, find_baseline
from tidqn.reports import statistics
from tidqn.reports.results import Variant

HELPED, HURT, NO_DIFFERENCE, UNDECIDED = "helped", "hurt", "no difference found", "too few seeds to tell"


@dataclass(frozen=True)
class Estimate:
    seeds: int
    iqm: float
    low: float
    high: float


@dataclass(frozen=True)
class Judgement:
    difference: float
    low: float
    high: float
    probability_of_improvement: float
    p_value: float
    """Adjusted for the other variants that are compared on this metric."""
    verdict: str


@dataclass(frozen=True)
class Comparison(Judgement):
    variant: str
    baseline: str
    metric: str
    seeds_needed: int
    """On each side, for a verdict among that many variants."""


def seed_values(variant: Variant, metric: str) -> np.ndarray:
    values = variant.by_seed(metric)
    return statistics.without_noise(values[~np.isnan(values)])


def estimate(values: np.ndarray) -> Estimate:
    iqm = float(statistics.interquartile_mean(values)) if len(values) else math.nan
    return Estimate(len(values), iqm, *statistics.bootstrap_interval(values))


def origins(variants: Sequence[Variant]) -> list[Variant]:
    """Lone runs that others were transferred from. Such a run is a starting point, and no rival."""
    sources = {str(run.settings.get("init_from")) for variant in variants for run in variant.runs}
    return [one for one in variants if len(one.runs) == 1 and one.runs[0].source in sources]


def pair_up(variants: Sequence[Variant], chosen: str | None) -> list[tuple[Variant, Variant]]:
    """Each variant but the first, with its baseline. In a grid, that is the one with the nearest settings."""
    first, starts = variants[0], origins(variants)
    name = find_baseline(chosen, [one.name for one in variants])
    baselines = [one for one in variants if family(one.name) == name] or [first]

    def nearest(variant: Variant) -> Variant:
        if variant in baselines:
            return first
        recipe = variant.runs[0].recipe
        return min(baselines, key=lambda other: len(differences([recipe, other.runs[0].recipe])))

    return [(variant, nearest(variant)) for variant in variants[1:] if variant not in starts]


def compare(
    values: Mapping[str, np.ndarray], pairs: Sequence[tuple[Variant, Variant]], metric: str, better: str
) -> list[Comparison]:
    """`values` has one number for each training seed, by the variant's name."""
    known = {name for name, own in values.items() if len(own)}
    named = [(a.name, b.name) for a, b in pairs if {a.name, b.name} <= known]
    needed = statistics.seeds_needed(len(pairs))  # One number for the page, though a metric may lack some.
    found = judge([(values[a], values[b]) for a, b in named], -1 if better == "lower" else 1, needed)
    return [
        Comparison(variant=variant, baseline=baseline, metric=metric, seeds_needed=needed, **asdict(one))
        for (variant, baseline), one in zip(named, found, strict=True)
    ]


def judge(
    samples: Sequence[tuple[np.ndarray, np.ndarray]], sign: int = 1, needed: int = 0
) -> list[Judgement]:
    """For each variant's seeds with its baseline's, as one family. `sign` is -1 if lower is better."""
    # Measured from one of the seeds, equal values are exactly 0, whatever a mean's rounding does.
    samples = [(ours - theirs.min(), theirs - theirs.min()) for ours, theirs in samples]
    needed = needed or statistics.seeds_needed(len(samples))
    raw = [
        float(statistics.p_value(*sides, len(samples))) if min(map(len, sides)) >= needed else math.nan
        for sides in samples
    ]
    found = []
    for (ours, theirs), p_value in zip(samples, statistics.holm(raw), strict=True):
        lead = float(statistics.interquartile_mean(ours) - statistics.interquartile_mean(theirs))
        low, high = statistics.bootstrap_interval(ours, theirs)
        if p_value < statistics.ALPHA and (low > 0 or high < 0):
            verdict = HELPED if sign * lead > 0 else HURT
        else:
            verdict = UNDECIDED if math.isnan(p_value) else NO_DIFFERENCE
        chance = statistics.probability_of_improvement(sign * ours, sign * theirs)
        found.append(Judgement(lead, low, high, chance, p_value, verdict))
    return found
