"""What the controls say: how much of a variant's score its rules earn, and how much its network."""

from collections.abc import Iterator, Sequence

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
        self._baselines = {variant: baseline.spread("score").mean for variant, baseline in pairs}

    @property
    def table(self) -> Table | None:
        rows: list[list[Cell]] = [
            [
                one.name,
                one.spread("score").mean,
                _mean(one, RULES_ALONE),
                _mean(one, NETWORK_ALONE),
                self._baselines.get(one),
                max(len(_scores(one, name)) for name in (RULES_ALONE, NETWORK_ALONE)),
            ]
            for one in self._variants
        ]
        header = ["Variant", "Together", "Rules alone", "Network alone", "Baseline", "Episodes per control"]
        note = " ".join(filter(None, [_MEANING, *map(self._gain, self._variants)]))
        return Table("controls", "Controls: the rules or the network?", header, rows, note) if rows else None

    @property
    def lines(self) -> Iterator[str]:
        """For a terminal."""
        for one in self._variants:
            means = [_mean(one, RULES_ALONE), _mean(one, NETWORK_ALONE), one.spread("score").mean]
            rules, network, both = (number(mean, decimals_for(means)) for mean in means)
            yield (
                f"{one.name} scores {both} under its masks. Its rules alone, at random, score {rules}, and "
                f"its network alone {network}. {self._gain(one)}"
            ).strip()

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

    def _gain(self, variant: Variant) -> str:
        baseline = self._baselines.get(variant, np.nan)
        if not (gain := variant.spread("score").mean - baseline) > 0:
            return ""
        rules, network = ((_mean(variant, name) - baseline) / gain for name in (RULES_ALONE, NETWORK_ALONE))
        if np.isnan(rules + network):
            return ""
        return (
            f"Of the gain of '{variant.name}' over its baseline, the rules alone give {_share(rules)}, and "
            f"the network alone {_share(network)}."
        )


def _scores(variant: Variant, name: str) -> list[float]:
    controls = (run.controls[name] for run in variant.runs if name in run.controls)
    return [game["score"] for control in controls for game in control.games if "score" in game]


def _mean(variant: Variant, name: str) -> float:
    return float(np.mean(_scores(variant, name) or np.nan))


def _share(share: float) -> str:
    return "none" if share < 0.005 else "all" if share > 0.995 else f"{share:.0%}"
