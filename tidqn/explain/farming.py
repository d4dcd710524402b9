"""Finds reward farming: shaping that piles up while the score does not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tidqn.explain.checking import action_table
from tidqn.explain.recording import Trace

LEAST_PAYMENTS = 8
"""A source that pays fewer times than this may just mark the way to a goal."""
LEAST_RATIO = 5
"""The pile must be worth this many of the environment's own rewards."""


@dataclass(frozen=True)
class Farm:
    start: int
    stop: int
    """The first and the last moment at which the source paid."""
    source: str
    payments: int
    shaping: float
    """The net shaping over the stretch."""


def find_farms(trace: Trace, hypothetical: bool) -> list[Farm]:
    """Look at each stretch of a game in which the score does not rise.

    With `hypothetical`, go by what the graph would pay, and not by what the run's plugins did.
    """
    sources = _sources(trace, hypothetical)
    if not sources:
        return []
    names, paid = list(sources), np.array(list(sources.values())).T
    sizes = np.abs(trace.learnt_reward[trace.learnt_reward != 0])
    usual = float(np.median(sizes)) if len(sizes) else 1.0
    farms = []
    for start, stop, payoff in _dry_stretches(trace):
        net = float(paid[start:stop].sum())
        # Where each step has a cost, the payoff is the ending itself, and only a profit is a reason to stay.
        finished = trace.terminated[stop - 1] and net + trace.learnt_reward[start:stop].sum() < 0
        if finished or net < LEAST_RATIO * max(usual, payoff):
            continue
        top = int(paid[start:stop].sum(axis=0).argmax())
        moments = start + np.flatnonzero(paid[start:stop, top] > 0)
        if len(moments) >= LEAST_PAYMENTS:
            farms.append(Farm(int(moments[0]), int(moments[-1]), names[top], len(moments), net))
    return farms


def _dry_stretches(trace: Trace) -> Iterator[tuple[int, int, float]]:
    """Ranges of moments with no gain in score, each with the gain that ends it."""
    for game in trace.games:
        gains = (game.start + np.flatnonzero(trace.reward[game.start : game.stop] > 0)).tolist()
        for before, stop in zip([game.start, *gains], [*gains, game.stop], strict=True):
            if stop - before > LEAST_PAYMENTS:
                yield before + 1, stop, float(trace.learnt_reward[stop]) if stop < game.stop else 0.0


def _sources(trace: Trace, hypothetical: bool) -> dict[str, np.ndarray]:
    """Payments by the finest name that they can be given. The potential's are left out: over any loop they
    are worth nothing once discounted, though their plain sum can grow."""
    graph, state, going_on = trace.graph, trace.state, ~trace.first
    events = {f"task '{name}'": paid for name, paid in zip(graph.tasks, state.rewards.T, strict=True)}
    penalties = {
        f"constraint '{n}'": -paid for n, paid in zip(graph.constraints, state.penalties.T, strict=True)
    }
    preferred: dict[str, np.ndarray] = {}
    taken = action_table(graph.prefer_rules, len(graph.action_names)).T[trace.action] & state.preferring
    for (task, rule), column in zip(graph.prefer_rules, taken.T, strict=True):
        name = f"the prefer rules of '{task.name}'"
        preferred[name] = preferred.get(name, 0.0) + rule.reward * np.roll(column, 1) * going_on
    if hypothetical:
        return events | preferred | penalties

    after = trace.gamma * np.where(trace.terminal, 0.0, state.potential)
    potential = (after - np.roll(state.potential, 1)) * going_on
    sources: dict[str, np.ndarray] = {}
    for name, paid in trace.shaping.items():
        if paid.any() and not np.allclose(paid, potential):
            # A plugin names its own sources, so those that come from the graph are known by their amounts.
            same = (
                parts for parts in (events, preferred, penalties) if np.allclose(paid, sum(parts.values()))
            )
            sources |= next(same, {f"the source '{name}'": paid})
    return sources
