import numpy as np
import pytest

from tidqn.plugins.seaquest import ram
from tidqn.plugins.seaquest.columns import INPUTS

NOOP, UP, DOWN = 0, 2, 5
SHORT_DIVE = [DOWN] * 3 + [NOOP] * 20 + [UP] * 3
EVENTS = ("pickup", "rescue", "death", "diver_lost")


def events(played):
    return {name: played.facts[name].sum() for name in EVENTS if played.facts[name].any()}


def test_real_play_agrees_with_ram(bench, played):
    for name, tally in bench.score_events(played).items():
        assert 0 < tally["true"] == tally["found"] == tally["matched"], name
    checks = bench.score_frames(played)
    for name in ("divers", "oxygen_within_one_unit", "dying", "submarine"):
        assert checks[name].all(), name


def test_the_raw_count_blinks_only_at_six(played):
    shown, held = played.facts["divers_shown"], played.facts["divers"]
    assert set(zip(shown[shown != held], held[shown != held], strict=True)) == {(0, 6)}


@pytest.mark.parametrize("seed", [0, 1, 4, 11])
def test_a_rescue_fires_once_within_a_step_of_the_first_points(bench, afloat, seed):
    played = bench.record(afloat(6, seed=seed), SHORT_DIVE + [NOOP] * 70)
    assert events(played) == {"rescue": 1}
    start = played.facts["rescue"].argmax()
    assert 0 <= start - np.flatnonzero(played.rewards)[0] <= 1
    emptied = (ram.divers_held(played.memory) == 0).argmax()
    assert np.flatnonzero(played.facts["rescuing"]).tolist() == list(range(start, emptied))


def test_a_rescue_on_the_last_breath(bench, afloat):
    game = afloat(6)

    def actions():
        yield from SHORT_DIVE[:-1]
        game.ale.setRAM(ram.OXYGEN, 2)
        yield from [UP] + [NOOP] * 35

    played = bench.record(game, actions())
    assert played.memory[-1, ram.RESCUES] == 1
    assert events(played) == {"rescue": 1}


def test_bobbing_at_the_surface_with_six_is_no_rescue(bench, afloat):
    played = bench.record(afloat(6), [DOWN, UP, UP, NOOP])
    assert played.facts["at_surface"].tolist() == [1, 0, 1, 1, 1]
    assert not played.rewards.any()
    assert events(played) == {}


def test_the_patrol_can_end_a_full_load_at_the_surface(bench, afloat):
    game = afloat(6, level=3)

    def actions():
        yield from [DOWN] * 3 + [NOOP] * 12 + [UP] * 2
        game.ale.setRAM(ram.PATROL_X, 88)
        yield from [UP] + [NOOP] * 30

    played = bench.record(game, actions())
    assert events(played) == {"death": 1, "diver_lost": 1}
    assert played.facts["divers"][-1] == 5


@pytest.mark.parametrize(
    ("held", "expected"), [(0, {"death": 1}), (1, {"diver_lost": 1}), (5, {"diver_lost": 1})]
)
def test_surfacing_with_fewer_than_six(bench, afloat, held, expected):
    assert events(bench.record(afloat(held), SHORT_DIVE + [NOOP] * 30)) == expected


def test_suffocation_is_a_death_long_before_the_life_goes(bench, afloat):
    game = afloat(2)
    lives = []

    def actions():
        yield from [DOWN] * 3
        game.ale.setRAM(ram.OXYGEN, 4)
        for _ in range(70):
            yield NOOP
            lives.append(game.ale.lives())

    played = bench.record(game, actions())
    assert events(played) == {"death": 1, "diver_lost": 1}
    hit = played.facts["death"].argmax()
    assert hit == ram.dying(played.memory).argmax()
    assert lives.index(3) + 4 - hit >= 20
    # The bar blinks all the way down.
    np.testing.assert_array_equal(played.facts["oxygen"][4:hit], ram.oxygen(played.memory)[4:hit])


@pytest.mark.parametrize("delay", range(4))
@pytest.mark.parametrize("held", [4, 5])
def test_the_last_pickup_is_seen_in_any_phase_of_the_blink(bench, afloat, held, delay):
    game = afloat(held)

    def actions():
        yield from [DOWN] * 2 + [NOOP] * delay
        game.ale.setRAM(ram.DIVERS_HELD, 6)
        yield from [NOOP] * 6

    assert bench.record(game, actions()).facts["pickup"].tolist() == [0] * (3 + delay) + [6 - held] + [0] * 5


def test_velocities_follow_the_enemies(played):
    enemies, submarine = ram.enemies(played.memory), ram.submarine(played.memory)
    nearest = abs(enemies.y[..., 0] + 3 - submarine.centre[1][:, None]).argmin(axis=1)
    steps = np.flatnonzero(played.inputs[:, INPUTS.index("lane0_enemies")])
    leftward = ram.enemy_moves_left(played.memory)[steps, nearest[steps]]
    assert 20 < leftward.sum() < len(steps) - 20
    np.testing.assert_array_equal(played.inputs[steps, INPUTS.index("lane0_enemy_velocity")] < 0, leftward)
