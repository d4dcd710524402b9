"""Chapter 4: does pulling the hidden layer towards the metric speed learning up?"""

import numpy as np

from tidqn.plugins.bisimulation.studies.evidence import Claim, Curves, Report
from tidqn.plugins.bisimulation.studies.lab import CONVERGED, Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Auxiliary, Recipe, thesis_auxiliary

SETTINGS = Recipe
WIDTHS = (20, 50)
_LAKE, _GRID = "frozenlake-4x4", "gridworld-3x3"
_LOSS = Auxiliary(weight=0.2, spread=256, stop_episode=2000)
_PLAIN, _EXACT = "no auxiliary loss", "d_fix"


def study(lab: Lab) -> Report:
    narrow, wide = lab.widths[0], lab.widths[-1]

    def compare(domain: str, losses: dict[str, Auxiliary], **changes: int) -> dict[str, Trial]:
        return {
            label: lab.train(domain, "OH", auxiliary=loss, snapshots=100, also_at=[1000, 2000], **changes)  # type: ignore[arg-type]
            for label, loss in {_PLAIN: None, **losses}.items()
        }

    def loss(**changes: object) -> Auxiliary:
        return _LOSS.model_copy(update=changes)

    periods = [lab.overrides["target_update"]] if "target_update" in lab.overrides else [1, 10, 100]
    by_period = {
        period: compare(
            _LAKE, {_EXACT: _LOSS, "d_fix, weight 0.01": loss(weight=0.01)}, width=wide, target_update=period
        )
        for period in periods
    }
    cheaper = {"d'_fix": loss(measure="neural"), "T_TV": loss(measure="t_tv", spread=128)}
    measures = compare(_LAKE, {_EXACT: _LOSS, **cheaper}, width=wide, target_update=5)
    smaller = {
        w: compare(_LAKE, {_EXACT: loss(spread=32)}, width=w, target_update=5) for w in lab.widths[:-1]
    }
    grid = compare(_GRID, {_EXACT: thesis_auxiliary(_GRID, wide)}, width=wide)

    claims = []
    for period, trials in by_period.items():
        plain, pulled, where = trials[_PLAIN], trials[_EXACT], f"target copied every {period}"
        claims += [
            Claim(
                "4.2",
                "The loss makes Q converge almost twice as fast.",
                f"Speed-up, {where}",
                _speed_up(plain, pulled),
                1.5,
                differs="This is the setting of figure 4.4, whose convergence the thesis reads from plots"
                " of 5 seeds, with no threshold. The study auxiliary-sweep tries others.",
            ),
            Claim(
                "A.2.2.1",
                "The loss leaves a lower final error.",
                f"Last L1 error, without less with, {where}",
                plain.error[:, -1] - pulled.error[:, -1],
                0,
                differs="The thesis finds this where its plain DQN fails to converge. Ours, with the "
                "settings of table D.1, converges at each period.",
            ),
        ]
    plain, pulled = measures[_PLAIN], measures[_EXACT]
    reached = pulled.curve("c_K(d_fix)")[:, pulled.at(_LOSS.stop_episode)]
    claims += [
        Claim(
            "A.2.2.1",
            "The loss brings the hidden layer close to d_fix.",
            "c_K(d_fix) when it stops",
            reached,
            0.9,
        ),
        Claim(
            "4.2",
            "With d_fix, Q converges sooner.",
            "Speed-up, target copied every 5",
            _speed_up(plain, pulled),
            1,
        ),
    ]
    for label in (_EXACT, *cheaper):
        text = f"With {label}, the error is lower early on."
        claims.append(Claim("4.2", text, "Early gain", _early_gain(measures, label), 0))
    for label in cheaper:
        text = f"With {label}, Q converges later than with d_fix."
        claims.append(
            Claim("4.2", text, f"Speed-up of d_fix over {label}", _speed_up(measures[label], pulled), 1)
        )
    if smaller:
        gain = _early_gain(measures, _EXACT) - _early_gain(smaller[narrow], _EXACT)
        claims.append(
            Claim("4.2", "A narrower layer gains less.", f"Early gain, width {wide} less {narrow}", gain, 0)
        )
    text = "On Gridworld 3x3 the loss brings no earlier convergence."
    claims.append(Claim("A.2.2.2", text, "Speed-up", _speed_up(grid[_PLAIN], grid[_EXACT]), below=1.1))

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
    return Report(
        "The auxiliary loss",
        "Does a DQN learn faster when its hidden layer is pulled towards a bisimulation metric?",
        claims,
        [
            Curves(
                "error",
                f"Error against Q*, at width {wide} unless named.",
                "episode",
                "L1 error",
                errors,
                log_x=False,
                log_y=True,
            ),
            Curves(
                "closeness",
                "How closely the hidden layer follows d_fix.",
                "episode",
                "c_K(d_fix)",
                closeness,
                log_x=False,
            ),
        ],
        [
            f"Q has converged at the first snapshot with an L1 error below {CONVERGED}. A run that "
            "never does counts as converging at its end. The speed-up is the ratio of two such episodes.",
            "The early gain is the mean L1 error while the loss is on, without it less with it.",
            "On FrozenLake 4x4 (OH) the loss has weight 0.2 and stops at episode 2,000, with d_E max = "
            "sqrt(256 x width); 128 for T_TV, and 32 for narrower layers. Gridworld 3x3 follows table A.1.",
        ],
    )


def _speed_up(slow: Trial, fast: Trial) -> np.ndarray:
    return slow.converged_at() / fast.converged_at()


def _early_gain(trials: dict[str, Trial], label: str) -> np.ndarray:
    return trials[_PLAIN].mean_error(_LOSS.stop_episode) - trials[label].mean_error(_LOSS.stop_episode)
