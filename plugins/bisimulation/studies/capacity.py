"""Section 3.2.2: what width, depth, encoding and replay do to the first layer."""

from collections.abc import Callable

import numpy as np

from tidqn.plugins.bisimulation.registry import ENCODINGS
from tidqn.plugins.bisimulation.studies.evidence import Claim, Curves, Report, Series, peak
from tidqn.plugins.bisimulation.studies.lab import Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Recipe

SETTINGS = Recipe
WIDTHS = (1, 2, 3, 4, 8, 20, 50)
_GRID = "gridworld-3x3"
_SCORES: dict[str, Callable[[Trial], np.ndarray]] = {
    "Peak c_K(d_fix)": lambda trial: peak(trial.curve("c_K(d_fix)")),
    "Peak c_TV": lambda trial: peak(trial.curve("c_TV")),
    "Last c_Q*": lambda trial: trial.curve("c_Q*")[:, -1],
    "Last c_Rew": lambda trial: trial.curve("c_Rew")[:, -1],
    "Last c_E": lambda trial: trial.curve("c_E")[:, -1],
    "Optimal policy found": lambda trial: (trial.optimal[:, -1] == 1).astype(np.float64),
}
_markov, _, _by_value, _by_reward, _by_input, _solved = _SCORES.values()


def study(lab: Lab) -> Report:
    sweeps = {
        encoding: [
            lab.train(_GRID, encoding, width=width, snapshots=40)
            for width in (lab.widths[-3:] if encoding.startswith("F") else lab.widths)
        ]
        for encoding in ENCODINGS
    }
    deep = [lab.train(_GRID, "OH-FOH", width=width, depth=3, snapshots=40) for width in lab.widths[-5:]]
    own = {"Gridworld 3x3": sweeps["OH"][-1]}
    own["FrozenLake 4x4"] = lab.train("frozenlake-4x4", "OH", width=lab.widths[-1], snapshots=40)
    replays = {
        title: (trial, lab.train(name, "OH", width=lab.widths[-1], replay_of=trial, snapshots=40))
        for name, (title, trial) in zip((_GRID, "frozenlake-4x4"), own.items(), strict=True)
    }
    claims = _width_and_depth(sweeps["OH-FOH"], deep, sweeps["OH"][0]) + _encodings(sweeps)
    claims += [
        Claim(
            "C.1",
            "A fixed replay memory leaves the final representation as it is.",
            f"Last c_K(d_fix), fixed less growing, {title}",
            fixed.curve("c_K(d_fix)")[:, -1] - growing.curve("c_K(d_fix)")[:, -1],
            -0.05,
            0.05,
        )
        for title, (growing, fixed) in replays.items()
    ]
    replay_panels = {
        f"{title}: {name}": {
            label: (trial.episodes, trial.curve(name))
            for label, trial in zip(("growing replay", "fixed replay"), pair, strict=True)
        }
        for title, pair in replays.items()
        for name in ("c_Rew", "c_K(d_fix)", "c_Q*")
    }
    depths = {"2 layers": sweeps["OH-FOH"], "4 layers": deep}
    return Report(
        "Capacity, encoding and replay",
        "When does the first layer of a DQN come close to the coarsest Markov representation?",
        claims,
        [
            _by_width("encoding", "The first of two layers on Gridworld 3x3, by width and encoding.", sweeps),
            _by_width("depth", "The first layer on Gridworld 3x3 (OH)(F-OH), by width and depth.", depths),
            Curves(
                "replay",
                "The hidden layer, with its own and with a fixed replay.",
                "episode",
                "",
                replay_panels,
            ),
        ],
        [
            f"The thesis tries widths from 1 to 50 on four domains. We try {len(lab.widths)} on Gridworld "
            "3x3: the widest five with 4 layers, and the widest three with the (F) encodings.",
            "Peaks are taken over 40 snapshots, not over every episode.",
            "The just-right width is the least at which a fifth of the seeds end with an optimal policy.",
            "Each seed's fixed replay is the memory that the same seed ended with in the ordinary run.",
        ],
    )


def _just_right(trials: list[Trial]) -> Trial:
    return next((trial for trial in trials if _solved(trial).mean() >= 0.2), trials[-1])


def _width_and_depth(shallow: list[Trial], deep: list[Trial], narrowest: Trial) -> list[Claim]:
    right, wide, deep_right = _just_right(shallow), shallow[-1], _just_right(deep)
    widths = f"width {right.recipe.width} less width {wide.recipe.width}"
    scatter = [np.abs(_markov(trial) - _markov(trial).mean()) for trial in (deep[-1], wide)]
    tests = [
        (
            "A just-right layer ends closer to the Q-values than a wide one.",
            f"Last c_Q*, {widths}",
            _by_value(right) - _by_value(wide),
        ),
        (
            "A just-right layer gets closer to bisimilarity than a wide one.",
            f"Peak c_K(d_fix), {widths}",
            _markov(right) - _markov(wide),
        ),
        (
            "At just-right widths, 2 layers get closer to bisimilarity than 4.",
            f"Peak c_K(d_fix), 2 layers of {right.recipe.width} less 4 of {deep_right.recipe.width}",
            _markov(right) - _markov(deep_right),
        ),
        (
            "More layers make the first one vary more between seeds.",
            "Absolute deviation of that peak, 4 layers less 2",
            scatter[0] - scatter[1],
        ),
        (
            "A single unit ends up grouping by immediate reward.",
            f"Last c_Rew less last c_Q*, width {narrowest.recipe.width} (OH)",
            _by_reward(narrowest) - _by_value(narrowest),
        ),
    ]
    deeper = Claim(
        "3.2.2.3",
        "At large widths, 4 layers get closer than 2.",
        f"Peak c_K(d_fix), 4 layers less 2, width {wide.recipe.width}",
        _markov(deep[-1]) - _markov(wide),
        0,
        differs="The thesis shows whole curves at width 47, and does not say at which episode it compares"
        " them. We compare peaks.",
    )
    claims = [Claim("3.2.2.3", *test, above=0) for test in tests]
    return [*claims[:3], deeper, *claims[3:]]


def _encodings(sweeps: dict[str, list[Trial]]) -> list[Claim]:
    wide = {encoding: trials[-1] for encoding, trials in sweeps.items()}
    claims = [
        Claim(
            "3.2.2.3",
            f"A wide layer gets closer to bisimilarity with {better} than with {worse}.",
            f"Difference in peak c_K(d_fix), width {wide[better].recipe.width}",
            _markov(wide[better]) - _markov(wide[worse]),
            0,
        )
        for better, worse in [("OH-N", "OH-FOH"), ("OH-FOH", "OH")]
    ]
    one_hot, features = (
        min(sweeps[encoding], key=lambda trial: abs(trial.recipe.width - width))
        for encoding, width in [("OH", 4), ("F", 20)]
    )
    found = "Share of seeds with an optimal policy, width"
    return [
        *claims,
        Claim(
            "3.2.2.3",
            "With coordinates, the first layer mirrors its input.",
            "Last c_E (F)",
            _by_input(wide["F"]),
            0.9,
            differs="The thesis says 'close to 1', and notes that unscaled features lower it. The bound "
            "of 0.9 is our reading.",
        ),
        Claim(
            "3.2.2.3",
            "One-hot states need fewer than 5 units.",
            f"{found} {one_hot.recipe.width} (OH)",
            _solved(one_hot),
            0.2,
        ),
        Claim(
            "3.2.2.3",
            "Coordinates need more than 20 units.",
            f"{found} {features.recipe.width} (F)",
            _solved(features),
            below=0.2,
            differs="We ask for an optimal policy at the last snapshot, and the thesis for convergence to"
            " one. It does not say how it numbers orientations, which shapes this input.",
        ),
    ]


def _by_width(name: str, caption: str, sweeps: dict[str, list[Trial]]) -> Curves:
    def series(score: Callable[[Trial], np.ndarray], trials: list[Trial]) -> Series:
        return np.array([trial.recipe.width for trial in trials]), np.column_stack([score(t) for t in trials])

    panels = {
        title: {label: series(score, trials) for label, trials in sweeps.items()}
        for title, score in _SCORES.items()
    }
    return Curves(name, caption, "width", "", panels)
