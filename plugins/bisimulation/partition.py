"""The coarsest bisimulation of an MDP, by partition refinement."""

import numpy as np
from scipy import sparse

from tidqn.plugins.bisimulation.mdp import MDP

# Sums of the same numbers in another order differ by about this share, and count as equal.
_ROUNDING = 32 * np.finfo(np.float64).eps


def bisimulation_partition(mdp: MDP) -> np.ndarray:
    """Each state's class, [S], numbered in order of first appearance.

    Two states share a class when, for every action, they have the same reward and the same probability of
    reaching each class.
    """
    classes = _label(_label_values(mdp.rewards.ravel()).reshape(mdp.rewards.shape))
    while classes.max() + 1 < mdp.states:
        rows = label_rows(_lump(mdp.transitions, classes)).reshape(mdp.rewards.shape)
        finer = _label(np.column_stack([classes, rows]))
        if finer.max() == classes.max():
            break
        classes = finer
    return classes


def quotient(mdp: MDP, classes: np.ndarray) -> MDP:
    """The MDP whose states are the classes of a bisimulation."""
    members = np.unique(classes, return_index=True)[1]
    rows = (members[:, None] * mdp.actions + np.arange(mdp.actions)).ravel()
    return MDP(_lump(mdp.transitions[rows], classes), mdp.rewards[members], gamma=mdp.gamma)


def label_rows(rows: sparse.csr_array) -> np.ndarray:
    """A 64-bit fingerprint of each row, shared by rows that are equal up to rounding. No row may be empty."""
    entries = _label_values(rows.data) * rows.shape[1] + rows.indices
    return np.add.reduceat(_scramble(entries), rows.indptr[:-1])


def _lump(rows: sparse.csr_array, classes: np.ndarray) -> sparse.csr_array:
    entries = (rows.data, classes[rows.indices], rows.indptr)
    lumped = sparse.csr_array(entries, shape=(rows.shape[0], classes.max() + 1), copy=True)
    lumped.sum_duplicates()
    return lumped


def _label_values(values: np.ndarray) -> np.ndarray:
    # Splitting at gaps, unlike rounding to digits, never parts two neighbours on either side of a boundary.
    distinct, inverse = np.unique(values, return_inverse=True)
    gaps = np.diff(distinct) > _ROUNDING * np.abs(distinct[1:])
    return np.r_[0, np.cumsum(gaps)][inverse]


def _label(table: np.ndarray) -> np.ndarray:
    salted = _scramble(table) + np.arange(table.shape[1], dtype=np.uint64)
    _, first, inverse = np.unique(_scramble(salted).sum(axis=1), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _scramble(numbers: np.ndarray) -> np.ndarray:
    """The SplitMix64 hash. Sums of its values collide with a chance of 2^-64."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
