"""d'_fix: Castro's (2020) approximation of the bisimulation metric by a network, from sampled transitions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tidqn import UserError
from tidqn.plugins.bisimulation.mdp import MDP


def neural_metric(
    mdp: MDP,
    gamma: float | None = None,
    *,
    features: ArrayLike | None = None,
    seed: int = 0,
    updates: int = 15_000,
    batch_size: int = 32,
    width: int = 32,
    learning_rate: float = 1e-3,
    target_update: int = 128,
    beta_increment: float = 0.02,
) -> np.ndarray:
    """The matrix [S, S] of d'_fix, from Algorithm 2 of Albers (2020), times 1 - gamma to match d_fix.

    The network reads `features`, [S, D], one-hot by default. It learns from states and actions drawn
    uniformly. Beta grows by `beta_increment` at each copy of the target, up to 1. The method assumes
    deterministic transitions and has no bound on its error. This function loads TensorFlow.
    """
    gamma = mdp.discount(gamma)
    table = np.eye(mdp.states, dtype=np.float32) if features is None else np.asarray(features, np.float32)
    if table.ndim != 2 or len(table) != mdp.states or not np.isfinite(table).all():
        raise UserError(f"The features have shape {table.shape}. They must be finite, [{mdp.states}, D].")
    if not min(updates, batch_size, width, learning_rate, target_update, beta_increment) > 0:
        raise UserError("Every setting of the neural metric must be above 0.")

    from tidqn.backend import compile_function, default_keras_settings, keras, to_numpy, value_and_gradients
    from tidqn.models.bisim_distance import PairDistance

    ops = keras.ops
    with default_keras_settings():
        online, target = (PairDistance(table.shape[1], width, seed) for _ in range(2))
        optimizer = keras.optimizers.Adam(learning_rate)
    optimizer.build(online.trainable_variables)

    def learn(table: Any, batches: list[Any], beta: Any, count: Any) -> Any:
        def update(index: Any, _: Any) -> Any:
            state, action, reward, after = (column[index] for column in batches)
            now, later = ops.take(table, state, axis=0), ops.take(table, after, axis=0)
            step = ops.abs(reward[:, None] - reward) + gamma * beta * target(later, later)
            goal = ops.maximum(step, beta * target(now, now))
            goal = ops.where(ops.equal(state[:, None], state), 0.0, goal)
            alike = ops.cast(ops.equal(action[:, None], action), "float32")
            loss, _, gradients = value_and_gradients(
                lambda: (ops.mean(alike * ops.square(goal - online(now, now))), None),
                online.trainable_variables,
            )
            optimizer.apply(gradients)
            return loss

        for copy, original in zip(target.trainable_variables, online.trainable_variables, strict=True):
            copy.assign(original)
        return ops.fori_loop(0, count, update, ops.zeros((), "float32"))

    compiled, constant = compile_function(learn), ops.convert_to_tensor(table)
    rng = np.random.default_rng(seed)
    totals = np.r_[0, np.cumsum(mdp.transitions.data)]
    for period, done in enumerate(range(0, updates, target_update)):
        row = rng.integers(mdp.rewards.size, size=(target_update, batch_size))
        first, last = mdp.transitions.indptr[row], mdp.transitions.indptr[row + 1] - 1
        entry = np.minimum(totals.searchsorted(totals[first] + rng.random(row.shape), side="right") - 1, last)
        rewards = mdp.rewards.ravel()[row].astype(np.float32)
        batches = [*np.divmod(row, mdp.actions), rewards, mdp.transitions.indices[entry]]
        beta, count = min(1, (period + 1) * beta_increment), min(target_update, updates - done)
        compiled(constant, batches, np.array(beta, np.float32), np.array(count, np.int32))
    blocks = [to_numpy(online(table[begin : begin + 256], constant)) for begin in range(0, mdp.states, 256)]
    upper = np.triu(np.maximum(np.vstack(blocks), 0), 1).astype(np.float64)
    return (1 - gamma) * (upper + upper.T)
