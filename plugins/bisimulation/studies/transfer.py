"""Section 5.1: transfer of a trained network to a related domain."""

from functools import partial
from itertools import product
from typing import NamedTuple, get_args

import numpy as np

from tidqn.plugins.bisimulation.studies.dqn import TransferMode
from tidqn.plugins.bisimulation.studies.evidence import Report, Series, needs_both
from tidqn.plugins.bisimulation.studies.lab import Lab, Trial
from tidqn.plugins.bisimulation.studies.recipes import Recipe, thesis_auxiliary

SETTINGS = Recipe
WIDTHS = (3, 5, 10, 30, 65)
_GRID, _LAKE = "gridworld-3x3", "frozenlake-4x4"
_CHANGES, _ENCODINGS = ("t", "r", "rt"), ("OH", "OH-N", "OH-FOH")
_MODES: tuple[TransferMode, ...] = get_args(TransferMode)
_PRETRAINING = {"no auxiliary loss": False, "auxiliary loss": True}
_OURS = (
    "The thesis gives the changes of R and T only in a figure that we did not have, so both domains are ours."
)


class _Case(NamedTuple):
    change: str = "t"
    mode: TransferMode = "new-output"
    pulled: bool = False
    encoding: str = "OH"
    domain: str = _GRID


def study(lab: Lab) -> Report:
    cases = [_Case(*case) for case in product(_CHANGES, _MODES, (False, True))]
    cases += [_Case(encoding=encoding) for encoding in _ENCODINGS[1:]]
    cases += [_Case(c, pulled=pulled, domain=_LAKE) for c, pulled in product(("r", "rt"), (False, True))]
    sources: dict[tuple[str, str, bool, int], Trial] = {}
    trials: dict[_Case, list[Trial]] = {case: [] for case in cases}
    for case, width in product(cases, lab.widths):
        key = (case.domain, case.encoding, case.pulled, width)
        if key not in sources:
            loss = thesis_auxiliary(case.domain, width) if case.pulled else None
            sources[key] = lab.train(case.domain, case.encoding, width=width, auxiliary=loss, snapshots=1)
        related, start = f"{case.domain}-{case.change}", (sources[key], case.mode)
        share = 0.25 if case.domain == _GRID else 1
        trials[case].append(
            lab.train(related, case.encoding, width=width, transfer=start, share=share, snapshots=30)
        )
    errors = {case: np.column_stack([trial.mean_error() for trial in trials[case]]) for case in cases}

    def by_width(case: _Case) -> Series:
        return np.array(lab.widths), errors[case]

    def by_pretraining(case: _Case) -> dict[str, Series]:
        return {label: by_width(case._replace(pulled=pulled)) for label, pulled in _PRETRAINING.items()}

    modes = {f"{c.upper()}, {mode}": by_pretraining(_Case(c, mode)) for c, mode in product(_CHANGES, _MODES)}
    others = {f"FrozenLake {c.upper()}": by_pretraining(_Case(c, domain=_LAKE)) for c in ("r", "rt")}
    others["Gridworld T, no auxiliary loss"] = {e: by_width(_Case(encoding=e)) for e in _ENCODINGS}
    curves = {
        f"{mode}, {label}": {
            f"width {t.recipe.width}": (t.episodes, t.error) for t in trials[_Case("t", mode, pulled)]
        }
        for (label, pulled), mode in product(_PRETRAINING.items(), _MODES)
    }
    question = "Does a hidden layer closer to the coarsest Markov representation serve a changed task better?"
    report = Report("Transfer to related domains", question)
    _claims(report, errors, lab.widths)
    over_widths = partial(report.curves, x="width", y="mean L1 error", log_y=True)
    over_widths("modes", "Gridworld 3x3 (OH), by related domain and mode.", modes)
    caption = "Retraining on Gridworld T (OH)."
    report.curves("retraining", caption, curves, y="L1 error", log_x=False, log_y=True)
    over_widths("others", "Other domains and encodings, in the mode new-output.", others)
    report.choices = [
        "The modes: output-only copies both layers and retrains the output; new-output copies and "
        "freezes the hidden layer under a fresh output; all copies and retrains both.",
        "The error of a run is its L1 error against the related domain's Q*, averaged over retraining.",
        "The thesis does not say how long it retrains. Gridworlds retrain for a quarter of the "
        "table's episodes and FrozenLake for all, with a new replay memory and new exploration.",
        "FrozenLake and the other encodings run in one mode only. The changes that make Gridworld R "
        "and T and FrozenLake RT are our own, with the properties that the thesis states.",
    ]
    return report


def _claims(report: Report, errors: dict[_Case, np.ndarray], widths: list[int]) -> None:
    small, moderate, wide = (int(np.abs(np.array(widths) - width).argmin()) for width in (5, 30, 65))
    no_small, no_moderate = (needs_both(widths[place], widths[wide]) for place in (small, moderate))
    plain, top = errors[_Case()], f"width {widths[wide]}"
    from_small, to_moderate = f"width {widths[small]} less {top}", f"{top} less width {widths[moderate]}"
    for encoding in _ENCODINGS[1:]:
        error = errors[_Case(encoding=encoding)]
        claim = report.claim("5.1.2.1", f"With {encoding}, wide layers transfer best.", 0)
        claim.test(f"Error on T, {from_small}", error[:, small] - error[:, wide], no_small)
        claim = report.claim("5.1.2.1", f"Wide layers transfer worse with {encoding} than with OH.", 0)
        claim.test(f"Error on T, {encoding} less OH, {top}", error[:, wide] - plain[:, wide])
    claim = report.claim("5.1.2.1", "With OH, a moderate layer transfers better than a wide one.", 0)
    claim.test(f"Error on T, {to_moderate}", plain[:, wide] - plain[:, moderate], no_moderate)

    kept, free = errors[_Case(mode="output-only")], errors[_Case(mode="all")]
    alike = partial(report.claim, "5.1.2.1", above=-0.01, below=0.01)
    claim = alike("With the output copied too, large enough widths do alike.")
    claim.test(f"Error on T, output-only, {to_moderate}", kept[:, wide] - kept[:, moderate], no_moderate)
    claim = alike("With the output copied, freezing a wide hidden layer changes little.")
    claim.test(f"Error on T, output-only less all, {top}", kept[:, wide] - free[:, wide])
    others = np.maximum(errors[_Case("r")], errors[_Case("rt")])
    claim = report.claim("5.1.2.1", "Under a fresh output, T is the hardest domain.", 0, differs=_OURS)
    claim.test(f"Error on T less the larger on R and RT, {top}", plain[:, wide] - others[:, wide])

    claim = report.claim("5.1.2.2", "Pretraining with the auxiliary loss improves transfer.", 0)
    for case in errors:
        if case.mode == "new-output" and case.pulled:
            gain = (errors[case._replace(pulled=False)] - errors[case]).mean(axis=1)
            claim.test(f"Error without less with, mean over widths, {case.domain}-{case.change}", gain)
    gain = plain - errors[_Case(pulled=True)]
    claim = report.claim("5.1.2.2", "Small layers gain the most.", 0)
    claim.test(f"That gain on T, {from_small}", gain[:, small] - gain[:, wide], no_small)
