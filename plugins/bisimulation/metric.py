"""The exact bisimulation metric d_fix of Ferns, Panangaden and Precup (2004)."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tidqn import UserError
from tidqn.models.compiling import cached_njit
from tidqn.plugins.bisimulation.mdp import MDP
from tidqn.plugins.bisimulation.measures import check_tolerance, metric_weights
from tidqn.plugins.bisimulation.partition import bisimulation_partition, label_rows, quotient
from tidqn.plugins.bisimulation.transport import Couplings, couple, optimise, transport_costs

MAX_COUPLING_NODES = 150_000_000
_EPSILON = float(np.finfo(np.float64).eps)


class _Model(NamedTuple):
    """An MDP as a sweep reads it. Tables are [A, S]."""

    rewards: np.ndarray
    """Times the reward weight."""
    transport_weight: float
    successor: np.ndarray
    """The next state, or -1 where there are several."""
    indptr: np.ndarray
    indices: np.ndarray
    chances: np.ndarray
    rank: np.ndarray
    """The place of a stochastic row among its action's distinct ones."""
    offset: np.ndarray
    """[A]; -1 for an action that is deterministic in every state."""
    problem: np.ndarray
    """At `offset[a] + i * (i - 1) // 2 + j`, the transport problem of action a's ranks i > j."""


def bisimulation_metric(
    mdp: MDP,
    gamma: float | None = None,
    tolerance: float = 1e-8,
    *,
    reward_weight: float | None = None,
    transport_weight: float | None = None,
) -> np.ndarray:
    """The matrix [S, S] of d_fix, each entry within `tolerance` of the fixed point of

        d(s, t) = max_a  reward_weight |R(s, a) - R(t, a)| + transport_weight W_d(P(s, a), P(t, a)),

    where W_d is the least cost of transport under d. The weights default to 1 - gamma and gamma.
    Bisimilar states get exactly 0.
    """
    reward_weight, transport_weight = metric_weights(mdp, gamma, reward_weight, transport_weight)
    check_tolerance(tolerance)
    classes = bisimulation_partition(mdp)
    distance = _fixed_point(quotient(mdp, classes), reward_weight, transport_weight, tolerance)
    return distance if len(distance) == mdp.states else distance[np.ix_(classes, classes)]


def on_policy_metric(
    mdp: MDP, policy: ArrayLike, gamma: float | None = None, tolerance: float = 1e-8, **weights: float | None
) -> np.ndarray:
    """Castro's (2020) on-policy metric, [S, S]: d_fix of the chain that `policy` leaves.

    `policy` holds actions [S] or their probabilities [S, A]. The weights are those of `bisimulation_metric`.
    """
    return bisimulation_metric(mdp.under_policy(policy), gamma, tolerance, **weights)


def _fixed_point(mdp: MDP, reward_weight: float, weight: float, tolerance: float) -> np.ndarray:
    """Iterate from above, so that sweeps which reuse their couplings still stay above d_fix and converge.

    The update is a contraction by `weight`. So after a sweep with couplings that are optimal within `slack`,
    whose largest change is `change`, the error is at most (weight * change + slack) / (1 - weight).
    """
    with np.errstate(over="ignore"):
        ceiling = reward_weight * float(np.ptp(mdp.rewards, axis=0).max()) / (1 - weight)
    if not np.isfinite(ceiling):
        raise UserError("The rewards are so large that their distances overflow. Scale them down.")
    resolution = 4 * _EPSILON * ceiling / (1 - weight)
    if tolerance < resolution:
        text = f"At this discount and size of reward, rounding limits the accuracy to about {resolution:.0e}."
        warnings.warn(text, RuntimeWarning, stacklevel=3)
    model, couplings = _prepare(mdp, reward_weight, weight)
    goal = tolerance * (1 - weight) / 4
    # A slack below the rounding of a sum along the tree could keep the simplex pivoting for ever.
    slack = max(goal, 2 * _EPSILON * ceiling * float(np.diff(couplings.start).max(initial=0)))
    distance = np.full((mdp.states, mdp.states), ceiling)
    np.fill_diagonal(distance, 0)
    spare = np.zeros_like(distance)
    # Each compiled call is short, so that Ctrl-C is heard.
    burst = max(1, min(int(2 / (1 - weight)), 20_000_000 // (distance.size + len(couplings.flow))))
    while True:
        optimise(couplings, distance, slack)
        distance, spare, change = _sweeps(model, couplings, distance, spare, 1, 0.0)
        if weight * change <= goal:
            return distance
        enough = max(goal, change / 8)
        while change > enough:
            distance, spare, change = _sweeps(model, couplings, distance, spare, burst, enough)


def _prepare(mdp: MDP, reward_weight: float, transport_weight: float) -> tuple[_Model, Couplings]:
    """Find the distinct pairs of stochastic rows that meet under some action, and couple each once."""
    rows = mdp.transitions
    lengths = np.diff(rows.indptr)
    _, first, inverse = np.unique(label_rows(rows), return_index=True, return_inverse=True)
    twin = first[inverse].reshape(mdp.rewards.shape).T
    successor = np.where(lengths[twin] == 1, rows.indices[rows.indptr[twin]], -1)
    rank = np.zeros(twin.shape, np.int64)
    distinct = []
    for action, stochastic in enumerate(successor < 0):
        found, rank[action, stochastic] = np.unique(twin[action, stochastic], return_inverse=True)
        distinct.append(found)
    nodes = sum(
        (len(found) - 1) * min(int(lengths[found].sum()), len(found) * mdp.states // 2) for found in distinct
    )
    if nodes > MAX_COUPLING_NODES:
        raise UserError(
            f"The couplings of this MDP's {mdp.states:,} classes of states need {nodes:,} entries, and the "
            f"limit is {MAX_COUPLING_NODES:,}. The measure d_tv needs none."
        )
    keys = [
        found[i] * len(lengths) + found[j] for found in distinct for i, j in [np.tril_indices(len(found), -1)]
    ]
    pairs, problem = np.unique(np.concatenate(keys), return_inverse=True)
    model = _Model(
        np.ascontiguousarray(reward_weight * (mdp.rewards - mdp.rewards.min(axis=0)).T),
        transport_weight,
        np.ascontiguousarray(successor, np.int64),
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.int64),
        rows.data,
        rank,
        np.where((successor < 0).any(axis=1), np.cumsum([0, *map(len, keys[:-1])]), -1),
        problem,
    )
    return model, couple(rows, *np.divmod(pairs, len(lengths)))


@cached_njit()
def _sweeps(
    model: _Model, couplings: Couplings, distance: np.ndarray, spare: np.ndarray, most: int, enough: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Update every pair under fixed couplings, `most` times or until the change is at most `enough`."""
    change, near, costs = 0.0, np.zeros(len(distance)), np.empty(len(couplings.sources))
    for _ in range(most):
        transport_costs(couplings, distance, costs)
        change = 0.0
        for s in range(len(distance)):
            _update_row(model, costs, distance, s, near, spare[s])
            for t in range(s):
                # Rounding must not raise an entry, or the iteration might never rest.
                spare[s, t] = min(spare[s, t], distance[s, t])
                change = max(change, distance[s, t] - spare[s, t])
        for block in range(0, len(distance), 32):
            for t in range(min(block + 32, len(distance))):
                for s in range(max(block, t + 1), min(block + 32, len(distance))):
                    spare[t, s] = spare[s, t]
        distance, spare = spare, distance
        if change <= enough:
            break
    return distance, spare, change


@cached_njit()
def _update_row(
    model: _Model, costs: np.ndarray, distance: np.ndarray, s: int, near: np.ndarray, out: np.ndarray
) -> None:
    """The new distances from state `s` to the states before it. `near` is working space."""
    rewards, weight, successor, indptr, indices, chances, rank, offset, problem = model
    for t in range(s):
        out[t] = 0.0
    for action in range(len(rewards)):
        mine = successor[action, s]
        if offset[action] < 0:
            # Reading the row in order first lets the cache fetch ahead of the scattered reads below.
            source, paid, targets = distance[mine], rewards[action], successor[action]
            for t in range(len(near)):
                near[t] = weight * source[t]
            for t in range(s):
                gap = abs(paid[s] - paid[t]) + near[np.uint64(targets[t])]
                out[t] = gap if gap > out[t] else out[t]
            continue
        for t in range(s):
            theirs = successor[action, t]
            if mine >= 0 and theirs >= 0:
                cost = distance[mine, theirs]
            elif mine >= 0 or theirs >= 0:
                point, row = max(mine, theirs), (t if mine >= 0 else s) * len(rewards) + action
                cost = 0.0
                for entry in range(indptr[row], indptr[row + 1]):
                    cost += chances[entry] * distance[point, indices[entry]]
            else:
                i, j = max(rank[action, s], rank[action, t]), min(rank[action, s], rank[action, t])
                cost = 0.0 if i == j else costs[problem[offset[action] + i * (i - 1) // 2 + j]]
            out[t] = max(out[t], abs(rewards[action, s] - rewards[action, t]) + weight * cost)
