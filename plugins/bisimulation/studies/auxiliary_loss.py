"""Chapter 4: does pulling the hidden layer towards the metric speed learning up?"""

from typing import Any

import numpy as np

from tidqn.plugins.bisimulation.studies.evidence import Report, ends_before
from tidqn.plugins.bisimulation.studies.lab import CONVERGED, Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Auxiliary, Recipe, thesis_auxiliary

SETTINGS = Recipe
WIDTHS = (20, 50)
_LAKE, _GRID = "frozenlake-4x4", "gridworld-3x3"
_LOSS = Auxiliary(weight=0.2, spread=256, stop_episode=2000)
_PLAIN, _EXACT = "no auxiliary loss", "d_fix"
_FROM_PLOTS = (
    "This is the setting of figure 4.4, whose convergence the thesis reads from plots of 5 seeds, with no "
    "threshold. The study auxiliary-sweep tries others."
)
_CONVERGES = (
    "The thesis finds this where its plain DQN fails to converge. Ours, with the settings of table D.1, "
    "converges at each period."
)


def study(lab: Lab) -> Report:
    narrow, wide = lab.widths[0], lab.widths[-1]

    def compare(domain: str, losses: dict[str, Auxiliary], **changes: Any) -> dict[str, Trial]:
        return {
            label: lab.train(domain, "OH", auxiliary=loss, snapshots=100, also_at=[1000, 2000], **changes)
            for label, loss in {_PLAIN: None, **losses}.items()
        }

    def loss(**changes: object) -> Auxiliary:
        return _LOSS.model_copy(update=changes)

    weights = {_EXACT: _LOSS, "d_fix, weight 0.01": loss(weight=0.01)}
    by_period = {period: compare(_LAKE, weights, width=wide, target_update=period) for period in lab.periods}
    cheaper = {"d'_fix": loss(measure="neural"), "T_TV": loss(measure="t_tv", spread=128)}
    measures = compare(_LAKE, {_EXACT: _LOSS, **cheaper}, width=wide, target_update=5)
    smaller = {
        w: compare(_LAKE, {_EXACT: loss(spread=32)}, width=w, target_update=5) for w in lab.widths[:-1]
    }
    grid = compare(_GRID, {_EXACT: thesis_auxiliary(_GRID, wide)}, width=wide)

    question = "Does a DQN learn faster when its hidden layer is pulled towards a bisimulation metric?"
    report = Report("The auxiliary loss", question)
    lacks = ends_before(measures[_EXACT].episodes, _LOSS.stop_episode)
    twice = report.claim("4.2", "The loss makes Q converge almost twice as fast.", 1.5, differs=_FROM_PLOTS)
    lower = report.claim("A.2.2.1", "The loss leaves a lower final error.", 0, differs=_CONVERGES)
    for period, trials in by_period.items():
        plain, pulled, where = trials[_PLAIN], trials[_EXACT], f"target copied every {period}"
        twice.test(f"Speed-up, {where}", *pulled.speed_up(plain))
        gain = plain.error[:, -1] - pulled.error[:, -1]
        lower.test(f"Last L1 error, without less with, {where}", gain, lacks)
    plain, pulled = measures[_PLAIN], measures[_EXACT]
    reached = pulled.curve("c_K(d_fix)")[:, pulled.at(_LOSS.stop_episode)]
    claim = report.claim("A.2.2.1", "The loss brings the hidden layer close to d_fix.", 0.9)
    claim.test("c_K(d_fix) when it stops", reached, lacks)
    claim = report.claim("4.2", "With d_fix, Q converges sooner.", 1)
    claim.test("Speed-up, target copied every 5", *pulled.speed_up(plain))
    for label in (_EXACT, *cheaper):
        claim = report.claim("4.2", f"With {label}, the error is lower early on.", 0)
        claim.test("Early gain", _early_gain(measures, label), lacks)
    for label in cheaper:
        claim = report.claim("4.2", f"With {label}, Q converges later than with d_fix.", 1)
        claim.test(f"Speed-up of d_fix over {label}", *pulled.speed_up(measures[label]))
    if smaller:
        gain = _early_gain(measures, _EXACT) - _early_gain(smaller[narrow], _EXACT)
        claim = report.claim("4.2", "A narrower layer gains less.", 0)
        claim.test(f"Early gain, width {wide} less {narrow}", gain, lacks)
    claim = report.claim("A.2.2.2", "On Gridworld 3x3 the loss brings no earlier convergence.", below=1.1)
    claim.test("Speed-up", *grid[_EXACT].speed_up(grid[_PLAIN]))

    groups = {f"FrozenLake, target every {period}": trials for period, trials in by_period.items()}
    groups["FrozenLake, by measure"] = measures
    groups |= {f"FrozenLake, width {width}": trials for width, trials in smaller.items()}
    groups["Gridworld 3x3"] = grid
    errors = {
        title: {label: (t.episodes, t.error) for label, t in trials.items()}
        for title, trials in groups.items()
    }
    closeness = {
        title: {label: (t.episodes, t.curve("c_K(d_fix)")) for label, t in groups[title].items()}
        for title in ("FrozenLake, by measure", "Gridworld 3x3")
    }
    caption = f"Error against Q*, at width {wide} unless named."
    report.curves("error", caption, errors, y="L1 error", log_x=False, log_y=True)
    caption = "How closely the hidden layer follows d_fix."
    report.curves("closeness", caption, closeness, y="c_K(d_fix)", log_x=False)
    report.choices = [
        f"Q has converged at the first snapshot with an L1 error below {CONVERGED}. A run that "
        "never does counts as converging at its end. The speed-up is the ratio of two such episodes.",
        "The early gain is the mean L1 error while the loss is on, without it less with it.",
        "On FrozenLake 4x4 (OH) the loss has weight 0.2 and stops at episode 2,000, with d_E max = "
        "sqrt(256 x width); 128 for T_TV, and 32 for narrower layers. Gridworld 3x3 follows table A.1.",
    ]
    return report


def _early_gain(trials: dict[str, Trial], label: str) -> np.ndarray:
    return trials[_PLAIN].mean_error(_LOSS.stop_episode) - trials[label].mean_error(_LOSS.stop_episode)
