"""Section 3.2.2: what width, depth, encoding and replay do to the first layer."""

from collections.abc import Callable

import numpy as np

from tidqn.plugins.bisimulation.registry import ENCODINGS
from tidqn.plugins.bisimulation.studies.evidence import Report, Series, needs_both, peak
from tidqn.plugins.bisimulation.studies.lab import Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Recipe

SETTINGS = Recipe
WIDTHS = (1, 2, 3, 4, 8, 20, 50)
_GRID, _LAKE = "gridworld-3x3", "frozenlake-4x4"
_SECTION = "3.2.2.3"
_SCORES: dict[str, Callable[[Trial], np.ndarray]] = {
    "Peak c_K(d_fix)": lambda trial: peak(trial.curve("c_K(d_fix)")),
    "Peak c_TV": lambda trial: peak(trial.curve("c_TV")),
    "Last c_Q*": lambda trial: trial.curve("c_Q*")[:, -1],
    "Last c_Rew": lambda trial: trial.curve("c_Rew")[:, -1],
    "Last c_E": lambda trial: trial.curve("c_E")[:, -1],
    "Optimal policy found": lambda trial: (trial.optimal[:, -1] == 1).astype(np.float64),
}
_markov, _, _by_value, _by_reward, _by_input, _solved = _SCORES.values()
_WHOLE_CURVES = (
    "The thesis shows whole curves at width 47, and does not say at which episode it compares them. We "
    "compare peaks."
)
_CLOSE_TO_ONE = (
    "The thesis says 'close to 1', and notes that unscaled features lower it. The bound of 0.9 is our "
    "reading."
)
_CONVERGENCE = (
    "We ask for an optimal policy at the last snapshot, and the thesis for convergence to one. It does not "
    "say how it numbers orientations, which shapes this input."
)


def study(lab: Lab) -> Report:
    sweeps = {
        encoding: [
            lab.train(_GRID, encoding, width=width, snapshots=40)
            for width in (lab.widths[-3:] if encoding.startswith("F") else lab.widths)
        ]
        for encoding in ENCODINGS
    }
    deep = [lab.train(_GRID, "OH-FOH", width=width, depth=3, snapshots=40) for width in lab.widths[-5:]]
    question = "When does the first layer of a DQN come close to the coarsest Markov representation?"
    report = Report("Capacity, encoding and replay", question)
    _width_and_depth(report, sweeps["OH-FOH"], deep, sweeps["OH"][0])
    _encodings(report, sweeps)
    _by_width(report, "encoding", "The first of two layers on Gridworld 3x3, by width and encoding.", sweeps)
    depths = {"2 layers": sweeps["OH-FOH"], "4 layers": deep}
    _by_width(report, "depth", "The first layer on Gridworld 3x3 (OH)(F-OH), by width and depth.", depths)

    text = "A fixed replay memory leaves the final representation as it is."
    claim, panels = report.claim("C.1", text, -0.05, 0.05), {}
    grid, lake = sweeps["OH"][-1], lab.train(_LAKE, "OH", width=lab.widths[-1], snapshots=40)
    for domain, title, growing in [(_GRID, "Gridworld 3x3", grid), (_LAKE, "FrozenLake 4x4", lake)]:
        fixed = lab.train(domain, "OH", width=lab.widths[-1], replay_of=growing, snapshots=40)
        change = fixed.curve("c_K(d_fix)") - growing.curve("c_K(d_fix)")
        claim.test(f"Last c_K(d_fix), fixed less growing, {title}", change[:, -1])
        pair = {"growing replay": growing, "fixed replay": fixed}
        for name in ("c_Rew", "c_K(d_fix)", "c_Q*"):
            panels[f"{title}: {name}"] = {label: (t.episodes, t.curve(name)) for label, t in pair.items()}
    report.curves("replay", "The hidden layer, with its own and with a fixed replay.", panels)
    report.choices = [
        f"The thesis tries widths from 1 to 50 on four domains. We try {len(lab.widths)} on Gridworld "
        "3x3: the widest five with 4 layers, and the widest three with the (F) encodings.",
        "Peaks are taken over 40 snapshots, not over every episode.",
        "The just-right width is the least at which a fifth of the seeds end with an optimal policy.",
        "Each seed's fixed replay is the memory that the same seed ended with in the ordinary run.",
    ]
    return report


def _just_right(trials: list[Trial]) -> tuple[Trial, str]:
    solved = [trial for trial in trials if _solved(trial).mean() >= 0.2]
    return (solved[0], "") if solved else (trials[-1], "no width was just right")


def _width_and_depth(report: Report, shallow: list[Trial], deep: list[Trial], narrowest: Trial) -> None:
    (right, lacks), (deep_right, deep_lacks), wide = _just_right(shallow), _just_right(deep), shallow[-1]
    widths = f"width {right.recipe.width} less width {wide.recipe.width}"
    unpaired = lacks or needs_both(right.recipe.width, wide.recipe.width)
    claim = report.claim(_SECTION, "A just-right layer ends closer to the Q-values than a wide one.", 0)
    claim.test(f"Last c_Q*, {widths}", _by_value(right) - _by_value(wide), unpaired)
    claim = report.claim(_SECTION, "A just-right layer gets closer to bisimilarity than a wide one.", 0)
    claim.test(f"Peak c_K(d_fix), {widths}", _markov(right) - _markov(wide), unpaired)
    claim = report.claim(_SECTION, "At just-right widths, 2 layers get closer to bisimilarity than 4.", 0)
    what = f"Peak c_K(d_fix), 2 layers of {right.recipe.width} less 4 of {deep_right.recipe.width}"
    claim.test(what, _markov(right) - _markov(deep_right), lacks or deep_lacks)
    claim = report.claim(_SECTION, "At large widths, 4 layers get closer than 2.", 0, differs=_WHOLE_CURVES)
    what = f"Peak c_K(d_fix), 4 layers less 2, width {wide.recipe.width}"
    claim.test(what, _markov(deep[-1]) - _markov(wide))
    scatter = [np.abs(_markov(trial) - _markov(trial).mean()) for trial in (deep[-1], wide)]
    claim = report.claim(_SECTION, "More layers make the first one vary more between seeds.", 0)
    claim.test("Absolute deviation of that peak, 4 layers less 2", scatter[0] - scatter[1])
    claim = report.claim(_SECTION, "A single unit ends up grouping by immediate reward.", 0)
    width, lead = narrowest.recipe.width, _by_reward(narrowest) - _by_value(narrowest)
    claim.test(f"Last c_Rew less last c_Q*, width {width} (OH)", lead, "no run has width 1" * (width > 1))


def _encodings(report: Report, sweeps: dict[str, list[Trial]]) -> None:
    wide = {encoding: trials[-1] for encoding, trials in sweeps.items()}
    for better, worse in [("OH-N", "OH-FOH"), ("OH-FOH", "OH")]:
        text = f"A wide layer gets closer to bisimilarity with {better} than with {worse}."
        what = f"Difference in peak c_K(d_fix), width {wide[better].recipe.width}"
        report.claim(_SECTION, text, 0).test(what, _markov(wide[better]) - _markov(wide[worse]))
    text = "With coordinates, the first layer mirrors its input."
    report.claim(_SECTION, text, 0.9, differs=_CLOSE_TO_ONE).test("Last c_E (F)", _by_input(wide["F"]))
    few = report.claim(_SECTION, "One-hot states need fewer than 5 units.", 0.2)
    many = report.claim(_SECTION, "Coordinates need more than 20 units.", below=0.2, differs=_CONVERGENCE)
    for claim, encoding, width in [(few, "OH", 4), (many, "F", 20)]:
        trial = min(sweeps[encoding], key=lambda trial: abs(trial.recipe.width - width))
        what = f"Share of seeds with an optimal policy, width {trial.recipe.width} ({encoding})"
        claim.test(what, _solved(trial), f"no run has width {width}" * (trial.recipe.width != width))


def _by_width(report: Report, name: str, caption: str, sweeps: dict[str, list[Trial]]) -> None:
    def series(score: Callable[[Trial], np.ndarray], trials: list[Trial]) -> Series:
        return np.array([trial.recipe.width for trial in trials]), np.column_stack([score(t) for t in trials])

    panels = {
        title: {label: series(score, trials) for label, trials in sweeps.items()}
        for title, score in _SCORES.items()
    }
    report.curves(name, caption, panels, x="width")
