"""Distances between states that need no fixed point over pairs, and the optimal action values."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from tidqn import UserError
from tidqn.plugins.bisimulation.mdp import MDP


def reward_distance(mdp: MDP) -> np.ndarray:
    """max_a |R(s, a) - R(t, a)|, [S, S]."""
    return cdist(mdp.rewards, mdp.rewards, "chebyshev")


def total_variation_distance(mdp: MDP) -> np.ndarray:
    """T_TV, [S, S]: max_a of half the L1 distance between P(s, a) and P(t, a)."""
    return total_variation_metric(mdp, reward_weight=0, transport_weight=1)


def total_variation_metric(
    mdp: MDP,
    gamma: float | None = None,
    *,
    reward_weight: float | None = None,
    transport_weight: float | None = None,
) -> np.ndarray:
    """d_TV, [S, S]: max_a  reward_weight |R(s, a) - R(t, a)| + transport_weight T_TV(P(s, a), P(t, a)).

    The weights default to 1 - gamma and gamma. It bounds d_fix from above if the rewards span at most 1.
    """
    weights = metric_weights(mdp, gamma, reward_weight, transport_weight, contracting=False)
    result = np.zeros((mdp.states, mdp.states))
    for rewards, rows in zip(mdp.rewards.T, _by_action(mdp), strict=True):
        term = _total_variation(rows)
        term *= weights[1]
        term += weights[0] * np.abs(rewards[:, None] - rewards)
        np.maximum(result, term, out=result)
    return result


def kantorovich_1d_distance(mdp: MDP) -> np.ndarray:
    """max_a of the transport cost between P(s, a) and P(t, a), with state i at position i on a line, [S, S].

    It depends on how the states are numbered.
    """
    result = np.zeros((mdp.states, mdp.states))
    for rows in _by_action(mdp):
        if rows.nnz == mdp.states:
            points = rows.indices[:, None].astype(np.float64)
        else:
            points = np.cumsum(rows.toarray(), axis=1)
        points, inverse = np.unique(points, axis=0, return_inverse=True)
        np.maximum(result, cdist(points, points, "cityblock")[np.ix_(inverse, inverse)], out=result)
    return result


def optimal_q(mdp: MDP, gamma: float | None = None, tolerance: float = 1e-10) -> np.ndarray:
    """Q*, [S, A], within `tolerance`, by value iteration."""
    gamma = mdp.discount(gamma)
    check_tolerance(tolerance)
    q, error = mdp.rewards.copy(), gamma * float(np.abs(mdp.rewards).max()) / (1 - gamma)
    if not math.isfinite(error):
        raise UserError("The rewards are so large that the values overflow. Scale them down.")
    while error > tolerance:
        updated = mdp.rewards + gamma * (mdp.transitions @ q.max(axis=1)).reshape(q.shape)
        q, error = updated, gamma * min(error, np.abs(updated - q).max() / (1 - gamma))
    return q


def q_distance(mdp: MDP, gamma: float | None = None, tolerance: float = 1e-10) -> np.ndarray:
    """max_a |Q*(s, a) - Q*(t, a)|, [S, S]."""
    q = optimal_q(mdp, gamma, tolerance / 2)
    return cdist(q, q, "chebyshev")


def optimal_actions(q: np.ndarray) -> np.ndarray:
    """True, [S, A], for every action that ties for the best in its state."""
    return q >= q.max(axis=1, keepdims=True) - 1e-9


def metric_weights(
    mdp: MDP, gamma: float | None, reward: float | None, transport: float | None, *, contracting: bool = True
) -> tuple[float, float]:
    """The weights on rewards and on transport, with their defaults filled in and checked."""
    if reward is None or transport is None or gamma is not None:
        gamma = mdp.discount(gamma)
        reward = 1 - gamma if reward is None else reward
        transport = gamma if transport is None else transport
    for name, weight in [("reward", reward), ("transport", transport)]:
        if not 0 <= weight < math.inf:
            raise UserError(f"The {name} weight is {weight}. It must be a finite number, at least 0.")
    if contracting and transport >= 1:
        raise UserError(f"The transport weight is {transport}. It must be below 1 for the metric to exist.")
    return float(reward), float(transport)


def check_tolerance(tolerance: float) -> None:
    if not 0 < tolerance < math.inf:
        raise UserError(f"The tolerance is {tolerance}. It must be above 0, for example 1e-8.")


def _by_action(mdp: MDP) -> Iterator[sparse.csr_array]:
    return (mdp.transitions[action :: mdp.actions] for action in range(mdp.actions))


def _total_variation(rows: sparse.csr_array) -> np.ndarray:
    """One less the mass that two rows share, gathered by next state so that the work follows the overlaps."""
    distance = np.ones(rows.shape)
    columns = rows.tocsc()
    for begin, end in zip(columns.indptr[:-1], columns.indptr[1:], strict=True):
        states, chances = columns.indices[begin:end], columns.data[begin:end]
        distance[np.ix_(states, states)] -= np.minimum.outer(chances, chances)
    distance[distance < 1e-13] = 0
    np.fill_diagonal(distance, 0)
    return distance
