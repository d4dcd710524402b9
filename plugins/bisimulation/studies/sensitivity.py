"""Appendix C.4: do the representations depend on how the network is optimized?"""

import numpy as np

from tidqn.plugins.bisimulation.studies.evidence import Claim, Curves, Report, peak
from tidqn.plugins.bisimulation.studies.lab import Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Recipe

SETTINGS = Recipe
WIDTHS = (50,)
_VARIED = {
    "target_update": ("C.4.1", "target network's period", (10, 50, 150)),
    "batch_size": ("C.4.2", "batch size", (10, 32, 128)),
    "learning_rate": ("C.4.3", "learning rate", (1e-4, 1e-3, 1e-2)),
}
_SHOWN = ("c_K(d_fix)", "c_Q*", "c_Rew", "c_TV")
_LAYERS = {"hidden": 0, "output": -1}
_SAME = 0.05


def study(lab: Lab) -> Report:
    def train(**changes: float) -> Trial:
        return lab.train("frozenlake-4x4", "OH", width=lab.widths[-1], snapshots=40, **changes)  # type: ignore[arg-type]

    base = train()
    sweeps = {
        key: [base, *(train(**{key: value}) for value in values[1:])]
        for key, (_, _, values) in _VARIED.items()
    }
    claims = []
    for key, (section, name, values) in _VARIED.items():
        last, span = sweeps[key][-1], f"{values[-1]:g} less {values[0]:g}"
        for title, layer in _LAYERS.items():
            changes = {one: (last.curve(one, layer) - base.curve(one, layer))[:, -1] for one in _SHOWN}
            if title == "output" or key == "target_update":
                text = f"The {name} leaves the final {title} layer as it is."
                what = f"Largest change of a last coefficient, {span}"
                claims.append(
                    Claim(section, text, what, np.abs([*changes.values()]).max(axis=0), below=_SAME)
                )
            else:
                claims += [
                    Claim(
                        section,
                        f"A higher {name} raises the hidden layer's final {one}.",
                        f"Last {one}, {span}",
                        change,
                        0,
                    )
                    for one, change in changes.items()
                ]
    slow = sweeps["target_update"][-1]
    text, what = "Rarer copies of the target make Q converge later.", "Episode of convergence, 150 less 10"
    claims.append(Claim("C.4.1", text, what, slow.converged_at() - base.converged_at(), 0))
    for one in ("c_Rew", "c_K(d_fix)"):
        large, small = (
            peak(c) - c[:, -1] for c in (sweeps["batch_size"][-1].curve(one, -1), base.curve(one, -1))
        )
        text = f"With a large batch, the output's {one} overshoots."
        claims.append(Claim("C.4.2", text, "Peak less last, 128 less 10", large - small, 0))
    return Report(
        "Sensitivity to the optimizer",
        "Do the target network's period, the batch size and the learning rate change what the layers learn?",
        sorted(claims, key=lambda claim: claim.section),
        [
            Curves(
                key.replace("_", "-"),
                f"Coefficients by the {name}.",
                "episode",
                "",
                {
                    f"{one}, {title}": {
                        f"{value:g}": (trial.episodes, trial.curve(one, layer))
                        for value, trial in zip(values, sweeps[key], strict=True)
                    }
                    for title, layer in _LAYERS.items()
                    for one in _SHOWN
                },
                columns=len(_SHOWN),
            )
            for key, (_, name, values) in _VARIED.items()
        ],
        [
            "All runs are on FrozenLake 4x4 (OH), and change one setting of table D.1. A setting that you "
            "fix with --set does not vary.",
            "The thesis gives its batch sizes only in figures that we did not have, so 32 and 128 are ours.",
            "The claims compare the two ends of each range. The value between them need not lie between.",
            f"We take 'no significant impact' as a change below {_SAME} in each of {', '.join(_SHOWN)}.",
        ],
    )
