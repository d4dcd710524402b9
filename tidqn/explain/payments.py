"""Traces each added reward to the task or the constraint that paid it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tidqn.explain.recording import Recording, Trace


@dataclass(frozen=True)
class Payer:
    source: str
    """A plugin's name for the reward; or, of an offer, the same as `kind`."""
    amounts: np.ndarray
    """[T]: what was paid on arriving at each moment."""
    kind: str | None = None
    """events, progress, prefer or constraints. None for a reward that the graph's file does not set."""
    node: str | None = None


def offers(trace: Trace) -> dict[str, list[Payer]]:
    """What the graph's nodes would pay under reward shaping, by kind."""
    graph, state, going_on = trace.graph, trace.state, ~trace.first[:, None]
    after = trace.gamma * np.where(trace.terminal[:, None], 0.0, trace.progress)
    taken = graph.prefers.naming(trace.action, state.preferring, state.computed)
    bonuses = np.zeros((len(graph.prefer_rules), len(graph.tasks)))
    for row, (task, rule) in enumerate(graph.prefer_rules):
        bonuses[row, list(graph.tasks).index(task.name)] = rule.reward
    tables = {
        "events": (graph.tasks, state.rewards),
        "progress": (graph.tasks, (after - np.roll(trace.progress, 1, axis=0)) * going_on),
        "prefer": (graph.tasks, np.roll(taken @ bonuses, 1, axis=0) * going_on),
        "constraints": (graph.constraints, -state.penalties),
    }
    return {
        kind: [Payer(kind, paid, kind, node) for node, paid in zip(nodes, table.T, strict=True) if paid.any()]
        for kind, (nodes, table) in tables.items()
    }


def payers(trace: Trace) -> list[Payer]:
    """What the run's plugins did pay. `trace` follows the run's own graph."""
    offered, found = offers(trace), []
    for source, paid in trace.shaping.items():
        if not paid.any():
            continue
        # A plugin names its own sources, so one is the graph's only if all of its amounts agree.
        kinds = sorted(offered, key=lambda kind: kind != source) if source in trace.graph_sources else []
        parts = next((offered[kind] for kind in kinds if adds_up(offered[kind], paid)), None)
        found += [Payer(source, p.amounts, p.kind, p.node) for p in parts or [Payer(source, paid)]]
    return found


def finest_payers(recording: Recording) -> Iterator[Payer]:
    """The run's payers, with a plugin's own reward split among the tasks that brought it about."""
    trace = recording.own
    for payer in payers(trace):
        if payer.kind or payer.source not in trace.graph_sources:
            yield payer
            continue
        shares = recording.split(payer.source, payer.amounts)
        for task, share in zip(trace.graph.tasks, shares.T, strict=True):
            if share.any():
                yield Payer(payer.source, share, node=task)
        if not np.allclose(shares.sum(axis=1), payer.amounts, rtol=1e-6, atol=0):
            yield Payer(payer.source, payer.amounts - shares.sum(axis=1))


def adds_up(parts: list[Payer], paid: np.ndarray) -> bool:
    return np.allclose(paid, sum(part.amounts for part in parts), rtol=1e-6, atol=1e-10)
