"""Appendix C.4: do the representations depend on how the network is optimized?"""

from functools import partial
from typing import Any

import numpy as np

from tidqn.plugins.bisimulation.studies.evidence import Report, peak
from tidqn.plugins.bisimulation.studies.lab import LAYERS, Lab
from tidqn.plugins.bisimulation.studies.recipes import Recipe

SETTINGS = Recipe
WIDTHS = (50,)
_VARIED: dict[str, tuple[str, str, Any]] = {
    "target_update": ("C.4.1", "target network's period", (10, 50, 150)),
    "batch_size": ("C.4.2", "batch size", (10, 32, 128)),
    "learning_rate": ("C.4.3", "learning rate", (1e-4, 1e-3, 1e-2)),
}
_SHOWN = ("c_K(d_fix)", "c_Q*", "c_Rew", "c_TV")
_SAME = 0.05


def study(lab: Lab) -> Report:
    train = partial(lab.train, "frozenlake-4x4", "OH", width=lab.widths[-1], snapshots=40)
    question = (
        "Do the target network's period, the batch size and the learning rate change what the layers learn?"
    )
    report, base = Report("Sensitivity to the optimizer", question), train()
    for key, (section, name, values) in _VARIED.items():
        trials = [base, *(train(**{key: value}) for value in values[1:])]
        last, span = trials[-1], f"{values[-1]:g} less {values[0]:g}"
        lacks = f"--set fixed the {name}" if key in lab.overrides else last.copy(1)[1]
        panels = {}
        for title, layer in LAYERS.items():
            changes = {one: (last.curve(one, layer) - base.curve(one, layer))[:, -1] for one in _SHOWN}
            if title == "output" or key == "target_update":
                text = f"The {name} leaves the final {title} layer as it is."
                claim = report.claim(section, text, below=_SAME)
                largest = np.abs([*changes.values()]).max(axis=0)
                claim.test(f"Largest change of a last coefficient, {span}", largest, lacks)
            else:
                for one, change in changes.items():
                    text = f"A higher {name} raises the hidden layer's final {one}."
                    report.claim(section, text, 0).test(f"Last {one}, {span}", change, lacks)
            for one in _SHOWN:
                panels[f"{one}, {title}"] = {
                    f"{getattr(t.recipe, key):g}": (t.episodes, t.curve(one, layer)) for t in trials
                }
        report.curves(key.replace("_", "-"), f"Coefficients by the {name}.", panels, columns=len(_SHOWN))
        if key == "target_update":
            claim = report.claim(section, "Rarer copies of the target make Q converge later.", 0)
            delay = last.converged_at() - base.converged_at()
            claim.test(f"Episode of convergence, {span}", delay, lacks or last.speed_up(base)[1])
        for one in ("c_Rew", "c_K(d_fix)") * (key == "batch_size"):
            large, small = (peak(c) - c[:, -1] for c in (last.curve(one, -1), base.curve(one, -1)))
            claim = report.claim(section, f"With a large batch, the output's {one} overshoots.", 0)
            claim.test(f"Peak less last, {span}", large - small, lacks)
    report.choices = [
        "All runs are on FrozenLake 4x4 (OH), and change one setting of table D.1. A setting that you "
        "fix with --set does not vary.",
        "The thesis gives its batch sizes only in figures that we did not have, so 32 and 128 are ours.",
        "The claims compare the two ends of each range. The value between them need not lie between.",
        f"We take 'no significant impact' as a change below {_SAME} in each of {', '.join(_SHOWN)}.",
    ]
    return report
