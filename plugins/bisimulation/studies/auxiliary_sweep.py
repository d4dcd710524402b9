"""Appendix A.2.2.1: the best of a sweep of the auxiliary loss, judged on seeds that did not choose it."""

from functools import partial
from itertools import product

import numpy as np

from tidqn.plugins.bisimulation.studies.evidence import Report
from tidqn.plugins.bisimulation.studies.lab import CONVERGED, MAX_SEEDS, Lab
from tidqn.plugins.bisimulation.studies.recipes import Auxiliary, Recipe

SETTINGS = Recipe
WIDTHS = (50,)
WEIGHTS = (0.004, 0.018, 0.2, 0.4, 0.6, 0.8, 0.9)
SPREADS = (8, 32, 128, 256, 512)
DURATIONS = (500, 1000, 1500, 2000)
_LEAST = 0.2
_THRESHOLDS = (0.05, CONVERGED, 0.01)
_NO_THRESHOLD = "The thesis reads convergence from plots of 5 seeds, and states no threshold. We try three."


def study(lab: Lab) -> Report:
    train = partial(lab.train, "frozenlake-4x4", "OH", snapshots=100, width=lab.widths[-1])
    choosers = range(MAX_SEEDS, MAX_SEEDS + len(lab.seeds))
    grid = [
        Auxiliary(weight=weight, spread=spread, stop_episode=duration)
        for weight, spread, duration in product(WEIGHTS, SPREADS, DURATIONS)
    ]
    plain = train(seeds=choosers).converged_at()
    speed_ups = np.array([plain / train(auxiliary=loss, seeds=choosers).converged_at() for loss in grid])
    means = speed_ups.mean(axis=1)
    best = grid[means.argmax()]

    question = "Does the best setting of a sweep almost halve the time to converge?"
    report, errors = Report("The auxiliary loss at its best", question), {}
    twice = report.claim("4.2", "The loss makes Q converge almost twice as fast.", 1.5, differs=_NO_THRESHOLD)
    sooner = report.claim("4.2", "It makes Q converge sooner.", 1)
    steadier = report.claim("4.2", "It makes Q converge more reliably.", 0)
    for period in lab.periods:
        without, pulled = (train(auxiliary=loss, target_update=period) for loss in (None, best))
        where = f"target copied every {period}"
        for claim, error in [*product([twice], _THRESHOLDS), (sooner, CONVERGED)]:
            claim.test(f"Speed-up to an error of {error}, {where}", *pulled.speed_up(without, error))
        spread = [np.abs(one.converged_at() - one.converged_at().mean()) for one in (without, pulled)]
        what = f"Absolute deviation of the episode of convergence, without less with, {where}"
        steadier.test(what, spread[0] - spread[1], without.unconverged() or pulled.unconverged())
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
    caption = "Error against Q*, with the chosen setting."
    report.curves("error", caption, errors, y="L1 error", log_x=False, log_y=True)
    report.curves("sweep", "The sweep, on the seeds that chose.", panels, x="weight", y="speed-up", columns=2)
    report.choices = [
        f"The seeds {choosers[0]} to {choosers[-1]} chose among {len(grid)} settings on FrozenLake 4x4 "
        f"(OH), by the mean speed-up to an error of {CONVERGED}. They chose the weight {best.weight:g} "
        f"until episode {best.stop_episode:,}, with d_E max = sqrt(w x width) and w = {best.spread:g}, "
        f"at a speed-up of {means.max():.2f}. The claims are judged on the seeds from 0.",
        f"The weights from {_LEAST:g} are the thesis's, and the best setting with one of them had a "
        f"speed-up of {means[[loss.weight >= _LEAST for loss in grid]].max():.2f} on the seeds "
        "that chose. The two below are its ends divided by 50, in case it took the mean over units where "
        "equation 4.3 has their sum.",
        "A run that never converges counts as converging at its end, which pulls a speed-up towards 1.",
    ]
    return report
