"""Appendix A.2.2.1: the best of a sweep of the auxiliary loss, judged on seeds that did not choose it."""

import itertools

import numpy as np

from tidqn.plugins.bisimulation.studies.evidence import Claim, Curves, Report
from tidqn.plugins.bisimulation.studies.lab import CONVERGED, MAX_SEEDS, Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Auxiliary, Recipe

SETTINGS = Recipe
WIDTHS = (50,)
WEIGHTS = (0.004, 0.018, 0.2, 0.4, 0.6, 0.8, 0.9)
SPREADS = (8, 32, 128, 256, 512)
DURATIONS = (500, 1000, 1500, 2000)
_LEAST = 0.2
_LAKE = "frozenlake-4x4"
_THRESHOLDS = (0.05, CONVERGED, 0.01)


def study(lab: Lab) -> Report:
    def train(loss: Auxiliary | None, **options: object) -> Trial:
        return lab.train(_LAKE, "OH", auxiliary=loss, snapshots=100, width=lab.widths[-1], **options)  # type: ignore[arg-type]

    choosers = range(MAX_SEEDS, MAX_SEEDS + len(lab.seeds))
    grid = [
        Auxiliary(weight=weight, spread=spread, stop_episode=duration)
        for weight, spread, duration in itertools.product(WEIGHTS, SPREADS, DURATIONS)
    ]
    plain = train(None, seeds=choosers).converged_at()
    speed_ups = np.array([plain / train(loss, seeds=choosers).converged_at() for loss in grid])
    means = speed_ups.mean(axis=1)
    best = grid[means.argmax()]

    periods = [lab.overrides["target_update"]] if "target_update" in lab.overrides else [1, 10, 100]
    claims, errors = [], {}
    for period in periods:
        without, pulled = (train(loss, target_update=period) for loss in (None, best))
        where = f"target copied every {period}"
        for threshold in _THRESHOLDS:
            what = f"Speed-up to an error of {threshold}, {where}"
            gain = without.converged_at(threshold) / pulled.converged_at(threshold)
            text = "The loss makes Q converge almost twice as fast."
            claims.append(Claim("4.2", text, what, gain, 1.5, differs=_NO_THRESHOLD))
            if threshold == CONVERGED:
                claims.append(Claim("4.2", "It makes Q converge sooner.", what, gain, 1))
        spread = [np.abs(one.converged_at() - one.converged_at().mean()) for one in (without, pulled)]
        what = f"Absolute deviation of the episode of convergence, without less with, {where}"
        claims.append(Claim("4.2", "It makes Q converge more reliably.", what, spread[0] - spread[1], 0))
        errors[where.capitalize()] = {
            label: (one.episodes, one.error) for label, one in (("without", without), ("with", pulled))
        }
    table = speed_ups.reshape(len(WEIGHTS), len(SPREADS), len(DURATIONS), -1)
    panels = {
        f"Until episode {duration:,}": {
            f"w = {spread}": (np.array(WEIGHTS), table[:, row, column].T)
            for row, spread in enumerate(SPREADS)
        }
        for column, duration in enumerate(DURATIONS)
    }
    return Report(
        "The auxiliary loss at its best",
        "Does the best setting of a sweep almost halve the time to converge?",
        claims,
        [
            Curves(
                "error",
                "Error against Q*, with the chosen setting.",
                "episode",
                "L1 error",
                errors,
                3,
                False,
                True,
            ),
            Curves("sweep", "The sweep, on the seeds that chose.", "weight", "speed-up", panels, 2),
        ],
        [
            f"The seeds {choosers[0]} to {choosers[-1]} chose among {len(grid)} settings on FrozenLake 4x4 "
            f"(OH), by the mean speed-up to an error of {CONVERGED}. They chose the weight {best.weight:g} "
            f"until episode {best.stop_episode:,}, with d_E max = sqrt(w x width) and w = {best.spread:g}, "
            f"at a speed-up of {means.max():.2f}. The claims are judged on the seeds from 0.",
            f"The weights from {_LEAST:g} are the thesis's, and the best setting with one of them had a "
            f"speed-up of {means[[loss.weight >= _LEAST for loss in grid]].max():.2f} on the seeds "
            "that chose. The two below are its ends divided by 50, in case it took the mean over units where "
            "equation 4.3 has their sum.",
            "A run that never converges counts as converging at its end, which pulls a speed-up towards 1.",
        ],
    )


_NO_THRESHOLD = "The thesis reads convergence from plots of 5 seeds, and states no threshold. We try three."
