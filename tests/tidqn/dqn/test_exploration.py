import numpy as np

from tidqn.dqn.exploration import choose, explore, greedy
from tidqn.dqn.replay import head_to_update


def test_the_product_form_lets_a_forbidden_action_beat_negative_values():
    q_values, mask = np.array([[-1.0, -2.0, 5.0]]), np.array([[True, True, False]])
    assert choose(q_values, mask, mask, greedy)[0] == 0
    assert choose(q_values, mask, np.ones_like(mask), greedy)[0] == 2


def test_exploration_is_uniform_over_allowed_actions():
    mask, draws = np.tile([False, True, False, True], (4000, 1)), np.random.default_rng(0).random((4000, 2))
    shares = np.bincount(explore(np.ones(4000, int), mask, 0.5, draws), minlength=4) / 4000
    assert shares[0] == shares[2] == 0
    assert abs(shares[3] - 0.25) < 0.03


def test_heads_are_updated_by_the_root_of_their_experience():
    random = np.random.default_rng(0)
    counts = np.bincount([head_to_update(np.array([0, 900, 100]), random) for _ in range(2000)])
    assert counts[0] == 0
    assert abs(counts[2] / 2000 - 0.25) < 0.03
