"""The statistics of a report. Those that compare take one number for each training seed."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

ALPHA = 0.05
RESAMPLES = 10_000
TRIM = 0.25
FEWEST_SEEDS = 5
"""For an interval or a test. Four seeds all lie on one side of the truth one time in eight."""
WELCH_MARGIN = 2
"""On a few seeds that are not normal, Welch's p is too low, and alone it lets over 5% pass."""
_VALUES_AT_ONCE = 1_000_000
_TIE_BREAK = 1e-6
_PERMUTATIONS_PER_TEST = 200
"""Among very many tests, Holm's adjustment needs a p below what `RESAMPLES` permutations can give."""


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


def margin_of_mean(values: np.ndarray, alpha: float = ALPHA) -> float:
    """Half of Student's interval."""
    return float(special.stdtrit(len(values) - 1, 1 - alpha / 2) * values.std(ddof=1) / len(values) ** 0.5)


def without_noise(values: np.ndarray) -> np.ndarray:
    """To 12 digits. Means of three scores of 0.1 and of seven differ in the last bit, and must tie."""
    return np.reshape([float(f"{value:.12g}") for value in values.flat], values.shape)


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
    return float(special.ndtr(math.sqrt(seeds / (seeds - 1)) * special.stdtrit(seeds - 1, ALPHA / 2)))


def bootstrap_interval(values: np.ndarray, less: np.ndarray | None = None) -> tuple[float, float]:
    """For the interquartile mean of `values`, or for its lead over that of `less`. NaN with too few."""
    seeds = len(values) if less is None else min(len(values), len(less))
    if seeds < FEWEST_SEEDS:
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


def p_value(first: np.ndarray, second: np.ndarray, tests: int = 1) -> np.ndarray:
    """The larger of two tests' along the last axis, since each fails where the other holds.

    Permutations assume equal spreads, and Welch's test assumes normal scores.
    """
    welch = np.minimum(1, WELCH_MARGIN * welch_p_value(first, second))
    return np.maximum(permutation_p_value(first, second, tests), welch)


def welch_p_value(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two-sided, but 1 unless the means differ in the direction that the interquartile means do."""
    first, second = np.sort(first), np.sort(second)
    moments = [(one.mean(-1), one.std(-1, ddof=1), one.shape[-1]) for one in (first, second)]
    with np.errstate(divide="ignore", invalid="ignore"):  # Both sides may be constant.
        found = stats.ttest_ind_from_stats(*moments[0], *moments[1], equal_var=False)
        agree = found.statistic * (interquartile_mean(first) - interquartile_mean(second)) > 0
    return np.where(agree, found.pvalue, 1.0)


def permutation_p_value(first: np.ndarray, second: np.ndarray, tests: int = 1) -> np.ndarray:
    """Two-sided, for the difference of interquartile means along the last axis, as one of `tests` tests.

    It is exact while the seeds can be split in at most `RESAMPLES` ways, and else samples the splits.
    """
    found = stats.permutation_test(
        (np.sort(first), np.sort(second)),  # So that the order in which runs were named changes nothing.
        _lead,
        vectorized=True,
        n_resamples=max(RESAMPLES, _PERMUTATIONS_PER_TEST * tests),
        batch=max(1, _VALUES_AT_ONCE // (first.size + second.size)),
        axis=-1,
        rng=np.random.default_rng(0),
    )
    return np.where(interquartile_mean(first) == interquartile_mean(second), 1.0, found.pvalue)


def _lead(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    """The difference of interquartile means, with ties broken by the difference of means.

    Trimming makes many splits tie. Unbroken, five seeds of 1 against five of 0 would give p = 0.21.
    """
    means = np.sort(first).mean(axis) - np.sort(second).mean(axis)
    return interquartile_mean(first) - interquartile_mean(second) + _TIE_BREAK * means


def smallest_p_value(first: int, second: int) -> float:
    """For these numbers of seeds, when every seed of one side is above every seed of the other."""
    return 2 / math.comb(first + second, first)


def seeds_needed(tests: int) -> int:
    """The fewest seeds on each side with which one of `tests` tests can pass Holm's adjustment."""
    return next(n for n in itertools.count(FEWEST_SEEDS) if tests * smallest_p_value(n, n) < ALPHA)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that trying many variants does not make a false verdict likelier. NaN stays NaN."""
    order = sorted((i for i, p in enumerate(p_values) if not math.isnan(p)), key=lambda i: p_values[i])
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(order):
        adjusted[index] = floor = max(floor, min(1.0, (len(order) - rank) * p_values[index]))
    return adjusted
