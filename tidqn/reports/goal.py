"""Steps to goal: how long each run trained before one of its tests reached a score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidqn.evaluation.results import RunRecord
from tidqn.reports.comparisons import compare, estimate, origins
from tidqn.reports.formats import listed
from tidqn.reports.results import Variant
from tidqn.reports.sections import comparison_table
from tidqn.teaching.report_parts import Cell, Section, Table

METRIC = "steps_to_goal"


def steps_to_goal(run: RunRecord, goal: float) -> tuple[int, bool]:
    """The steps at its first test with that score, or else at its last test, and which of the two."""
    passed = [steps for steps, score in run.tests if score >= goal]
    steps = passed[0] if passed else run.tests[-1][0]
    # A test comes a few steps after it is due, and those must not tell two variants apart.
    late = 0 if steps == run.steps else steps % run.settings.get("eval_every", 1)
    return (run.base_steps or 0) + steps - late, bool(passed)


class Goal:
    """Runs are compared up to a horizon, the earliest censoring, since until then all of them are known."""

    def __init__(self, score: float, variants: Sequence[Variant], pairs: Sequence[tuple[Variant, Variant]]):
        self._score, starts = score, origins(variants)
        self._variants = [one for one in variants if one not in starts]
        self.runs = {
            one.name: {run.train_seed: steps_to_goal(run, score) for run in one.runs if run.tests}
            for one in self._variants
        }
        censored = (steps for own in self.runs.values() for steps, reached in own.values() if not reached)
        self._horizon = min(censored, default=np.inf)
        values = {
            name: np.minimum([steps for steps, _ in own.values()], self._horizon, dtype=float)
            for name, own in self.runs.items()
        }
        self.estimates = {name: estimate(own) for name, own in values.items()}
        self.comparisons = compare(values, pairs, METRIC, "lower")

    @property
    def warnings(self) -> list[str]:
        found = []
        if names := [one.name for one in self._variants if not all(run.tests for run in one.runs)]:
            found.append(f"Steps to goal leave out the runs of {listed(names)} that have no tests on record.")
        runs = [run for one in self._variants for run in one.runs if run.tests]
        if len({(run.settings.get("eval_every"), run.settings.get("eval_episodes")) for run in runs}) > 1:
            found.append("The runs differ in eval_every or eval_episodes, which biases their steps to goal.")
        return found

    @property
    def lines(self) -> list[str]:
        verdicts = {one.variant: f" Against {one.baseline}: {one.verdict}." for one in self.comparisons}
        return [
            f"{name} reached a test score of {self._score:g} on {sum(hit for _, hit in own.values())} of "
            f"{len(own)} seeds. Its interquartile mean is "
            f"{'at least ' * any(not hit or steps > self._horizon for steps, hit in own.values())}"
            f"{self.estimates[name].iqm:,.0f} steps.{verdicts.get(name, '')}"
            for name, own in self.runs.items()
            if own
        ]

    def section(self) -> Section:
        table = comparison_table(METRIC, "Steps to goal", self.estimates, self.comparisons)
        if self._horizon < np.inf:
            limit = f"A run was censored at {self._horizon:,} steps, so no run counts as more than that."
            table = replace(table, note=f"{limit} {table.note}")
        rows: list[list[Cell]] = [
            [name, str(seed), steps, "yes" if reached else "no"]
            for name, own in self.runs.items()
            for seed, (steps, reached) in own.items()
        ]
        header = ["Variant", "Training seed", "Steps", "Reached"]
        note = "A run that did not reach the goal is censored: it has the steps of its last test."
        by_seed = Table("steps-to-goal", "Steps to goal, by training seed", header, rows, note)
        return Section("Steps to goal", [*self.lines, table, by_seed])
