import pytest
from hypothesis import given, strategies as st

from tidqn import UserError
from tidqn.evaluation.protocol import (
    THESIS_TEST_SEEDS,
    THESIS_TRAIN_SEEDS,
    check_size,
    choose_protocol,
    game_randomness,
    parse_seeds,
)


def seeds(given):
    return parse_seeds(given, THESIS_TEST_SEEDS, "--test-seeds")


def test_thesis_means_the_seeds_of_table_b1():
    assert seeds(" Thesis") == (94106, 93247, 87396, 85452, 66531, 54820, 46725, 19825, 16844, 15069)
    assert THESIS_TRAIN_SEEDS == (94202, 30978, 34731, 57962, 61252, 65417, 76019, 86705, 87903, 9989)


@pytest.mark.parametrize("typed", ["1,2,3", "1, 2, 3,", "1 2 3", "[1; 2; 3]", "1-3", "1..2,3", range(1, 4)])
def test_seeds_as_people_type_them(typed):
    assert seeds(typed) == (1, 2, 3)


@given(st.lists(st.integers(0, 2**32 - 1), min_size=1, unique=True))
def test_any_seeds_come_back_in_their_order(numbers):
    assert seeds(numbers) == seeds(",".join(map(str, numbers))) == tuple(numbers)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "names no seed"),
        ("1,1", "1 twice"),
        ("1-3,2", "2 twice"),
        ("-1", "not '-1'"),
        ("1.5", "not '1.5'"),
        ("5-1", "not '5-1'"),
        ("4294967296", "whole numbers from 0"),
        ("0-4000000000", "limit of 10,000"),
    ],
)
def test_bad_seeds_are_named(typed, cause):
    with pytest.raises(UserError, match=cause):
        seeds(typed)


def test_the_two_protocols_and_a_change_to_one():
    def rules(protocol):
        return protocol.sticky_actions, protocol.epsilon, protocol.random_starts

    assert rules(choose_protocol()) == (0.25, 0.01, 0)
    assert rules(choose_protocol("Thesis")) == (0, 0, 100)
    assert rules(choose_protocol("thesis", epsilon=0.05, random_starts=0, max_steps=None)) == (0, 0.05, 0)


def test_too_many_games_are_refused():
    with pytest.raises(UserError, match="limit of 10,000,000"):
        check_size(10, 10, 10**6)


def test_a_stored_game_keeps_its_environment_seed():
    """Every recording on anyone's disk replays from these."""
    assert [game_randomness(94106, episode)[0] for episode in (0, 1)] == [851039543, 864351669]
    assert len({game_randomness(seed, episode)[0] for seed in range(30) for episode in range(30)}) == 900
