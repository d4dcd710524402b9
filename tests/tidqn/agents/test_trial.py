"""The trial between a teacher and the network, on returns whose true means are known."""

import numpy as np
import pytest

from tidqn.agents.trial import EXPLORING, TEACHER, Trial

STEPS, ROWS = 60, 16


def played(seed, returns):
    """After each round of episodes, whether the network had taken over and who played."""
    random = np.random.default_rng(seed)
    trial, yes = Trial(ROWS, STEPS, random), np.ones(ROWS, bool)
    for step in range(1, STEPS + 1):
        trial.observe(yes, ~yes, np.zeros(ROWS), step)
        theirs, ours = returns(random, step)
        # Episodes that explore must not count.
        paid = np.where(trial.roles == TEACHER, theirs, np.where(trial.roles == EXPLORING, 1e6, ours))
        trial.observe(~yes, yes, paid, step)
        yield trial.won, trial.roles


@pytest.mark.parametrize("scale", [0.01, 100])
def test_a_better_network_takes_over_and_a_worse_one_does_not(scale):
    for seed in range(5):
        for lead in (-1, 1):
            rounds = list(
                played(seed, lambda random, _, up=lead: random.normal([[0], [up]], 1, (2, ROWS)) * scale)
            )
            assert [won for won, _ in rounds[40:]] == [lead > 0] * (STEPS - 40)
            assert (np.mean([roles == TEACHER for _, roles in rounds[15:]]) > 0.4) == (lead < 0)


def test_a_network_that_collapses_hands_back():
    won = [won for won, _ in played(0, lambda _, step: (0.0, 1.0 if step < 30 else -1.0))]
    assert won[28] and not any(won[40:])


def test_equal_play_is_no_win_whatever_the_rounding():
    assert not any(won for won, _ in played(0, lambda *_: (0.3, 0.1 + 0.2)))


def test_an_episode_that_began_before_the_trial_does_not_count():
    trial, yes = Trial(2, STEPS, np.random.default_rng(0)), np.ones(2, bool)
    trial.observe(~yes, yes, np.ones(2), 1)
    assert trial.teacher == []
