"""Whether an agent beat its advice on the same test episodes, and what its training cost against it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidqn.envs.interface import DEFAULT_TIME_LIMIT
from tidqn.evaluation.results import ADVICE_ALONE, Conditions, RunRecord, columns_of
from tidqn.reports.comparisons import NO_DIFFERENCE
from tidqn.reports.controls import FEWEST_EPISODES
from tidqn.reports.formats import counted, decimals_for, number
from tidqn.reports.results import Variant
from tidqn.reports.statistics import ALPHA, FEWEST_SEEDS, WELCH_MARGIN, margin_of_mean, without_noise

BETTER, WORSE, UNDECIDED = "better", "worse", "too few episodes to tell"
_WORDS = {
    BETTER: "{} beat its advice",
    WORSE: "{} fell short of its advice",
    NO_DIFFERENCE: "No difference was found between {} and its advice",
    UNDECIDED: "There are too few episodes to tell whether {} beat its advice",
}


@dataclass(frozen=True)
class TrainingCost:
    """For one run, or the mean of several. It is positive where training scored less than the advice."""

    episodes: float
    total_score: float
    advice_score: float
    """Of as many episodes, at the advice's mean in the test."""
    cost: float
    low: float
    high: float

    def __str__(self) -> str:
        figures = self.total_score, self.advice_score, self.cost, self.low, self.high
        total, advice, cost, low, high = (number(one, decimals_for(figures[:2])) for one in figures)
        return (
            f"Training cost {cost}{_interval(low, high, self.low)} against following the advice: a run's "
            f"{self.episodes:,.0f} episodes scored {total} in all, where the advice would score {advice}."
        )


@dataclass(frozen=True)
class AgainstAdvice:
    variant: str
    runs: int
    episodes: int
    score: float
    advice_score: float
    difference: float
    low: float
    high: float
    verdict: str
    over_seeds: bool
    """Whether the interval covers the luck of training, and so speaks of more than these runs."""
    training: TrainingCost | None

    def __str__(self) -> str:
        figures = self.score, self.advice_score, self.difference, self.low, self.high
        ours, theirs, lead, low, high = (number(one, decimals_for(figures[:2])) for one in figures)
        runs = "this run" if self.runs == 1 else f"the mean of these {self.runs} runs"
        claim = _WORDS[self.verdict].format(f"{runs} of " * (not self.over_seeds) + f"'{self.variant}'")
        scope = f" To say that of the variant takes {FEWEST_SEEDS} training seeds."
        return (
            f"{claim[0].upper()}{claim[1:]}: {ours} against {theirs} for the advice alone on the same "
            f"{counted(self.episodes, 'episode')}, a difference of {lead}{_interval(low, high, self.low)}."
            f"{scope * (not self.over_seeds and self.verdict in (BETTER, WORSE))} {self.training or ''}"
        ).strip()


def _interval(low: str, high: str, end: float) -> str:
    return "" if math.isnan(end) else f" (95% interval {low} to {high})"


def against_advice(variants: Sequence[Variant], conditions: Conditions | None) -> list[AgainstAdvice]:
    """For each variant whose runs all have the control, on the episodes that all of them played."""
    paired = {one: scores for one in variants if (scores := _paired(one)).size}
    # Scores are seldom normal, so Student's interval gets the margin that Welch's test has.
    alpha = ALPHA / WELCH_MARGIN / max(len(paired), 1)
    found = []
    for variant, (ours, theirs) in paired.items():
        leads, (runs, episodes) = without_noise(ours) - without_noise(theirs), ours.shape
        lead, over_seeds, margin, verdict = float(leads.mean()), runs >= FEWEST_SEEDS, math.nan, UNDECIDED
        if episodes >= FEWEST_EPISODES:
            margin = math.hypot(*(margin_of_mean(leads.mean(axis), alpha) for axis in range(1 + over_seeds)))
            verdict = BETTER if lead > margin else WORSE if lead < -margin else NO_DIFFERENCE
        figures = float(ours.mean()), float(theirs.mean()), lead, lead - margin, lead + margin
        cost = _cost(variant.runs, theirs.mean(axis=0), conditions)
        found.append(AgainstAdvice(variant.name, runs, episodes, *figures, verdict, over_seeds, cost))
    return found


def _paired(variant: Variant) -> np.ndarray:
    """[2, runs, episodes]: the agent's scores, and the advice's."""
    controls = [run.controls.get(ADVICE_ALONE) for run in variant.runs]
    tables = [one.games for one in variant.played] + [
        columns_of(one.games if one else []) for one in controls
    ]
    scores = [
        {(seed, episode): score for seed, episode, score in zip(*columns, strict=False)}
        for columns in (
            [games.get(name, ()) for name in ("test_seed", "episode", "score")] for games in tables
        )
    ]
    shared = sorted(set(scores[0]).intersection(*scores))
    return np.reshape([[own[key] for key in shared] for own in scores], (2, len(controls), len(shared)))


def _cost(
    runs: Sequence[RunRecord], advice: np.ndarray, conditions: Conditions | None
) -> TrainingCost | None:
    logs = [run.training for run in runs if run.training and conditions and _as_in_training(run, conditions)]
    if len(logs) < len(runs):
        return None
    episodes, total = np.mean(logs, axis=0).tolist()
    followed = episodes * float(advice.mean())
    margin = episodes * margin_of_mean(advice) if len(advice) >= FEWEST_EPISODES else math.nan
    cost = followed - total
    return TrainingCost(episodes, total, followed, cost, cost - margin, cost + margin)


def _as_in_training(run: RunRecord, conditions: Conditions) -> bool:
    """Otherwise the advice's test episodes say nothing of what it would have scored in training."""
    protocol = conditions.protocol
    return (
        conditions.env_options == run.settings.get("env_options")
        and protocol.max_steps == (run.horizon or DEFAULT_TIME_LIMIT)
        and protocol.sticky_actions in (None, run.settings.get("sticky_actions"))
        and not protocol.random_starts
    )
