"""The top of a report: the overall answer, and each variant's effect on the score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from tidqn.evaluation.results import BASELINE, find_baseline, spelt_as
from tidqn.reports import charts
from tidqn.reports.comparisons import HELPED, HURT, NO_DIFFERENCE, UNDECIDED, Comparison, Estimate
from tidqn.reports.formats import counted, decimals_for, listed, number, p_value
from tidqn.reports.results import Results
from tidqn.reports.statistics import ALPHA, FEWEST_SEEDS
from tidqn.teaching.report_parts import Chart

_MOST_NAMED = 4


@dataclass(frozen=True)
class Headline:
    results: Results
    estimates: Mapping[str, Estimate]
    comparisons: Sequence[Comparison]
    """These two are of the score."""
    chosen: str | None
    masked: Sequence[str]
    """The variants that were tested under a plugin's action masks."""
    advice: Sequence[str]
    """How each variant that has advice did against it."""

    @property
    def answer(self) -> str:
        if not self.comparisons:
            scores = [f"'{name}' scores {number(found.iqm)}" for name, found in self.estimates.items()]
            nothing = "no other variant" if self.advice else "nothing"
            return " ".join([f"There is {nothing} to compare.", *(f"{score}." for score in scores[:1])])
        parts = []
        for verdict, words in (
            (HELPED, "{} helped"),
            (HURT, "{} hurt"),
            (NO_DIFFERENCE, "no difference was found for {}"),
            (UNDECIDED, "there are too few seeds to tell for {}"),
        ):
            if names := [one.variant for one in self.comparisons if one.verdict == verdict]:
                parts.append(words.format(self._some(names)))
        return f"Score against {self._against}: {'; '.join(parts)}."

    @property
    def masks(self) -> str:
        if not self.masked:
            return ""
        whose = "its score is that of its" if len(self.masked) == 1 else "each score is that of"
        return f"Action masks were on for {listed(self.masked)}, so {whose} rules and network together."

    @property
    def seeds(self) -> str:
        counts = sorted({len(one.runs) for one in self.results.variants})
        if not counts:
            return ""
        fewest = f"{counts[0]:,} to " * (len(counts) > 1)
        text = f"Each variant has {fewest}{counted(counts[-1], 'training seed')}."
        if undecided := [one for one in self.comparisons if one.verdict == UNDECIDED]:
            among = f"With {len(self.comparisons)} comparisons, a" if len(self.comparisons) > 1 else "A"
            text += f" {among} verdict takes {undecided[0].seeds_needed} on each side."
        return text

    @property
    def reference(self) -> str:
        """Why the baseline is the baseline, unless it is called so."""
        if not self.comparisons:
            return ""
        names = [one.name for one in self.results.variants]
        found = find_baseline(self.chosen, names)
        text = ""
        if self.chosen and spelt_as(self.chosen, names) is None:
            text = f"The chosen baseline '{self.chosen}' has no episodes here. "
        if found is None:
            text += f"No variant is called {BASELINE}, so '{names[0]}' stands in. --baseline chooses another."
        elif found.casefold() != BASELINE:
            text += (
                f"'{found}' is the chosen baseline, which summary.json keeps until --baseline names another."
            )
        return text.strip()

    @property
    def sentences(self) -> list[tuple[str, str, str]]:
        """Each variant with its verdict and the reason."""
        return [(one.variant, one.verdict, verdict_sentence(one, self.estimates)) for one in self.comparisons]

    def chart(self) -> Chart:
        note = (
            "A dot is the difference of the interquartile means (IQM) over training seeds, and a bar its 95% "
            "bootstrap interval. p is from a permutation test and Welch's test"
        )
        note += ", adjusted for the number of variants." if len(self.comparisons) > 1 else "."
        compared = {name for one in self.comparisons for name in (one.variant, one.baseline)}
        if any(self.estimates[name].seeds < FEWEST_SEEDS for name in compared):
            note += f" Fewer than {FEWEST_SEEDS} seeds give no interval."
        if any(one.verdict in (NO_DIFFERENCE, UNDECIDED) for one in self.comparisons):
            note += " That no difference was shown does not mean that there is none."
        title = f"Effect on the score, against {self._against}"
        return Chart("effects", title, charts.effects(self.results.variants, self.comparisons), note)

    def plot(self) -> dict[str, object]:
        """The chart for a page to lay out as text, which fits any window. Places are percentages."""
        ends = [0.0, *(end for one in self.comparisons for end in (one.low, one.difference, one.high))]
        low, high = np.nanmin(ends), np.nanmax(ends)
        low, high = (low, high) if low < high else (-1, 1)
        ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low, high)
        places = decimals_for([one.difference for one in self.comparisons])

        def place(value: float) -> str:
            return f"{100 * (value - low) / (high - low):.2f}%"

        several = len({one.baseline for one in self.comparisons}) > 1
        rows = [
            {
                "variant": one.variant,
                "against": one.baseline if several else "",
                "seeds": f"{self.estimates[one.variant].seeds} vs {self.estimates[one.baseline].seeds}",
                "difference": "+" * (one.difference > 0) + number(one.difference, places),
                "interval": f"{number(one.low, places)} to {number(one.high, places)}",
                "p": p_value(one.p_value),
                "verdict": one.verdict,
                "dot": place(one.difference),
                "bar": None if math.isnan(one.low) else (place(one.low), place(one.high)),
            }
            for one in self.comparisons
        ]
        marks = [(place(tick), f"{tick + 0.0:,.10g}") for tick in ticks if low <= tick <= high]
        return {"rows": rows, "zero": place(0), "ticks": marks}

    @property
    def _against(self) -> str:
        baselines = {one.baseline for one in self.comparisons}
        return f"'{baselines.pop()}'" if len(baselines) == 1 else "the baseline with the nearest settings"

    def _some(self, names: Sequence[str]) -> str:
        if len(names) <= _MOST_NAMED:
            return listed(names)
        every = len(self.comparisons)
        return f"all {every} variants" if len(names) == every else f"{len(names)} of the {every} variants"


def verdict_sentence(one: Comparison, estimates: Mapping[str, Estimate]) -> str:
    scores = [estimates[one.variant].iqm, estimates[one.baseline].iqm]
    figures = (*scores, one.difference, one.low, one.high)
    ours, theirs, lead, low, high = (number(figure, decimals_for(scores)) for figure in figures)
    sentence = f"Its interquartile mean score is {ours} against {theirs} for {one.baseline}"
    if math.isnan(one.p_value):  # Too few seeds for a test.
        return f"{sentence}."
    sentence += f": a difference of {lead} (95% interval {low} to {high}, p = {p_value(one.p_value)})."
    if one.verdict != NO_DIFFERENCE:
        return sentence
    if not one.low <= 0 <= one.high:
        return f"{sentence} The interval leaves out zero, but p is not below {ALPHA}."
    return sentence + f" p is below {ALPHA}, but the interval includes zero." * (one.p_value < ALPHA)
