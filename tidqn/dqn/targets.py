"""Temporal-difference targets, as pure functions. `ops` is `numpy` or `keras.ops`.

A transition leads from the state at `tm1` (t - 1), by the action `a_tm1`, to the state at `t`. It pays `r_t`,
and the value of that state counts `discount_t` times. Q-values and masks are [B, A], and the rest is [B].
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.teaching.design import Batch


def q_learning(ops: Any, r_t: Any, discount_t: Any, q_t: Any, mask_t: Any) -> Any:
    """`r_t + discount_t * max(q_t)` over the allowed actions (Watkins, 1989)."""
    return r_t + discount_t * ops.max(ops.where(mask_t, q_t, -np.inf), axis=1)


def double_q_learning(ops: Any, r_t: Any, discount_t: Any, q_t: Any, selector_t: Any, mask_t: Any) -> Any:
    """`r_t + discount_t * q_t[a]`, for the selector's best allowed action a (van Hasselt et al., 2016)."""
    return r_t + discount_t * _at(ops, q_t, ops.argmax(ops.where(mask_t, selector_t, -np.inf), axis=1))


def soft_value(ops: Any, q: Any, mask: Any, tau: float) -> Any:
    """`tau * log(sum(exp(q / tau)))` over the allowed actions (Haarnoja et al., 2017)."""
    allowed = ops.where(mask, q, -np.inf)
    best = ops.max(allowed, axis=1)
    return best + tau * ops.log(ops.sum(ops.exp((allowed - best[:, None]) / tau), axis=1))


def munchausen_bonus(ops: Any, q_tm1: Any, a_tm1: Any, mask_tm1: Any, tau: float) -> Any:
    """`tau * log(pi(a_tm1))` under `pi = softmax(q_tm1 / tau)`, and at least -1 (Vieillard et al., 2020)."""
    return ops.clip(_at(ops, q_tm1, a_tm1) - soft_value(ops, q_tm1, mask_tm1, tau), -1.0, 0.0)


def excess(ops: Any, q: Any, fixed_q: Any, favoured: Any, margin: Any) -> Any:
    """[B, A]: how far each other action must sink to lie `margin` below the best favoured one (Piot et al.,
    2014). `fixed_q` is `q` without its gradient."""
    best = ops.max(ops.where(favoured, fixed_q, -np.inf), axis=1, keepdims=True)
    return ops.where(favoured, 0.0, ops.maximum(q + margin - best, 0.0))


def _at(ops: Any, q: Any, action: Any) -> Any:
    return ops.take(q, ops.arange(ops.shape(q)[0]) * q.shape[1] + action)


@dataclass(frozen=True)
class TargetRule:
    """The target that the settings of these names choose."""

    double: bool = False
    clipped_double: bool = False
    munchausen: float = 0.0
    temperature: float = 0.03

    @property
    def reads_online(self) -> bool:
        return self.clipped_double or (self.double and not self.munchausen)

    def __call__(self, ops: Any, batch: Batch, q_tm1: Any, q_t: Any, online_q_t: Any) -> Any:
        """`q_tm1` and `q_t` are the target network's. Only `munchausen` reads `q_tm1`, and `online_q_t` is
        needed only if the rule `reads_online`."""
        r_t, discount_t, mask_t, tau = batch.reward, batch.discount, batch.next_mask, self.temperature
        if self.clipped_double:  # Fujimoto et al., 2018
            q_t = ops.minimum(q_t, online_q_t)
        if self.munchausen:
            bonus = munchausen_bonus(
                ops, q_tm1, batch.action, True if batch.mask is None else batch.mask, tau
            )
            return r_t + self.munchausen * bonus + discount_t * soft_value(ops, q_t, mask_t, tau)
        if self.double:
            return double_q_learning(ops, r_t, discount_t, q_t, online_q_t, mask_t)
        return q_learning(ops, r_t, discount_t, q_t, mask_t)
