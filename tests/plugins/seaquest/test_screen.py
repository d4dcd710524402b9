import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tidqn import UserError
from tidqn.plugins.seaquest import geometry, ram
from tidqn.plugins.seaquest.screen import find_boxes


def test_objects_of_real_play_are_where_ram_has_them(bench, played):
    for kind, tally in bench.score_objects(played).items():
        assert tally["matched"] == tally["found"] > 20, kind
        assert tally["matched"] == tally["true"] or kind == "missiles"


def test_a_missile_is_missed_only_behind_an_enemy(played):
    missiles, enemies = ram.missiles(played.memory), ram.enemies(played.memory)
    covered = (enemies.visible & (abs(enemies.x - missiles.x[..., None]) < enemies.width)).any(axis=-1)
    in_the_open = (missiles.visible & ~covered).sum(axis=1)
    assert in_the_open.sum() > 20
    assert (played.facts["missiles_visible"] >= in_the_open)[~ram.dying(played.memory)].all()


@pytest.mark.parametrize("level", [*range(8), 21])
def test_sharks_of_every_colour_are_seen(bench, level):
    sharks = bench.score_objects(bench.record(bench.Game(1, level), [0] * 75))["sharks"]
    assert 0 < sharks["true"] == sharks["found"] == sharks["matched"]


@pytest.mark.parametrize("turn", [3, 4])
def test_the_submarine_is_placed_at_every_depth(afloat, turn):
    game = afloat(1)
    game.step(turn)
    rows = set()
    while geometry.BOTTOM_ROW not in rows:
        game.ale.act(5)
        truth = ram.submarine(game.ale.getRAM())
        assert find_boxes(game.ale.getScreenRGB())["submarine"] == [(truth.x, truth.y, 16, 11)]
        rows.add(int(truth.y))
    assert rows >= set(range(geometry.SURFACE_ROW + 1, geometry.BOTTOM_ROW))


def test_the_torpedo_is_where_ram_has_it(played):
    errors = [
        box.x - int(memory[ram.TORPEDO_X])
        for boxes, memory in zip(played.boxes, played.memory, strict=True)
        for box in boxes["torpedo"]
    ]
    assert len(errors) > 100
    assert np.mean(np.equal(errors, 0)) > 0.97


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.floats(0, 1))
def test_any_picture_gives_a_bounded_number_of_boxes_near_the_screen(seed, density):
    rng = np.random.default_rng(seed)
    colours = np.array([(187, 187, 53), (170, 170, 170), (66, 72, 200), (92, 186, 92)], np.uint8)
    frame = colours[rng.integers(rng.integers(1, 5), size=(210, 160))]
    frame[rng.random((210, 160)) > density] = 0
    boxes = [box for found in find_boxes(frame).values() for box in found]
    assert len(boxes) <= 3 + geometry.LANES * (geometry.SLOTS + 1)
    assert all(0 <= box.x < 160 and 0 <= box.y < 210 for box in boxes)


@pytest.mark.parametrize(
    "frame",
    [np.zeros((84, 84), np.uint8), np.zeros((3, 210, 160), np.uint8), np.zeros((210, 160, 3), np.float32)],
)
def test_a_preprocessed_frame_is_refused(frame):
    with pytest.raises(UserError, match="no preprocessing"):
        find_boxes(frame)
