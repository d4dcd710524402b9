"""How often a report says "helped" of a variant that does nothing, and how often of one that does help.

Each trial draws one score for each training seed, and asks the report's own `judge`.
"""

import time
from collections.abc import Callable

import numpy as np
from record import record

from tidqn.reports import statistics
from tidqn.reports.comparisons import HELPED, HURT, judge

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]
SCORES: dict[str, Draw] = {
    "normal": lambda random, shape: random.normal(size=shape),
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "two-valued": lambda random, shape: 500.0 * random.integers(2, size=shape),
    "constant": lambda random, shape: np.full(shape, 0.1),
}
CENTRED: dict[str, Draw] = {
    "normal": SCORES["normal"],
    "skewed": lambda random, shape: random.lognormal(size=shape) - 1.073,
    "uniform": lambda random, shape: random.uniform(-1, 1, shape),
    "all-or-nothing": lambda random, shape: random.choice([-1, 1], shape) + random.normal(0, 0.05, shape),
}
"""Each has an interquartile mean of 0, so that scaling it changes the spread and is no effect."""
SEEDS = (5, 10)
SIDES = ((3, 10), (5, 5), (5, 10), (10, 5), (6, 6), (7, 10), (10, 10))
"""The seeds of a variant, and of a baseline that is spread less."""
SPREADS = (3, 30)
TRIALS, FEWER_TRIALS = 2000, 500
VARIANTS = 8
GAIN = 2
"""In standard deviations of the normal scores."""


def shares(variants: np.ndarray, baseline: np.ndarray) -> dict[str, float]:
    """Of the trials in which any variant got each verdict. `variants` is trials x variants x seeds."""
    tests = variants.shape[1]
    # No verdict comes unless some Welch's p passes Holm's first bar. That is quick to ask of all trials.
    p_values = statistics.welch_p_value(variants, np.repeat(baseline[:, None], tests, axis=1))
    hopeful = np.flatnonzero(tests * statistics.WELCH_MARGIN * p_values.min(axis=1) < 1.01 * statistics.ALPHA)
    found = [{one.verdict for one in judge([(ours, baseline[n]) for ours in variants[n]])} for n in hopeful]
    return {verdict: sum(verdict in one for one in found) / len(baseline) for verdict in (HELPED, HURT)}


def simulate(draw: Draw, seeds: int, trials: int, tests: int = 1, gain: float = 0) -> dict[str, float]:
    random = np.random.default_rng(seeds)
    return shares(draw(random, (trials, tests, seeds)) + gain, draw(random, (trials, seeds)))


def unequal(draw: Draw, sides: tuple[int, int], spread: int, tests: int = 1) -> dict[str, float]:
    random = np.random.default_rng([*sides, spread])
    trials = TRIALS if tests == 1 else FEWER_TRIALS
    return shares(spread * draw(random, (trials, tests, sides[0])), draw(random, (trials, sides[1])))


def seconds_to_judge(seeds: int) -> float:
    baseline, *variants = np.random.default_rng(0).normal(size=(VARIANTS + 1, seeds))
    start = time.process_time()
    judge([(ours, baseline) for ours in variants])
    return round(time.process_time() - start, 2)


def main() -> None:
    record(
        "verdicts",
        {
            "false_verdicts": {
                "trials": TRIALS,
                **{name: {n: simulate(draw, n, TRIALS) for n in SEEDS} for name, draw in SCORES.items()},
            },
            f"false_verdicts_for_any_of_{VARIANTS}_variants": {
                "trials": FEWER_TRIALS,
                "seeds": 10,
                **{name: simulate(draw, 10, FEWER_TRIALS, VARIANTS) for name, draw in SCORES.items()},
            },
            "false_verdicts_with_unequal_spreads": {
                "trials": TRIALS,
                **{
                    name: {
                        f"{ours} against {theirs} seeds, spread {spread} times as wide": unequal(
                            draw, (ours, theirs), spread
                        )
                        for ours, theirs in SIDES
                        for spread in SPREADS
                    }
                    for name, draw in CENTRED.items()
                },
            },
            f"false_verdicts_for_any_of_{VARIANTS}_variants_spread_{SPREADS[-1]}_times_as_wide": {
                "trials": FEWER_TRIALS,
                **{
                    name: {n: unequal(draw, (n, 10), SPREADS[-1], VARIANTS) for n in (6, 10)}
                    for name, draw in CENTRED.items()
                },
            },
            f"normal_with_a_gain_of_{GAIN}_standard_deviations": {
                "trials": FEWER_TRIALS,
                **{str(n): simulate(SCORES["normal"], n, FEWER_TRIALS, gain=GAIN) for n in SEEDS},
            },
            "seeds_needed_by_variants": {
                tests: statistics.seeds_needed(tests) for tests in (1, 2, 6, 7, 23, 24)
            },
            f"cpu_seconds_for_{VARIANTS}_variants_of_50_seeds": seconds_to_judge(50),
        },
    )


if __name__ == "__main__":
    main()
