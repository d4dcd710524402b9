"""Fits a decision tree to a policy's choices, and words it as rules of which the first that holds counts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.rules.terms import Terms

SIZES = (1, 2, 3, 4, 6, 8, 12, 16)
"""The numbers of leaves that are tried."""
MOVED = 0.02
"""The share of a node's states that may change sides as its threshold is rounded."""

Box = dict[int, tuple[float, float]]
"""For some columns, the range from the one bound up to but without the other."""
_ANY = (-math.inf, math.inf)


@dataclass(frozen=True)
class Split:
    column: int
    threshold: float
    below: "Node"
    above: "Node"
    """For the threshold itself too."""


Node = Split | int
"""A leaf is its action."""


class Tree:
    def __init__(
        self, terms: Terms, states: np.ndarray, actions: np.ndarray, weights: np.ndarray | None, leaves: int
    ) -> None:
        """At most so many `leaves`, fitted to `states` [S, terms] and the `actions` [S] played in them."""
        from scipy.stats import rankdata
        from sklearn.tree import DecisionTreeClassifier

        # NaN fails a test and also its opposite, so a fact that is ever NaN cannot split a node.
        states = np.where(np.isfinite(states).all(axis=0), states, 0.0)
        self.terms, self._whole = terms, (states % 1 == 0).all(axis=0)
        self.root: Node = int(np.bincount(actions, weights).argmax())
        if leaves > 1:
            fitted = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaves, random_state=0)
            ranks = rankdata(states, "dense", axis=0)  # It takes numbers within 1e-7 for equal.
            reaching = fitted.fit(ranks, actions, weights).decision_path(ranks).toarray().T > 0
            self.root = self._tidy(fitted, 0, [states[rows] for rows in reaching])
        self.leaves = list(_leaves(self.root, {}))

    def _tidy(self, fitted: Any, node: int, states: list[np.ndarray]) -> Node:
        """`states` are those that reach each node."""
        tree = fitted.tree_
        if tree.children_left[node] < 0:
            return int(fitted.classes_[tree.value[node].argmax()])
        sides = [tree.children_left[node], tree.children_right[node]]
        # Of the columns that part these states alike, the first has the best name.
        rising, falling = (states[a].max(axis=0) < states[b].min(axis=0) for a, b in (sides, sides[::-1]))
        column = int((rising | falling).argmax())
        low, high = sides if rising[column] else sides[::-1]
        below, above = self._tidy(fitted, low, states), self._tidy(fitted, high, states)
        middle = (states[low][:, column].max() + states[high][:, column].min()) / 2
        threshold = math.ceil(middle) if self._whole[column] else _rounded(middle, states[node][:, column])
        return below if below == above else Split(column, threshold, below, above)

    def actions(self, states: np.ndarray) -> np.ndarray:
        def of(node: Node) -> Any:
            if isinstance(node, int):
                return node
            return np.where(states[:, node.column] < node.threshold, of(node.below), of(node.above))

        return np.full(len(states), of(self.root))

    def rules(self) -> Iterator[tuple[str, int]]:
        """Each rule's test and action. The last has no test, and they always give the tree's own action.

        A rule is a leaf, without the bounds that only keep out its own action or leaves that are dealt with.
        """
        left = self.leaves
        while len({action for _, action in left}) > 1:
            widened = [(_widened(box, [b for b, a in left if a != action]), action) for box, action in left]
            box, action = min(widened, key=lambda rule: np.isfinite(list(rule[0].values())).sum())
            yield " and ".join(self.test(column, *bounds) for column, bounds in box.items()), action
            left = [leaf for leaf in left if not _within(leaf[0], box)]
        yield "", left[0][1]

    def test(self, column: int, low: float = -math.inf, high: float = math.inf) -> str:
        """The expression that holds from `low` up to but without `high`."""
        name, whole = self.terms.names[column], self._whole[column]
        if column < self.terms.conditions:
            return name if low > 0 else f"not {name}"
        if low == -math.inf or high < math.inf:
            if whole and low == high - 1:
                return f"{name} == {low}"
            start = f"{low} <= " * (low > -math.inf)
            return f"{start}{name} <= {high - 1}" if whole else f"{start}{name} < {high}"
        return f"{name} >= {low}"


def _rounded(threshold: float, values: np.ndarray) -> float:
    coarsest = -math.floor(math.log10(np.abs(values).max())) - 1
    below = (values < threshold).mean()
    for digits in range(coarsest, coarsest + 16):
        short = round(float(threshold), digits)
        if abs((share := (values < short).mean()) - below) <= MOVED and 0 < share < 1:
            return short if short % 1 else int(short)
    return float(threshold)


def _leaves(node: Node, box: Box) -> Iterator[tuple[Box, int]]:
    if isinstance(node, int):
        yield box, node
        return
    low, high = box.get(node.column, _ANY)
    # Rounding may have moved a threshold past one above it.
    if low < node.threshold:
        yield from _leaves(node.below, box | {node.column: (low, min(high, node.threshold))})
    if node.threshold < high:
        yield from _leaves(node.above, box | {node.column: (max(low, node.threshold), high)})


def _widened(box: Box, others: list[Box]) -> Box:
    """Without each bound that it can lose and still meet none of the `others`."""
    for column in box:
        for side in (0, 1):
            low, high = box[column]
            wider = box | {column: (low, math.inf) if side else (-math.inf, high)}
            if not any(_meets(wider, other) for other in others):
                box = wider
    return {column: bounds for column, bounds in box.items() if bounds != _ANY}


def _meets(one: Box, other: Box) -> bool:
    return all(max(one[k][0], other[k][0]) < min(one[k][1], other[k][1]) for k in one.keys() & other.keys())


def _within(inner: Box, outer: Box) -> bool:
    return all(
        low <= inner.get(k, _ANY)[0] and inner.get(k, _ANY)[1] <= high for k, (low, high) in outer.items()
    )
