from dataclasses import replace

import numpy as np
import pytest

from tidqn.backend import keras
from tidqn.dqn.targets import TargetRule, munchausen_bonus, soft_value
from tidqn.teaching.design import Batch

both_libraries = pytest.mark.parametrize("ops", [np, keras.ops], ids=["numpy", "keras"])

# Three transitions by action 0 with reward 1: a plain one, one with a masked action ahead, and a last one.
Q_TM1 = np.log(np.float32([[1, 1, 2]] * 3))
Q_T = np.log(np.float32([[2, 8, 6]] * 3))
ONLINE_Q_T = np.log(np.float32([[4, 3, 1]] * 3))
MASK_T = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], bool)
ZEROS = np.zeros(3, np.int32)
BATCH = Batch({}, ZEROS, np.ones(3, np.float32), np.float32([0.5, 0.5, 0]), {}, MASK_T, ZEROS, ZEROS)


@both_libraries
@pytest.mark.parametrize(
    ("rule", "exp_values", "bonus"),
    [
        (TargetRule(), [8, 6], 0),
        (TargetRule(double=True), [2, 2], 0),
        (TargetRule(clipped_double=True), [3, 2], 0),
        (TargetRule(clipped_double=True, double=True), [2, 2], 0),
        # The policy gives action 0 a quarter, whose logarithm is clipped to -1.
        (TargetRule(munchausen=0.9, temperature=1.0, double=True), [16, 8], -0.9),
        (TargetRule(munchausen=0.9, temperature=1.0, clipped_double=True), [6, 3], -0.9),
        # At half the temperature the odds are squared: 1 in 6.
        (TargetRule(munchausen=0.9, temperature=0.5), np.sqrt([104, 40]), 0.9 * 0.5 * np.log(1 / 6)),
    ],
)
def test_each_rule_by_hand(ops, rule, exp_values, bonus):
    found = rule(
        ops, BATCH, Q_TM1 if rule.munchausen else None, Q_T, ONLINE_Q_T if rule.reads_online else None
    )
    assert np.asarray(found) == pytest.approx(1 + bonus + 0.5 * np.append(np.log(exp_values), 0), abs=1e-6)


@both_libraries
def test_the_bonus_is_of_the_policy_over_the_allowed_actions(ops):
    mask = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 1]], bool)
    expected = [np.log(1 / 2), 0, -1]
    assert np.asarray(munchausen_bonus(ops, Q_TM1, ZEROS, mask, 1.0)) == pytest.approx(expected, abs=1e-6)
    last = replace(BATCH, mask=mask, discount=np.zeros(3, np.float32))
    found = TargetRule(munchausen=0.5, temperature=1.0)(ops, last, Q_TM1, Q_T, None)
    assert np.asarray(found) == pytest.approx(1 + 0.5 * np.array(expected), abs=1e-6)


@both_libraries
@pytest.mark.parametrize("tau", [1e-4, 0.03, 5.0])
def test_a_soft_value_lies_just_above_the_best_however_large_the_values(ops, tau):
    random = np.random.default_rng(0)
    q, mask = random.normal(0, 100, (50, 6)).astype(np.float32), random.random((50, 6)) < 0.5
    mask[:, 0] = True
    excess = np.asarray(soft_value(ops, q, mask, tau)) - np.where(mask, q, -np.inf).max(axis=1)
    assert (excess >= 0).all()
    assert (excess <= tau * np.log(mask.sum(axis=1)) + 1e-4).all()
