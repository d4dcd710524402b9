"""The on-policy bisimulation distance of any environment, estimated from a trajectory."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from tidqn import UserError
from tidqn.plugins.bisimulation.mdp import MDP
from tidqn.plugins.bisimulation.metric import bisimulation_metric

MAX_SAMPLES = 2000


def sampled_on_policy_metric(
    features: ArrayLike,
    rewards: ArrayLike,
    terminated: ArrayLike,
    gamma: float,
    *,
    truncated: ArrayLike | None = None,
    samples: int = 500,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Sample steps of a trajectory, and estimate the on-policy metric between their states.

    Step t is in the state with `features[t]`, and earns `rewards[t]`. It leads to step t + 1 unless
    `terminated[t]` (the return ends) or `truncated[t]` (what followed is unknown, as at the last step).
    Returns the sampled steps [K], in order, and their distances [K, K], with K at most `samples`.

    If the trajectory has at most `samples` distinct states, each is sampled once, and the result is the exact
    metric of the estimated chain. Otherwise each sample's own future stands for its state:

        d(i, j) = (1 - gamma) sum_k gamma^k |rewards[i + k] - rewards[j + k]|,

    with 0 after an ending. That is exact if policy and environment are deterministic, and otherwise too large
    on average. Steps whose future is cut off while gamma^k is above 0.01 are sampled only if others run out.
    """
    paid, ended = np.asarray(rewards, np.float64), np.asarray(terminated, bool)
    cut = np.zeros(paid.shape, bool) if truncated is None else np.array(truncated, bool)
    table = np.asarray(features)
    if paid.ndim != 1 or not paid.size or not paid.shape == ended.shape == cut.shape == table.shape[:1]:
        raise UserError("Give at least one step, and one row for each step in features, rewards and endings.")
    if not np.isfinite(paid).all():
        raise UserError(f"The reward of step {np.isfinite(paid).argmin()} is not finite.")
    if not 0 <= gamma < 1:
        raise UserError(f"gamma is {gamma}. Give a gamma of at least 0 and below 1.")
    if not 1 <= samples <= MAX_SAMPLES:
        raise UserError(f"Ask for 1 to {MAX_SAMPLES:,} samples, not {samples}.")
    cut[-1] = True
    cut &= ~ended
    states = _number_states(table, samples)
    if states is not None and not cut.all():
        steps, end = np.unique(states, return_index=True)[1], states.max() + 1
        after = np.where(ended, end, np.roll(states, -1))[~cut]
        chain = MDP.from_replay(states[~cut], np.zeros_like(after), paid[~cut], after, shape=(end + 1, 1))
        return steps, bisimulation_metric(chain, gamma, 1e-6 * (np.abs(paid).max() or 1))[:end, :end]

    stops = np.flatnonzero(ended | cut)
    stop = stops[stops.searchsorted(np.arange(len(paid)))]
    left = stop + 1 - np.arange(len(paid))
    unknown = np.where(cut[stop], gamma**left, 0)
    order = np.random.default_rng(seed).permutation(len(paid))
    steps = np.sort(order[np.argsort(np.where(unknown > 0.01, unknown, 0)[order], kind="stable")[:samples]])
    ahead = np.arange(left[steps].max())
    ahead = ahead[gamma**ahead > 1e-9]
    futures = np.where(ahead < left[steps, None], paid.take(steps[:, None] + ahead, mode="clip"), 0)
    futures *= (1 - gamma) * gamma**ahead
    return steps, cdist(futures, futures, "cityblock")


def tsne_map(activations: ArrayLike, seed: int = 0) -> np.ndarray:
    """Points [N, 2] for activations [N, ...], at perplexity 30. Equal rows share a point.

    A layer that is dead, or not finite, maps to the origin.
    """
    from sklearn.manifold import TSNE

    points = np.asarray(activations, np.float64)
    points, inverse = np.unique(points.reshape(len(points), -1), axis=0, return_inverse=True)
    if len(points) < 2 or not np.isfinite(points).all():
        return np.zeros((len(inverse), 2))
    start = "pca" if min(points.shape) > 2 else "random"
    perplexity = min(30, max(1, (len(points) - 1) / 3))
    tsne = TSNE(perplexity=perplexity, init=start, max_iter=500, random_state=seed)
    with threadpool_limits(1):  # OpenMP's threads spin while they wait, which can cost ten times the work.
        return tsne.fit_transform(np.pad(points, ((0, 0), (0, 1))))[inverse]


def _number_states(features: np.ndarray, most: int) -> np.ndarray | None:
    numbers: dict[bytes, int] = {}
    states = np.zeros(len(features), np.int64)
    for step, row in enumerate(features):
        states[step] = numbers.setdefault(row.tobytes(), len(numbers))
        if len(numbers) > most:
            return None
    return states
