import numpy as np
import pytest

from tidqn.plugins.seaquest import ram
from tidqn.plugins.seaquest.columns import INPUTS, PLAYER_INPUTS
from tidqn.plugins.seaquest.plugin import Seaquest

WATER, GREY, BLUE = (0, 28, 136), (170, 170, 170), (66, 72, 200)


def column(played, name):
    return played.inputs[:, INPUTS.index(name)]


def test_every_input_varies_and_is_of_about_unit_size(played):
    assert played.inputs.dtype == np.float32
    assert played.inputs.shape[1] == len(set(INPUTS)) == 108
    assert abs(played.inputs).max() <= 2
    ranges = np.ptp(played.inputs, axis=0)
    assert ranges[: len(PLAYER_INPUTS)].all()
    # One short game does not bring each rare object to each rank.
    assert ranges[len(PLAYER_INPUTS) :].reshape(4, -1).any(axis=0).all()


def test_lanes_are_sorted_by_distance(played):
    alive = played.facts["dying"] == 0
    distances = abs(np.stack([column(played, f"lane{rank}_dy") for rank in range(4)]))[:, alive]
    assert (np.diff(distances, axis=0) > 0).all()


def test_the_nearest_diver_is_the_one_in_ram(played):
    divers, submarine = ram.divers(played.memory), ram.submarine(played.memory)
    dx, dy = (divers.centre[axis] - submarine.centre[axis][:, None] for axis in range(2))
    distance = np.where(divers.visible, np.hypot(dx, dy), np.inf).min(axis=1)
    expected = np.minimum(distance / np.hypot(160, 95), 1)
    alive = submarine.visible
    assert (expected[alive] < 1).sum() > 100
    assert np.isclose(played.facts["diver_distance"], expected, atol=0.01)[alive].mean() > 0.99
    offset = np.hypot(80 * column(played, "nearest_diver_dx"), 48 * column(played, "nearest_diver_dy"))
    np.testing.assert_allclose(offset, played.facts["diver_distance"] % 1 * np.hypot(160, 95), atol=1e-3)


def test_inputs_of_a_painted_chase(bench, afloat):
    """A missile flies left, from the top lane's right, and passes behind an enemy submarine."""
    game = afloat(1)
    for _ in range(5):
        game.step(5)
    truth = ram.submarine(game.ale.getRAM())
    assert (truth.x, truth.y) == (76, 66)
    empty = game.ale.getScreenRGB()
    empty[57:153, 8:76] = empty[57:153, 92:] = WATER
    plugin, seen = Seaquest(), []
    for step in range(5):
        frame, missile, enemy = empty.copy(), 132 - 4 * step, 124 - 2 * step
        frame[73, missile + 4 : missile + 8] = frame[76, missile + 2 : missile + 6] = BLUE
        frame[68:78, enemy : enemy + 8] = GREY
        facts = plugin.extract_facts(bench.show(frame[None], first=step == 0))
        seen.append(dict(zip(INPUTS, plugin.extract_objects()[0], strict=True)))

    assert facts["missiles_visible"] == 0
    expected = {
        "lane0_dy": 0.5 / 48,
        "lane1_dy": 24.5 / 48,
        "lane0_enemies": 0.5,
        "lane0_enemy_is_submarine": 1,
        "lane0_enemy_left": 0,
        "lane0_enemy_right": 1 - 36 / 160,
        "lane0_enemy_right_fine": np.exp(-1),
        "lane0_enemy_in_sights": 1,
        "lane0_missile": 1,
        "lane0_missile_dx": 36 / 80,
        "lane0_missile_threat": np.exp(-24 / 4 / 8),
        "lane1_enemies": 0,
    }
    assert {name: seen[-1][name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert (np.diff([inputs["lane0_enemy_threat"] for inputs in seen]) > 0).all()
