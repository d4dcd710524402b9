"""What the controls say: how much of a variant's score its rules earn, and how much its network."""

from collections.abc import Sequence

import numpy as np

from tidqn.evaluation.results import NETWORK_ALONE, RULES_ALONE
from tidqn.reports.formats import decimals_for, number
from tidqn.reports.results import Results, Variant
from tidqn.teaching.report_parts import Cell, Table

_MEANING = (
    "These variants play under action masks from their graphs, and a verdict is on the rules and the network "
    "together. Rules alone is random play among the allowed actions: what the graph's author earned with no "
    "learning. Network alone is the trained network with its masks off: what it has learned to do unaided. "
    "All are mean scores. Controls have few episodes and no interval."
)


class Controls:
    def __init__(self, results: Results, pairs: Sequence[tuple[Variant, Variant]]) -> None:
        self._variants = [one for one in results.variants if any(run.controls for run in one.runs)]
        baselines = {variant: baseline.spread("score").mean for variant, baseline in pairs}
        rows: list[list[Cell]] = []
        notes = [_MEANING]
        self.lines: list[str] = []
        """For a terminal."""
        for one in self._variants:
            alone = [_scores(one, name) for name in (RULES_ALONE, NETWORK_ALONE)]
            means = [one.spread("score").mean, *(float(np.mean(scores or np.nan)) for scores in alone)]
            rows.append([one.name, *means, baselines.get(one), max(map(len, alone))])
            notes.append(_gain(one.name, np.subtract(means, baselines.get(one, np.nan))))
            both, rules, network = (number(mean, decimals_for(means)) for mean in means)
            self.lines.append(
                f"{one.name} scores {both} under its masks. Its rules alone, at random, score {rules}, and "
                f"its network alone {network}. {notes[-1]}".strip()
            )
        header = ["Variant", "Together", "Rules alone", "Network alone", "Baseline", "Episodes per control"]
        title, note = "Controls: the rules or the network?", " ".join(filter(None, notes))
        self.table = Table("controls", title, header, rows, note) if rows else None

    @property
    def warnings(self) -> list[str]:
        faults = (
            f"The control '{name}' of '{one.name}' could not be played: {control.fault:.300}"
            for one in self._variants
            for run in one.runs
            for name, control in run.controls.items()
            if control.fault
        )
        partial = (
            f"Only some runs of '{one.name}' have controls."
            for one in self._variants
            if not all(run.controls for run in one.runs)
        )
        return [*dict.fromkeys(faults), *partial]


def _gain(name: str, gains: np.ndarray) -> str:
    """`gains` over the baseline are those of the whole agent, of its rules and of its network."""
    if np.isnan(gains).any() or gains[0] <= 0:
        return ""
    rules, network = map(_share, gains[1:] / gains[0])
    return (
        f"Of the gain of '{name}' over its baseline, the rules alone give {rules}, and "
        f"the network alone {network}."
    )


def _scores(variant: Variant, name: str) -> list[float]:
    controls = (run.controls[name] for run in variant.runs if name in run.controls)
    return [game["score"] for control in controls for game in control.games if "score" in game]


def _share(share: float) -> str:
    return "none" if share < 0.005 else "all" if share > 0.995 else f"{share:.0%}"
