"""Section 5.2: values of the superfluous feature that training never showed."""

from itertools import product

import numpy as np

from tidqn.plugins.bisimulation.measures import optimal_actions, optimal_q
from tidqn.plugins.bisimulation.studies.dense import activations
from tidqn.plugins.bisimulation.studies.evidence import Report, needs_both
from tidqn.plugins.bisimulation.studies.lab import Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Recipe, thesis_auxiliary

SETTINGS = Recipe
WIDTHS = (5, 10, 15, 65)
SCALES = np.array([1, 2, 4, 6, 8, 10, 25, 50, 100, 500, 1000])
SAMPLES = 1000
_GRID, _ENCODINGS = "gridworld-3x3", ("OH", "OH-N")
_SMALL, _MODERATE, _LARGE = SCALES <= 2, (SCALES >= 2) & (SCALES <= 10), SCALES >= 100


def study(lab: Lab) -> Report:
    shares = {}
    for encoding, width, pulled in product(_ENCODINGS, lab.widths, (False, True)):
        loss = thesis_auxiliary(_GRID, width) if pulled else None
        trial = lab.train(_GRID, encoding, width=width, auxiliary=loss, snapshots=1)
        shares[encoding, width, pulled] = optimal_shares(trial)
    narrow, wide, middle = lab.widths[0], lab.widths[-1], lab.widths[len(lab.widths) // 2]
    question = "Does a DQN still act optimally when a superfluous feature takes values far from those it saw?"
    report, alone = Report("Robustness to unseen feature values", question), needs_both(narrow, wide)
    generalises = report.claim("5.2.2.1", "Narrow layers generalise better.", 0)
    helps = report.claim("5.2.2.2", "The auxiliary loss helps on small and moderate intervals.", 0)
    hurts = report.claim("5.2.2.2", "The auxiliary loss hurts on large intervals.", 0)
    worse = report.claim("5.2.2.2", "With the loss, a wide layer does worse on large intervals.", 0)
    cramps = report.claim("5.2.2.2", "The loss hurts a very narrow layer on small intervals.", 0)
    for encoding in _ENCODINGS:
        gain = np.array([shares[encoding, w, True] - shares[encoding, w, False] for w in lab.widths])
        wider, above = gain[-max(1, len(gain) - 1) :].mean(axis=0), f"widths above {narrow} ({encoding})"
        lead = (shares[encoding, narrow, False] - shares[encoding, wide, False]).mean(axis=1)
        generalises.test(f"Share over all scales, width {narrow} less {wide} ({encoding})", lead, alone)
        what = f"Share at scales 2 to 10, with less without, {above}"
        helps.test(what, wider[:, _MODERATE].mean(axis=1), alone)
        what = f"Share at scales from 100, without less with, {above}"
        hurts.test(what, -wider[:, _LARGE].mean(axis=1), alone)
        lead = (shares[encoding, middle, True] - shares[encoding, wide, True])[:, _LARGE].mean(axis=1)
        what = f"Share at scales from 100, width {middle} less {wide} ({encoding})"
        worse.test(what, lead, needs_both(middle, wide))
        what = f"Share at scales 1 and 2, without less with, width {narrow} ({encoding})"
        cramps.test(what, -gain[0][:, _SMALL].mean(axis=1))
    panels = {
        f"{encoding}, width {width}": {
            "no auxiliary loss": (SCALES, shares[encoding, width, False]),
            "auxiliary loss": (SCALES, shares[encoding, width, True]),
        }
        for encoding, width in product(_ENCODINGS, lab.widths)
    }
    caption = (
        "Gridworld 3x3, with the feature drawn from an interval that is a multiple of the one in training."
    )
    report.curves(
        "robustness", caption, panels, x="scale", y="share of optimal actions", columns=len(lab.widths)
    )
    report.choices = [
        f"Each network is tested on 32 non-terminal ground states, with {SAMPLES:,} values a scale.",
        "The thesis has more widths, with 30 seeds without the loss and 10 with it.",
        "The loss follows table A.3.",
    ]
    return report


def optimal_shares(trial: Trial) -> np.ndarray:
    """The share of optimal greedy actions, [seeds, scales]. The superfluous feature is the last input."""
    domain = trial.domain
    ground = np.flatnonzero(~domain.terminal & (domain.features[:, -1] == 0))
    best = np.repeat(optimal_actions(optimal_q(domain.mdp, trial.recipe.gamma))[ground], SAMPLES, axis=0)
    inputs, span = np.repeat(domain.features[ground], SAMPLES, axis=0), domain.features[:, -1].max()
    rng, shares = np.random.default_rng(0), []
    for scale in SCALES:
        inputs[:, -1] = span * (0.5 + scale * rng.uniform(-0.5, 0.5, len(inputs)))
        values = (activations(last, trial.runs.sizes, inputs)[-1] for last in trial.runs.parameters[:, -1])
        shares.append([best[np.arange(len(best)), q.argmax(axis=1)].mean() for q in values])
    return np.transpose(shares)
