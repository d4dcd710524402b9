"""The search for a small tree that keeps a run's score, by DAgger (Ross et al., 2011).

Each tree plays, the run says what it would have done, and the next tree is fitted to those states too.
"""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.seeded import SeededEpisodes
from tidqn.rules.terms import Terms
from tidqn.rules.trees import SIZES, Tree
from tidqn.runs.player import TEST_EPSILON
from tidqn.runs.rollout import AdvicePolicy, Decision, Policy, RandomPolicy
from tidqn.teaching.pipeline import Percept

OVER_CHANCE, OVER_ADVICE = 0.95, 2 / 3
"""The shares of the network's gains that a tree must keep."""
FEW, MANY, STEPS = 16, 100, 20_000
"""Every tree plays a few episodes. A good one plays many, or as many as take about so many steps."""
CHOOSING_SEED = 2
ROUNDS = 2
"""Trees of each size. The largest size has `LAST_ROUNDS` more, of which the best `FINALISTS` play on."""
LAST_ROUNDS, FINALISTS = 10, 3
STRAYING = (0.25, 0.5)
"""Chances of a random action, under which the run shows how it recovers. Every other tree learns that too."""
STATES = 1500
"""The most that are kept of one tree's episodes."""


def play(
    policy: Policy,
    seed: int,
    episodes: range,
    see: Callable[[Percept, list[int]], None] | None = None,
    epsilon: float = TEST_EPSILON,
) -> tuple[np.ndarray, int]:
    """The scores of the episodes that `evaluate` plays for this test seed, and their steps in all.

    `see` is shown some of the steps, ever fewer as play goes on, with the rows that are in play.
    """
    scores, steps = np.zeros(len(episodes)), 0
    keys = [(seed, episode) for episode in episodes]
    envs = SeededEpisodes(policy, policy.make_env, Protocol(epsilon=epsilon), keys)
    with contextlib.closing(envs):
        for time, decision in enumerate(envs.play() if episodes else ()):
            steps += len(envs.playing)
            for row, episode in envs.playing.items():
                scores[episode.key[1] - episodes.start] += decision.percept.moment.step.reward[row]
            if see and time % (1 + time // 128) == 0:
                see(decision.percept, list(envs.playing))
    return scores, steps


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values)))


@dataclass(frozen=True)
class Yardstick:
    """Scores on the same episodes. Chance, which counts for little and can be slow, plays the first few."""

    network: np.ndarray
    chance: np.ndarray
    advice: np.ndarray | None

    @classmethod
    def measure(cls, actor: Policy, seed: int, network: np.ndarray) -> "Yardstick":
        pipeline, statistics = actor.pipeline, actor.statistics
        chance, _ = play(RandomPolicy(pipeline, statistics, allowed=lambda one: one.legal), seed, range(FEW))
        if pipeline.config.settings.advice is None:
            return cls(network, chance, None)
        return cls(network, chance, play(AdvicePolicy(pipeline, statistics), seed, range(len(network)))[0])

    @property
    def gain(self) -> float:
        return float(self.network.mean() - self.chance.mean())

    @property
    def gain_over_advice(self) -> float:
        """0 unless it is more than twice its standard error."""
        if self.advice is None:
            return 0.0
        gains = self.network - self.advice
        return float(gains.mean()) if gains.mean() > 2 * standard_error(gains) else 0.0

    @property
    def tolerance(self) -> float:
        """How far below the network's score a tree's may lie."""
        return min((1 - OVER_CHANCE) * abs(self.gain), (1 - OVER_ADVICE) * self.gain_over_advice or math.inf)


def _importance(q_values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """[S]: how much the choice matters, as the spread of the allowed Q-values (Bastani et al., 2018)."""
    spread = q_values.max(1, where=mask, initial=-np.inf) - q_values.min(1, where=mask, initial=np.inf)
    return np.nan_to_num(spread.astype(float), posinf=0.0, neginf=0.0) + 1e-9


class _TreePolicy(AdvicePolicy):
    """Plays a tree as its file would be played: as advice."""

    tree: Tree

    def choose(self, percept: Percept, epsilon: float, draws: np.ndarray) -> Decision:
        action = self.tree.actions(
            self.tree.terms.read(percept.moment.graph.values, percept.moment.step.observation)
        )
        advice = np.where(percept.mask[np.arange(len(action)), action], action, -1)
        return super().choose(replace(percept, advice=advice), epsilon, draws)


class Search:
    def __init__(self, actor: Policy, terms: Terms) -> None:
        self._actor, self._terms, self._random = actor, terms, np.random.default_rng(0)
        self._pupil = _TreePolicy(actor.pipeline, actor.statistics)
        self._lessons: list[list[np.ndarray]] = []
        """For each time that episodes were played: states, the actor's actions in them, and weights."""
        self._scores: dict[Tree, np.ndarray] = {}
        first, steps = self._play(actor, range(FEW))
        self.episodes = int(np.clip(STEPS * FEW // steps, FEW, MANY))
        network = np.append(first, self._play(actor, range(FEW, self.episodes))[0])
        self._yardstick = Yardstick.measure(actor, CHOOSING_SEED, network)
        for epsilon in STRAYING:
            self._play(actor, range(FEW), epsilon)

    def run(self, leaves: int | None) -> tuple[Tree, bool]:
        """The first tree that keeps the score and True, or else the best and False.

        With `leaves`, it is the best of that size.
        """
        yardstick, tolerance = self._yardstick, -math.inf if leaves else self._yardstick.tolerance
        if yardstick.advice is not None and not yardstick.gain_over_advice:
            # Or the user would be handed a worse rule than their own.
            tolerance = min(tolerance, 2 * standard_error(yardstick.network - yardstick.advice))
        sizes = [leaves] * ROUNDS if leaves else sorted(SIZES * ROUNDS)[ROUNDS - 1 :]
        own, straying, known = self._lessons[:1], self._lessons[-len(STRAYING) :], len(self._lessons)
        for number, size in enumerate(sizes + sizes[-1:] * LAST_ROUNDS):
            # The states that much worse trees strayed into would only use up leaves.
            lessons = own + straying * (number % 2) + self._lessons[known:][-2:]
            states, actions, weights = map(np.concatenate, zip(*lessons, strict=True))
            tree = Tree(self._terms, states, actions, weights, size)
            if any(tree.root == tried.root for tried in self._scores):
                continue
            # It must pass with two standard errors to spare, since the luckiest of many trees is flattered.
            if self._loss(tree, FEW, 0) <= tolerance and self._loss(tree, self.episodes, 2) <= tolerance:
                return tree, True
        finalists = sorted(self._scores, key=lambda tree: self._loss(tree, FEW, 0))[:FINALISTS]
        return min(finalists, key=lambda tree: self._loss(tree, self.episodes, 0)), False

    def _loss(self, tree: Tree, episodes: int, errors: float) -> float:
        """By how much it trails the network in at least so many episodes, plus so many standard errors."""
        self._pupil.tree, known = tree, self._scores.get(tree, np.zeros(0))
        scores = self._scores[tree] = np.append(
            known, self._play(self._pupil, range(len(known), episodes))[0]
        )
        losses = self._yardstick.network[: len(scores)] - scores
        return losses.mean() + errors * standard_error(losses)

    def _play(self, policy: Policy, episodes: range, epsilon: float = TEST_EPSILON) -> tuple[np.ndarray, int]:
        notes = []

        def see(percept: Percept, rows: list[int]) -> None:
            best = self._actor.choose(percept, 0.0, np.zeros((len(percept.mask), 2)))
            states = self._terms.read(percept.moment.graph.values, percept.moment.step.observation)
            notes.append(
                [one[rows] for one in (states, best.action, _importance(best.q_values, percept.mask))]
            )

        played = play(policy, CHOOSING_SEED, episodes, see, epsilon)
        if notes:
            states, actions, weights = map(np.concatenate, zip(*notes, strict=True))
            kept = self._random.permutation(len(states))[:STATES]
            self._lessons.append([states[kept], actions[kept], weights[kept] / weights.mean()])
        return played
