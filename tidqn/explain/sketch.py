"""The policy in the recorded steps, as a small tree and as a map of its actions beside the advice's."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.explain.recording import Recording
from tidqn.rules.trees import SIZES, Node, Split, Tree

STRETCH = 10
"""Every third stretch of so many steps is held out. Single steps would be too like their neighbours."""
SLACK = 0.03
"""The agreement that is given up for fewer leaves."""
MOST_BINS = 24
MOST_FITTED = 2000


@dataclass(frozen=True)
class Sketch:
    branches: dict[str, Any]
    """A node has its `share` of the steps, and an `action` or else `children`, each with its `test`."""
    leaves: int
    held_out: int
    agreement: float
    """On the steps that are held out."""
    commonest: float
    """The agreement of the commonest action alone."""
    axes: list[tuple[str, list[float]]]
    """For at most two inputs, its name and the lower edge of each bin."""
    maps: dict[str, dict[tuple[int, ...], int]]
    """For the agent and any advice, the commonest action in each cell that was visited."""

    @property
    def shown(self) -> list[int]:
        return sorted({action for cells in self.maps.values() for action in cells.values()} - {-1})


def sketch(recording: Recording) -> Sketch | None:
    """None if there are too few steps, or nothing that a rule can read."""
    trace, terms = recording.trace, recording.terms
    moments = np.flatnonzero((~trace.last & ~trace.explored)[: len(recording.states)])
    if len(moments) < 3 * STRETCH or not terms.names:
        return None
    states, actions = recording.states[moments], trace.action[moments]
    held = np.arange(len(moments)) // STRETCH % 3 == 2
    # Those that are held out may be the only ones in which a fact is NaN.
    states = np.where(np.isfinite(states).all(axis=0), states, 0.0)
    fitted = np.random.default_rng(0).permutation(np.flatnonzero(~held))[:MOST_FITTED]
    trees = [Tree(terms, states[fitted], actions[fitted], None, leaves) for leaves in SIZES]
    agreeing = [tree.actions(states) == actions for tree in trees]
    fits = np.array([one[~held].mean() for one in agreeing])
    chosen = int((fits >= fits.max() - SLACK).argmax())
    tree = trees[chosen]

    def branch(node: Node, reaching: np.ndarray, test: str) -> dict[str, Any]:
        found = {"test": test, "share": reaching.mean()}
        if not isinstance(node, Split):
            return found | {"action": node}
        below = states[:, node.column] < node.threshold
        first = branch(node.below, reaching & below, tree.test(node.column, high=node.threshold))
        second = branch(node.above, reaching & ~below, tree.test(node.column, low=node.threshold))
        return found | {"children": [first, second]}

    columns = _nearest_the_root(tree.root)[:2]
    bins = [_binned(states[:, column]) for column in columns]
    cells = list(zip(*(places for places, _ in bins), strict=True))
    policies = {"agent": actions} | ({} if trace.advice is None else {"advice": trace.advice[moments]})
    return Sketch(
        branch(tree.root, np.ones(len(states), bool), ""),
        len(tree.leaves),
        int(held.sum()),
        agreement=float(agreeing[chosen][held].mean()),
        commonest=float(agreeing[0][held].mean()),
        axes=[(terms.names[column], edges) for column, (_, edges) in zip(columns, bins, strict=True)],
        maps={name: _commonest(cells, played) for name, played in policies.items() if columns},
    )


def _nearest_the_root(root: Node) -> list[int]:
    nodes = [root]
    for node in nodes:
        nodes += [node.below, node.above] if isinstance(node, Split) else []
    return list(dict.fromkeys(node.column for node in nodes if isinstance(node, Split)))


def _binned(values: np.ndarray) -> tuple[list[int], list[float]]:
    """Each value's bin, and the bins' lower edges, which are round numbers."""
    least = max(np.ptp(values) / MOST_BINS, 0 if (values % 1).any() else 1)
    unit = 10.0 ** math.floor(math.log10(least))
    width = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    places = np.floor(np.round(values / width, 6)).astype(int)
    return (places - places.min()).tolist(), (np.arange(places.min(), places.max() + 1) * width).tolist()


def _commonest(cells: list[tuple[int, ...]], actions: np.ndarray) -> dict[tuple[int, ...], int]:
    counts: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for cell, action in zip(cells, actions.tolist(), strict=True):
        counts[cell][action] += 1
    return {cell: own.most_common(1)[0][0] for cell, own in counts.items()}
