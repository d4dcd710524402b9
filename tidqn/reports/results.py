"""An evaluation's games, gathered by variant and by cell. A cell is one run against one test seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tidqn.evaluation.results import RESERVED_COLUMNS, Conditions, Evaluation, Played, family, find_baseline
from tidqn.reports.statistics import Spread, spread
from tidqn.teaching.report_parts import Metric

_CORE_METRICS = {
    "score": Metric("Score", better="higher"),
    "broken_constraints": Metric("Hard constraints broken", better="lower"),
    "clipped_reward": Metric("Clipped return"),
}
_LENGTH = {"steps": Metric("Episode length")}


class Variant:
    """The runs of one recipe. A metric that a game or cell does not have reads NaN."""

    def __init__(self, name: str, played: Sequence[Played]) -> None:
        self.name = name
        self.played = sorted(played, key=lambda one: one.run.train_seed)
        self.runs = [one.run for one in self.played]
        self._sizes = [len(one.games["episode"]) for one in self.played]
        self.games = sum(self._sizes)
        """How many were played."""
        self.train_seeds = [run.train_seed for run in self.runs]
        seeds, test = np.unique(self.column("test_seed"), return_inverse=True)
        self.test_seeds: list[int] = seeds.astype(int).tolist()
        train = np.repeat(np.arange(len(self.runs)), self._sizes)
        cells, self._cell_of_game = np.unique(train * len(seeds) + test, return_inverse=True)
        self._run_of_cell, self._test_of_cell = np.divmod(cells, len(seeds))

    @property
    def budget(self) -> str:
        """Training steps, as in `500k` or, after a transfer, `20M + 5M`."""
        run = self.runs[0]
        return " + ".join(map(short, [run.steps] if run.base_steps == 0 else [run.base_steps, run.steps]))

    def column(self, name: str) -> np.ndarray:
        """A column of `episodes.csv`, in the order of training seed, test seed and episode."""
        parts = zip(self.played, self._sizes, strict=True)
        return np.concatenate([one.games.get(name, np.full(size, np.nan)) for one, size in parts])

    def spread(self, metric: str) -> Spread:
        """Mean, standard deviation, minimum and maximum over the cells."""
        return spread(self._cells(metric))

    def count(self, metric: str) -> int:
        """The events, or else the games, behind a metric."""
        return int(self._totals(metric)[1].sum())

    def by_seed(self, metric: str) -> np.ndarray:
        """For each training seed, the mean of its cells."""
        cells = self._cells(metric)
        return _ratios(self._run_of_cell, np.nan_to_num(cells), ~np.isnan(cells))

    def grid(self, metric: str, most: int) -> np.ndarray:
        """The cells of the first `most` training seeds by the first `most` test seeds."""
        grid = np.full((min(most, len(self.train_seeds)), min(most, len(self.test_seeds))), np.nan)
        shown = (self._run_of_cell < most) & (self._test_of_cell < most)
        grid[self._run_of_cell[shown], self._test_of_cell[shown]] = self._cells(metric)[shown]
        return grid

    def _cells(self, metric: str) -> np.ndarray:
        return _ratios(self._cell_of_game, *self._totals(metric))

    def _totals(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        if any(metric in one.games for one in self.played):
            sums = self.column(metric)
            return np.nan_to_num(sums), ~np.isnan(sums)
        sums, counts = self.column(f"{metric}_sum"), self.column(f"{metric}_count")
        known = ~np.isnan(sums + counts)
        return np.where(known, sums, 0), np.where(known, counts, 0)


@dataclass(frozen=True)
class Results:
    """What a report is about."""

    variants: Sequence[Variant]
    """Baselines first."""
    metrics: Mapping[str, Metric]
    conditions: str
    """The environment and the protocol, in words."""


def gather(evaluation: Evaluation, described: Mapping[str, Metric]) -> Results:
    by_name = defaultdict(list)
    for one in evaluation.played:
        if one.games:
            by_name[one.run.variant].append(one)
    chosen = find_baseline(evaluation.baseline, list(by_name))
    names = sorted(by_name, key=lambda name: (name != chosen, family(name) != chosen))
    columns = dict.fromkeys(name for one in evaluation.played for name in one.games)
    found = {}
    for column in columns:
        stem, _, suffix = column.rpartition("_")
        paired = suffix in ("sum", "count") and {f"{stem}_sum", f"{stem}_count"} <= columns.keys()
        if paired and stem not in columns:
            found[stem] = Metric(_title(stem), group="Means over events")
        elif column not in RESERVED_COLUMNS:
            found[column] = Metric(_title(column))
    titled = {name: metric for name, metric in {**_CORE_METRICS, **described}.items() if name in found}
    rest = {name: metric for name, metric in found.items() if name not in titled and name not in _LENGTH}
    metrics = titled | rest | {name: metric for name, metric in _LENGTH.items() if name in found}
    variants = [Variant(name, by_name[name]) for name in names]
    return Results(variants, metrics, _in_words(evaluation.conditions, variants))


def _in_words(conditions: Conditions | None, variants: Sequence[Variant]) -> str:
    """An environment may end its episodes long before the limit, which then says nothing of them."""
    if conditions is None:
        return "an unknown environment and protocol"
    lengths = np.concatenate([np.zeros(0), *(variant.column("steps") for variant in variants)])
    longest = lengths.max() if len(lengths) else np.nan
    if not longest < (conditions.protocol.max_steps or np.inf):
        return str(conditions)
    protocol = conditions.protocol.model_copy(update={"max_steps": None})
    return f"{conditions.model_copy(update={'protocol': protocol})}; the longest took {longest:,.0f} steps"


def short(steps: int | None) -> str:
    if steps is None:
        return "unknown"
    for size, letter in ((10**6, "M"), (10**3, "k")):
        if steps >= size and steps % (size // 100) == 0:
            return f"{steps / size:g}{letter}"
    return f"{steps:,}"


def _title(column: str) -> str:
    return column.replace("_", " ").capitalize()


def _ratios(groups: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    totals = np.bincount(groups, counts)
    return np.divide(np.bincount(groups, sums), totals, out=np.full(len(totals), np.nan), where=totals > 0)
