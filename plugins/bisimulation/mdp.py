"""A finite Markov decision process, checked and held sparsely."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tidqn import UserError

MAX_STATES = 10_000
MAX_ROWS = 1_000_000
MAX_TRANSITIONS = 50_000_000
ROW_SUM_TOLERANCE = 1e-6


class MDP:
    """A finite MDP of S states and A actions.

    `transitions` is an array [S, A, S], or a SciPy sparse matrix [S * A, S] whose row `s * A + a` is
    P(. | s, a). It is kept in the second form, each row scaled to sum to 1. `rewards` is the expected reward,
    [S, A]. `gamma` is the discount that functions use when they are given none.
    """

    _gamma_origin = "The MDP's own discount"

    def __init__(
        self,
        transitions: Any,
        rewards: ArrayLike,
        *,
        gamma: float | None = None,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> None:
        self.rewards = np.array(_numbers(rewards, "rewards"), dtype=np.float64)
        if self.rewards.ndim != 2 or not self.rewards.size:
            raise UserError(
                f"The rewards have shape {self.rewards.shape}. They must be [states, actions], with at least "
                "one of each."
            )
        self.states, self.actions = self.rewards.shape
        check_size(self.states, self.actions)
        self.gamma = gamma
        self.state_names = _names(state_names, self.states, "state")
        self.action_names = _names(action_names, self.actions, "action")
        self.transitions = self._as_rows(transitions)
        sums = self.transitions.sum(axis=1)
        self._check_values(sums)
        self.transitions.data /= np.repeat(sums, np.diff(self.transitions.indptr))

    @classmethod
    def deterministic(cls, next_states: ArrayLike, rewards: ArrayLike, **details: Any) -> "MDP":
        """The MDP in which action `a` takes state `s` to `next_states[s, a]`."""
        table = _numbers(next_states, "next states")
        if table.ndim != 2 or table.shape != _numbers(rewards, "rewards").shape:
            raise UserError(
                f"The next states have shape {table.shape} and the rewards {np.shape(rewards)}. "
                "Both must be [states, actions]."
            )
        wrong = np.argwhere(~np.isin(table, np.arange(len(table))))
        if len(wrong):
            state, action = wrong[0]
            raise UserError(
                f"State {state}, action {action} leads to {table[state, action]}. "
                f"States are the whole numbers from 0 to {len(table) - 1}."
            )
        rows = (np.ones(table.size), table.ravel().astype(np.int64), np.arange(table.size + 1))
        return cls(sparse.csr_array(rows, shape=(table.size, len(table))), rewards, **details)

    @classmethod
    def from_replay(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        *,
        shape: tuple[int, int] | None = None,
        **details: Any,
    ) -> "MDP":
        """The maximum-likelihood MDP of N transitions, each argument an array [N].

        An action that was never tried in a state stays there with reward 0, which makes terminal states
        absorbing. `shape` is (S, A); by default the least that holds every index.
        """
        paid = _numbers(rewards, "rewards")
        source, action, target = (
            _indices(column, name, paid.shape)
            for column, name in [(states, "states"), (actions, "actions"), (next_states, "next states")]
        )
        least = (int(max(source.max(), target.max())) + 1, int(action.max()) + 1)
        size, choices = shape or least
        if size < least[0] or choices < least[1]:
            raise UserError(f"The replay needs a shape of at least {least}, not {shape}.")
        check_size(size, choices)
        row = source * choices + action
        visits = np.bincount(row, minlength=size * choices)
        untried = np.flatnonzero(visits == 0)
        entries = (np.r_[row, untried], np.r_[target, untried // choices])
        counts = sparse.csr_array((np.ones(len(entries[0])), entries), shape=(size * choices, size))
        visits = np.maximum(visits, 1)
        counts.data /= np.repeat(visits, np.diff(counts.indptr))
        # Summing offsets from one sample keeps a constant reward exact, and so keeps bisimilar states so.
        sample = np.zeros(size * choices)
        sample[row] = paid
        means = sample + np.bincount(row, paid - sample[row], size * choices) / visits
        return cls(counts, means.reshape(size, choices), **details)

    def under_policy(self, policy: ArrayLike) -> "MDP":
        """The chain, with one action, that a policy leaves: actions [S] or their probabilities [S, A]."""
        chances = _numbers(policy, "policy")
        if chances.shape == (self.states,):
            chances = chances[:, None] == np.arange(self.actions)
        if chances.shape != self.rewards.shape:
            raise UserError(
                f"The policy has shape {chances.shape}. It must be actions ({self.states},) or "
                f"probabilities {self.rewards.shape}."
            )
        chances = chances.astype(np.float64)
        sums = chances.sum(axis=1, keepdims=True)
        valid = (np.abs(sums[:, 0] - 1) <= ROW_SUM_TOLERANCE) & (chances >= 0).all(axis=1)
        if not valid.all():
            raise UserError(
                f"The policy in state {self.state_names[valid.argmin()]} is neither an action from 0 to "
                f"{self.actions - 1} nor probabilities that sum to 1."
            )
        chances /= sums
        rows = (chances.ravel(), np.arange(chances.size), np.arange(self.states + 1) * self.actions)
        moves, rewards = sparse.csr_array(rows) @ self.transitions, (chances * self.rewards).sum(axis=1)
        return MDP(moves, rewards[:, None], gamma=self.gamma, state_names=self.state_names)

    def discount(self, gamma: float | None = None) -> float:
        """`gamma` if given, else the MDP's own; checked either way."""
        origin, gamma = (self._gamma_origin, self.gamma) if gamma is None else ("gamma", gamma)
        if gamma is None:
            raise UserError("This MDP has no discount of its own. Give gamma, for example 0.9.")
        if not 0 <= gamma < 1:
            raise UserError(f"{origin} is {gamma}. Give a gamma of at least 0 and below 1.")
        return float(gamma)

    def dense(self) -> np.ndarray:
        """The transitions as an array [S, A, S]."""
        return self.transitions.toarray().reshape(self.states, self.actions, self.states)

    def __repr__(self) -> str:
        return f"MDP(states={self.states}, actions={self.actions}, gamma={self.gamma})"

    def _as_rows(self, transitions: Any) -> sparse.csr_array:
        flat = (self.states * self.actions, self.states)
        if sparse.issparse(transitions):
            expected: tuple[int, ...] = flat
            count = transitions.nnz
        else:
            transitions = _numbers(transitions, "transitions")
            expected, count = (self.states, self.actions, self.states), np.count_nonzero(transitions)
        if transitions.shape != expected:
            swapped = transitions.shape == (self.actions, self.states, self.states)
            raise UserError(
                f"The transitions have shape {transitions.shape}, but rewards for {self.states} states and "
                f"{self.actions} actions need {expected}."
                + (" Put the state first: transitions.transpose(1, 0, 2)." if swapped else "")
            )
        if count > MAX_TRANSITIONS:
            raise UserError(f"The MDP has over {MAX_TRANSITIONS:,} possible transitions, which is the limit.")
        rows = sparse.csr_array(transitions.reshape(flat), dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return rows

    def _check_values(self, sums: np.ndarray) -> None:
        if not np.isfinite(self.rewards).all():
            row = np.isfinite(self.rewards).argmin()
            raise UserError(f"The reward of {self._place(row)} is {self.rewards.flat[row]}, not finite.")
        rows = self.transitions
        valid = np.isfinite(rows.data) & (rows.data > 0)
        if not valid.all():
            entry = valid.argmin()
            row = np.searchsorted(rows.indptr, entry, side="right") - 1
            raise UserError(
                f"The probability that {self._place(row)} leads to state "
                f"{self.state_names[rows.indices[entry]]} is {rows.data[entry]}. It must be from 0 to 1."
            )
        wrong = np.flatnonzero(np.abs(sums - 1) > ROW_SUM_TOLERANCE)
        if len(wrong):
            raise UserError(
                f"The probabilities of {self._place(wrong[0])} sum to {sums[wrong[0]]:.9g}, not 1."
                + (" Let a terminal state lead to itself." if sums[wrong[0]] == 0 else "")
            )

    def _place(self, row: Any) -> str:
        state, action = divmod(int(row), self.actions)
        return f"state {self.state_names[state]}, action {self.action_names[action]}"


def check_size(states: int, actions: int) -> None:
    """Refuse an MDP past the limits, before anything of its size is built."""
    if states > MAX_STATES:
        raise UserError(f"The MDP has {states:,} states. The limit is {MAX_STATES:,}.")
    if states * actions > MAX_ROWS:
        raise UserError(f"The MDP has {states * actions:,} state-action pairs. The limit is {MAX_ROWS:,}.")


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise UserError(f"The rows of the {name} differ in length.") from None
    if array.dtype.kind not in "biuf":
        raise UserError(f"The {name} must be real numbers, not {array.dtype}.")
    return array


def _indices(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = _numbers(values, name)
    if array.shape != shape or array.ndim != 1 or not array.size:
        raise UserError(
            f"The {name} have shape {array.shape} and the rewards {shape}. Both must be [N], N > 0."
        )
    valid = (array >= 0) & (array < 2**31) & (array == np.floor(array))
    if not valid.all():
        entry = valid.argmin()
        raise UserError(f"Entry {entry} of the {name} is {array[entry]}, which is no index.")
    return array.astype(np.int64)


def _names(names: Sequence[str] | None, count: int, kind: str) -> tuple[str, ...]:
    if names is not None and len(names) != count:
        raise UserError(f"There are {len(names)} {kind} names for {count} {kind}s.")
    return tuple(map(str, range(count) if names is None else names))
