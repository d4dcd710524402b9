"""The statistics of a report. Those that compare take one number for each training seed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

LEVEL = 0.95
RESAMPLES = 10_000
TRIM = 0.25
_VALUES_AT_ONCE = 1_000_000


class Spread(NamedTuple):
    """NaN where there are too few values. The standard deviation divides by n - 1, as the thesis's does."""

    mean: float
    std: float
    minimum: float
    maximum: float


def spread(values: np.ndarray) -> Spread:
    """Of the values that are not NaN."""
    values = values[~np.isnan(values)]
    if not len(values):
        return Spread(*[math.nan] * 4)
    std = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    return Spread(float(values.mean()), std, float(values.min()), float(values.max()))


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Along the last axis, the mean without the lowest and the highest quarter, rounded down."""
    count = values.shape[-1]
    cut = int(count * TRIM)
    return np.sort(values)[..., cut : count - cut].mean(axis=-1)


def tail_share(seeds: int) -> float:
    """The share of resamples to leave out on each side.

    The plain 2.5% gives an interval that is too narrow for a small sample. This is the expanded percentile:
    the normal tail beyond sqrt(n / (n - 1)) times Student's quantile.
    """
    return float(special.ndtr(math.sqrt(seeds / (seeds - 1)) * special.stdtrit(seeds - 1, (1 - LEVEL) / 2)))


def bootstrap_interval(values: np.ndarray, less: np.ndarray | None = None) -> tuple[float, float]:
    """For the interquartile mean of `values`, or for its lead over that of `less`. NaN with one seed."""
    seeds = len(values) if less is None else min(len(values), len(less))
    if seeds < 2:
        return math.nan, math.nan
    random = np.random.default_rng(0)
    resampled = _resample(values, random) - (0 if less is None else _resample(less, random))
    low, high = np.quantile(resampled, [tail_share(seeds), 1 - tail_share(seeds)])
    return float(low), float(high)


def _resample(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    ordered = np.sort(values)  # So that the order in which runs were named changes nothing.
    block = max(1, _VALUES_AT_ONCE // len(values))
    sizes = [min(block, RESAMPLES - start) for start in range(0, RESAMPLES, block)]
    return np.concatenate([interquartile_mean(random.choice(ordered, (size, len(values)))) for size in sizes])


def probability_of_improvement(values: np.ndarray, baseline: np.ndarray) -> float:
    """The chance that a seed of one is above a seed of the other, with ties as halves."""
    ordered = np.sort(baseline)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return float(below.mean() / 2 / len(baseline))


def yuen_p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Two-sided, for equal interquartile means: Welch's t-test on trimmed samples. NaN with one seed."""
    if min(len(first), len(second)) < 2:
        return math.nan
    (error1, freedom1), (error2, freedom2) = _squared_error(first), _squared_error(second)
    gap = float(interquartile_mean(first) - interquartile_mean(second))
    if (error := error1 + error2) == 0:
        return float(gap == 0)
    freedom = 1 / ((error1 / error) ** 2 / freedom1 + (error2 / error) ** 2 / freedom2)
    return float(2 * special.stdtr(freedom, -abs(gap) / math.sqrt(error)))


def _squared_error(values: np.ndarray) -> tuple[float, int]:
    """Of the interquartile mean, with its degrees of freedom."""
    ordered, cut = np.sort(values), int(len(values) * TRIM)
    kept = len(values) - 2 * cut
    winsorised = np.clip(ordered, ordered[cut], ordered[-cut - 1])
    return float(winsorised.var() * len(values) / (kept * (kept - 1))), kept - 1


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that trying many variants does not make a false verdict likelier. NaN stays NaN."""
    order = sorted((i for i, p in enumerate(p_values) if not math.isnan(p)), key=lambda i: p_values[i])
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(order):
        adjusted[index] = floor = max(floor, min(1.0, (len(order) - rank) * p_values[index]))
    return adjusted
