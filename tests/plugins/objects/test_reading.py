import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from tidqn.plugins.objects.reader import Finder
from tidqn.plugins.objects.scene import Kind, Scene

GREEN, RED, BLUE, GREY = [0, 200, 0], [200, 0, 0], [0, 0, 200], [90, 90, 90]
PLAYER = (30, 50, 4, 4, GREEN)


def graph(**drop):
    kinds = {"player": {"colours": GREEN}, "drop": {"colours": RED, **drop}, "wall": {"colours": BLUE}}
    return {"objects": kinds}


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 5), st.integers(9, 41))
def test_boxes_are_those_of_pixels_within_the_gap(seed, across, down, width):
    random = np.random.default_rng(seed)
    cells = random.choice(3, (8, 14), p=[0.75, 0.15, 0.1])
    cells = cells.repeat(random.integers(1, 4, 8), axis=0).repeat(random.integers(3, 12, 14), axis=1)[
        :, :width
    ]
    height = len(cells)
    kind = Kind.model_construct(
        colours=(tuple(RED),), gap=(across, down), rows=((1, height),), columns=(2, width - 1)
    )
    scene = Scene({"player": kind, "drop": kind}, {}, {}, (), {}, {}, None, False, False)
    found = Finder(scene, height, width).boxes(np.array([[0, 0, 0], RED, BLUE], np.uint8)[cells])["drop"]

    pixels = np.argwhere(cells[1:, 2:-1] == 1) + np.array([1, 2])
    scaled = pixels / [down + 0.5, across + 0.5]
    labels = np.zeros(cells.shape, int)
    labels[*pixels.T] = 1 + connected_components(cdist(scaled, scaled, "chebyshev") < 1)[1]
    boxes = [[x.start, y.start, x.stop - x.start, y.stop - y.start] for y, x in ndimage.find_objects(labels)]
    assert sorted(found.tolist()) == sorted(boxes)


def test_facts_are_those_of_the_nearest(watch):
    facts = watch(graph(), [[PLAYER, (10 + 3 * t, 40 - t, 6, 2, RED), (60, 5, 4, 4, RED)] for t in range(3)])
    wanted = {"count": 2, "x": 19, "y": 39, "dx": -13, "dy": -13, "vx": 3, "vy": -1, "gap": 10, "width": 6}
    assert {key: facts[f"drop.{key}"][-1] for key in wanted} == wanted
    assert facts["drop.distance"][-1] == pytest.approx(13 * 2**0.5)
    assert (facts["wall.count"][-1], facts["wall.distance"][-1]) == (0, pytest.approx(np.hypot(60, 70)))


def test_sizes_tell_kinds_of_one_colour_apart(watch):
    kinds = graph(width=[1, 2])["objects"] | {"bar": {"colors": "#c80000", "width": [3, 70], "height": 2}}
    facts = watch({"objects": kinds}, [[PLAYER, (5, 5, 2, 2, RED), (20, 5, 9, 2, RED), (40, 5, 9, 3, RED)]])
    assert (facts["drop.count"], facts["drop.x"], facts["bar.count"], facts["bar.x"]) == (
        [1],
        [6],
        [1],
        [24.5],
    )


def test_other_is_neither_background_nor_a_kind_nor_inside_one(watch):
    kinds = graph()["objects"] | {"item": {"colours": "Other"}}
    frame = [
        PLAYER,
        (5, 5, 8, 8, RED),
        (7, 7, 2, 2, [1, 2, 3]),
        (40, 5, 3, 3, [1, 2, 3]),
        (50, 5, 3, 3, GREY),
    ]
    facts = watch({"objects": kinds, "background": [[0, 0, 0], GREY]}, [frame])
    assert (facts["item.count"], facts["item.x"]) == ([1], [41.5])


@pytest.mark.parametrize(("flicker", "counts"), [(0, [1, 1, 0, 1, 0, 0, 0]), (2, [1, 1, 1, 1, 1, 1, 0])])
def test_an_object_keeps_its_velocity_through_flicker(watch, flicker, counts):
    frames = [[PLAYER, *[(4 * t, 10, 4, 4, RED)] * (t in (0, 1, 3))] for t in range(7)]
    facts = watch(graph(flicker=flicker), frames)
    assert facts["drop.count"] == counts
    assert facts["drop.vx"][3] == 4
    assert facts["drop.x"][5] == (22 if flicker else -1)


def test_an_object_is_followed_behind_another(watch):
    facts = watch(graph(), [[PLAYER, (10 + 3 * t, 10, 4, 4, RED), (24, 8, 12, 8, BLUE)] for t in range(12)])
    assert facts["drop.count"] == [1] * 12
    assert facts["drop.vx"][1:] == pytest.approx([3] * 11, abs=0.25)


def test_two_of_a_kind_are_followed_as_they_cross(watch):
    frames = [[PLAYER, (10 + 2 * t, 12, 6, 6, RED), (40 - 2 * t, 10, 6, 6, RED)] for t in range(14)]
    facts = watch(graph(), frames)
    assert facts["drop.count"] == [2] * 14
    assert set(np.abs(facts["drop.vx"][1:])) == {2}


def test_an_object_keeps_its_velocity_round_the_edge(watch):
    facts = watch(graph(), [[PLAYER, ((50 + 5 * t) % 70, 10, 4, 4, RED)] for t in range(8)])
    assert facts["drop.vx"][1:] == [5] * 7


def test_a_lost_player_stays_where_it_was(watch):
    facts = watch(graph(), [[PLAYER], [(33, 50, 4, 4, GREEN), (5, 5, 1, 1, GREEN)], []])
    assert (facts["player.count"], facts["player.x"], facts["player.vx"]) == (
        [1, 1, 0],
        [32, 35, 35],
        [0, 3, 0],
    )


def test_counters_and_gauges(watch):
    meters = {
        "counters": {"coins": {"colours": GREY, "rows": [0, 4], "flicker": 1}},
        "gauges": {
            "fuel": {"colours": GREY, "rows": [6, 8], "columns": [10, 50]},
            "heat": {"colours": GREY, "rows": [20, 40], "columns": [0, 2]},
        },
    }
    full = [PLAYER, *[(5 * n, 0, 3, 3, GREY) for n in range(3)], (10, 6, 30, 2, GREY), (0, 35, 2, 5, GREY)]
    facts = watch(graph() | meters, [full, [PLAYER], [PLAYER]])
    assert (facts["coins"], facts["fuel"], facts["heat"]) == ([3, 3, 0], [0.75, 0, 0], [0.25, 0, 0])


CROWD = [(2 * (n % 35), 2 * (n // 35), 1, 1, RED) for n in range(140)]


def test_a_crowd_is_counted_whole_and_its_nearest_are_followed(watch):
    counters = {"counters": {"drops": {"colours": RED}}}
    facts = watch(graph() | counters, [[PLAYER, *CROWD[t:], (10 + 3 * t, 44, 2, 2, RED)] for t in range(3)])
    assert facts["drop.count"] == facts["drops"] == [141, 140, 139]
    assert (facts["drop.x"], facts["drop.y"], facts["drop.vx"]) == ([11, 14, 17], [45] * 3, [0, 3, 3])


def test_a_crowd_hides_neither_the_player_nor_what_lies_inside_an_object(watch):
    specks = [(*box[:4], GREEN) for box in CROWD]
    assert watch(graph(), [[*specks, PLAYER]])["player.y"] == [52]
    kinds = graph()["objects"] | {"item": {"colours": "other"}}
    frame = [PLAYER, *CROWD, (20, 30, 8, 8, RED), (22, 32, 2, 2, GREY)]
    assert watch({"objects": kinds, "background": [[0, 0, 0]]}, [frame])["item.count"] == [0]


def test_what_has_stopped_has_no_velocity(watch):
    facts = watch(graph(), [[PLAYER, (10 + min(t, 3), 10, 4, 4, RED)] for t in range(70)])
    assert (facts["drop.vx"][3], str(facts["drop.vx"][-1])) == (1, "0.0")


@pytest.mark.parametrize(
    ("row", "moment"), [(50, 6), (10, 11)], ids=["at the hit", "with no hit, as lives fall"]
)
def test_a_death_is_told_once(watch, row, moment):
    frames = [[PLAYER, (7 + 4 * min(t, 5), row, 3, 3, RED)] for t in range(14)]
    facts = watch(graph() | {"tasks": {"live": {"avoid": "drop"}}}, frames, [3] * 11 + [2] * 3)
    assert np.flatnonzero(facts["death"]).tolist() == [moment]


def test_a_graph_may_define_death_itself(watch):
    facts = watch(graph() | {"facts": {"death": "fell(player.count)"}}, [[PLAYER], [], []], [3, 3, 2])
    assert facts["death"] == [0, 1, 0]
