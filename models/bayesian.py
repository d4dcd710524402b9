"""A tree-augmented naive Bayes classifier (Friedman, Geiger and Goldszmidt, 1997).

The class is a parent of every variable. A variable has at most one more: its neighbour in the spanning tree
of greatest mutual information, given the class.
"""

import itertools

import networkx as nx
import numpy as np
from scipy.special import rel_entr
from sklearn.tree import DecisionTreeClassifier

MOST_LEVELS = 4
_IMAGINED = 0.01
"""Samples added to each row of a table, so that what was never seen is unlikely and not impossible."""


class BayesianNetwork:
    def __init__(self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray, classes: int) -> None:
        """Fit to finite `values` [N, variables]. Each row stands for `weights` samples."""
        self.cuts = [_cuts(column, labels, weights) for column in values.T]
        """For each variable, the highest value of each level but the last."""
        levels, sizes = self._levels(values), [len(cuts) + 1 for cuts in self.cuts]

        def counts(*variables: int) -> np.ndarray:
            table = np.zeros((classes, *(sizes[one] for one in variables)))
            np.add.at(table, (labels, *(levels[one] for one in variables)), weights)
            return table

        links: nx.Graph = nx.empty_graph(len(sizes))
        for pair in itertools.combinations(links, 2):
            # Below this, the price of a table's further rows in BIC, a link would only fit noise.
            price = classes * np.prod([sizes[one] - 1 for one in pair]) * np.log(len(labels)) / 2
            if (gain := _information(counts(*pair)) * len(labels)) > price:
                links.add_edge(*pair, weight=gain)
        tree = nx.maximum_spanning_tree(links)
        self.parents: dict[int, int] = {
            child: parent
            for part in nx.connected_components(tree)
            for parent, child in nx.bfs_edges(tree, min(part))
        }
        self.prior = counts() / weights.sum()
        self.counts = [counts(*self._family(variable)) for variable in range(len(sizes))]
        """For each variable: [classes, its parent's levels if it has one, its own levels]."""
        padded = [table + _IMAGINED / table.shape[-1] for table in self.counts]
        self.tables = [table / table.sum(axis=-1, keepdims=True) for table in padded]

    def _family(self, variable: int) -> tuple[int, ...]:
        return (self.parents[variable], variable) if variable in self.parents else (variable,)

    def _levels(self, values: np.ndarray) -> list[np.ndarray]:
        return [cuts.searchsorted(column) for cuts, column in zip(self.cuts, values.T, strict=True)]

    def posterior(self, values: np.ndarray) -> np.ndarray:
        """[N, classes]"""
        levels = self._levels(values)
        with np.errstate(divide="ignore"):
            logs = np.tile(np.log(self.prior)[:, None], len(values))
        for variable, table in enumerate(self.tables):
            logs += np.log(table[:, *(levels[one] for one in self._family(variable))])
        odds = np.exp(logs - logs.max(axis=0))
        return (odds / odds.sum(axis=0)).T


def _cuts(column: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Between all values if there are few, and else where they best tell the classes apart."""
    distinct = np.unique(column)
    if len(distinct) <= MOST_LEVELS:
        return (distinct[:-1] + distinct[1:]) / 2
    # Ranks, since the tree works in float32.
    model = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=MOST_LEVELS, random_state=0)
    tree = model.fit(distinct.searchsorted(column)[:, None], labels, weights).tree_
    below = np.sort(tree.threshold[tree.feature == 0]).astype(int)
    return (distinct[below] + distinct[below + 1]) / 2


def _information(counts: np.ndarray) -> float:
    """The mutual information of the last two axes, given the first."""
    joint = counts / counts.sum()
    rows, columns = joint.sum(axis=2, keepdims=True), joint.sum(axis=1, keepdims=True)
    return float(rel_entr(joint, rows * columns / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)).sum())
