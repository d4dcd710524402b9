"""What the controls say: how much of a variant's score its rules or advice earn, and how much its network."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tidqn.evaluation.results import ADVICE_ALONE, CONTROLS, NETWORK_ALONE, RULES_ALONE, Games, columns_of
from tidqn.reports.comparisons import HELPED, Comparison
from tidqn.reports.formats import counted, decimals_for, number
from tidqn.reports.results import Results, Variant
from tidqn.reports.statistics import margin_of_mean
from tidqn.teaching.report_parts import Cell, Table

FEWEST_EPISODES = 20
"""For an interval. Fewer can easily miss a failure that comes once in seven."""

_MEANINGS = {
    RULES_ALONE: "Rules alone is random play among the allowed actions: what the graph's author earned "
    "with no learning.",
    ADVICE_ALONE: "Advice alone follows the advice under the masks, and plays at random where there is none.",
    NETWORK_ALONE: "Network alone is the trained network without the graph's masks, and with no advice.",
}
_METHOD = (
    "The environment's own mask, if it has one, stays on. Low and high bound a 95% interval over the "
    "episodes and, if there are several, the runs."
)
_NO_NETWORK = (RULES_ALONE, ADVICE_ALONE)
"""Every run gives the same episodes under these."""


class Mean(NamedTuple):
    value: float
    margin: float
    """Half of its interval, or NaN."""
    runs: int
    episodes: int
    """Distinct pairs of test seed and episode."""

    def row(self, variant: str, part: str) -> list[Cell]:
        ends = self.value - self.margin, self.value + self.margin
        return [variant, part, self.value, *ends, "" if part in _NO_NETWORK else self.runs, self.episodes]

    def words(self, decimals: int) -> str:
        ends = (self.value - self.margin, self.value + self.margin)
        value, low, high = (number(one, decimals) for one in (self.value, *ends))
        return value if math.isnan(self.margin) else f"{value} ({low} to {high})"


class Controls:
    def __init__(self, results: Results, comparisons: Sequence[Comparison]) -> None:
        """`comparisons` are of the score."""
        self._variants = [one for one in results.variants if any(run.controls for run in one.runs)]
        named = {one.name: one for one in results.variants}
        beaten = {one.variant: named[one.baseline] for one in comparisons if one.verdict == HELPED}
        rows: list[list[Cell]] = []
        notes = []
        self.lines: list[str] = []
        """For a terminal."""
        for variant in self._variants:
            whole, alone = _whole(variant), _alone(variant)
            parts = {"together": whole, **alone}
            rows += [one.row(variant.name, name) for name, one in parts.items()]
            notes.append(_reading(variant.name, whole, alone, beaten.get(variant.name)))
            places = decimals_for([one.value for one in parts.values()])
            scores = [f"{name} {one.words(places)}" for name, one in parts.items()]
            self.lines.append(f"Mean scores of {variant.name}: {'; '.join(scores)}. {notes[-1]}".strip())
        shown = {one.name for one in self._variants}
        baselines = {one.baseline for one in comparisons if one.variant in shown} - shown
        rows += [_whole(named[name]).row(name, "whole agent") for name in sorted(baselines)]
        header = ["Variant", "What plays", "Mean score", "Low", "High", "Runs", "Distinct episodes"]
        notes += [text for name, text in _MEANINGS.items() if any(row[1] == name for row in rows)]
        title, note = "Controls: the rules or the network?", " ".join(filter(None, [*notes, _METHOD]))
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


def _whole(variant: Variant) -> Mean:
    return _mean([one.games for one in variant.played], variant.by_seed("score"))


def _alone(variant: Variant) -> dict[str, Mean]:
    found = {}
    for name in CONTROLS:
        tables = [columns_of(run.controls[name].games) for run in variant.runs if name in run.controls]
        if tables := [games for games in tables if {"test_seed", "episode", "score"} <= games.keys()]:
            by_run = np.array([games["score"].mean() for games in tables])
            found[name] = _mean(tables, None if name in _NO_NETWORK else by_run)
    return found


def _mean(tables: Iterable[Games], by_run: np.ndarray | None) -> Mean:
    """Runs play the same episodes, so the luck of each of the two counts once."""
    scores = defaultdict(list)
    for games in tables:
        for seed, episode, score in zip(games["test_seed"], games["episode"], games["score"], strict=True):
            scores[seed, episode].append(score)
    by_episode = np.array([math.fsum(own) / len(own) for _, own in sorted(scores.items())])
    by_run = by_episode.mean(keepdims=True) if by_run is None else by_run
    margins = [margin_of_mean(values) for values in (by_episode, by_run) if len(values) > 1]
    margin = math.hypot(*margins) if len(by_episode) >= FEWEST_EPISODES else math.nan
    return Mean(float(by_run.mean()), margin, len(by_run), len(by_episode))


def _reading(name: str, whole: Mean, alone: dict[str, Mean], beaten: Variant | None) -> str:
    """Only a gain that was shown has shares. Their intervals are by the delta method."""
    if few := [one.episodes for one in alone.values() if one.episodes < FEWEST_EPISODES]:
        return (
            f"The controls of '{name}' rest on {counted(min(few), 'distinct episode')}, too few to tell what "
            f"each part earns. That takes {FEWEST_EPISODES}."
        )
    if beaten is None or not alone:
        return ""
    baseline = _whole(beaten)
    gain = whole.value - baseline.value
    if not gain > math.hypot(whole.margin, baseline.margin):
        return ""
    shares = []
    for control, one in alone.items():
        share = (one.value - baseline.value) / gain
        margin = math.hypot(one.margin, share * whole.margin, (1 - share) * baseline.margin) / gain
        shares.append(f"{control} {share:z.0%} ({share - margin:z.0%} to {share + margin:z.0%})")
    return f"Shares of the gain of '{name}' over '{beaten.name}': {', '.join(shares)}."
