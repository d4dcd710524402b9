"""How closely the distances between a layer's activations follow a distance between states."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from tidqn import UserError
from tidqn.plugins.bisimulation import measures
from tidqn.plugins.bisimulation.mdp import MDP
from tidqn.plugins.bisimulation.metric import bisimulation_metric
from tidqn.plugins.bisimulation.neural import neural_metric

COEFFICIENTS = {
    "c_K(d_fix)": "d_fix",
    "c_Rew": "reward",
    "c_TV": "t_tv",
    "c_d'fix": "neural",
    "c_E": "encoding",
    "c_Q*": "q",
    "c_K": "t_k",
}
"""The thesis's name for each coefficient, and the measure that it is taken against."""


def state_distances(
    measure: str, mdp: MDP, features: np.ndarray | None, gamma: float, tolerance: float = 1e-8, **weights: Any
) -> np.ndarray:
    """The matrix [S, S] of a measure, by name."""
    return {
        "d_fix": lambda: bisimulation_metric(mdp, gamma, tolerance, **weights),
        "d_tv": lambda: measures.total_variation_metric(mdp, gamma, **weights),
        "t_tv": lambda: measures.total_variation_distance(mdp),
        "t_k": lambda: measures.kantorovich_1d_distance(mdp),
        "reward": lambda: measures.reward_distance(mdp),
        "q": lambda: measures.q_distance(mdp, gamma, min(tolerance, 1e-10)),
        "neural": lambda: neural_metric(mdp, gamma, features=features),
        "encoding": lambda: cdist(features, features),
    }[measure]()


class Correlator:
    """Pearson correlations, over all pairs of N states, against distances that stay fixed."""

    def __init__(self, distances: Mapping[str, np.ndarray]) -> None:
        self.size = len(next(iter(distances.values())))
        self._pairs = np.flatnonzero(np.tri(self.size, k=-1, dtype=bool))
        self._targets = np.array([_standardise(matrix.take(self._pairs)) for matrix in distances.values()])

    def __call__(self, activations: ArrayLike) -> np.ndarray:
        """One coefficient for each distance: NaN where either side does not vary, as in a dead layer."""
        points = np.asarray(activations, np.float64).reshape(self.size, -1)
        if self.size < 2 or not np.isfinite(points).all():
            return np.full(len(self._targets), np.nan)
        points = points - points[0]  # Keeps a constant layer at exactly zero.
        squares = points @ points.T
        squares -= squares.diagonal().copy()
        squares += squares.T
        distances = _standardise(np.sqrt(np.abs(squares.take(self._pairs))))
        # BLAS would start threads for so short a sum, and wait long for them on a busy machine.
        return np.clip(np.einsum("dp,p->d", self._targets, distances), -1, 1)


def distance_correlations(activations: Mapping[str, ArrayLike], distance: ArrayLike) -> dict[str, float]:
    """For each layer's activations [N, ...], the correlation of their Euclidean distances with `distance`.

    `distance` is [N, N]. The result is NaN where the correlation is undefined, as in a dead layer.
    """
    matrix = np.asarray(distance, np.float64)
    for name, layer in activations.items():
        if matrix.shape != np.shape(layer)[:1] * 2:
            raise UserError(f"Layer '{name}' has shape {np.shape(layer)}, and the distances {matrix.shape}.")
    correlate = Correlator({"distance": matrix})
    return {name: float(correlate(layer)[0]) for name, layer in activations.items()}


def q_errors(q: np.ndarray, optimal: np.ndarray, terminal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of |Q - Q*| and the number of optimal greedy actions, over non-terminal states.

    `q` is [..., S, A].
    """
    q, optimal = q[..., ~terminal, :], optimal[~terminal]
    right = measures.optimal_actions(optimal)[np.arange(len(optimal)), q.argmax(axis=-1)]
    return np.abs(q - optimal).mean(axis=(-2, -1)), (right & np.isfinite(q).all(axis=-1)).sum(axis=-1)


def _standardise(values: np.ndarray) -> np.ndarray:
    if not len(values):
        return values
    centred = values - values.mean()
    length = np.sqrt(np.square(centred).sum())
    if not length > 1e-9 * np.sqrt(np.square(values).sum()):
        return np.full(len(values), np.nan)
    return centred / length
