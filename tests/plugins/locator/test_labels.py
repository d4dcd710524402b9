import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

from tidqn.models import locator_layout
from tidqn.plugins.locator.frames import read_frame
from tidqn.plugins.locator.labels import LABELS, LANE_CENTRES, Positions, decide
from tidqn.plugins.locator.sheet import contradiction

NONE = np.nan


@pytest.mark.parametrize(
    ("submarine", "divers", "names", "nearest"),
    [
        ((80, 100.5), (NONE, NONE, NONE, NONE), {"no_diver"}, "no_diver"),
        ((80, 100.5), (79, NONE, NONE, NONE), {"down_left"}, "down_left"),
        ((80, 96.5), (NONE, NONE, 80, NONE), {"up_right"}, "up_right"),
        ((80, 95.5), (NONE, NONE, 80, NONE), {"down_right"}, "down_right"),
        ((80, 100.5), (90, 10, 150, 70), set(LABELS[1:]), "up_left"),
    ],
)
def test_a_quadrant_is_where_a_divers_centre_lies_from_the_submarines(submarine, divers, names, nearest):
    positions = Positions(np.array(submarine), np.array(divers))
    assert set(np.array(LABELS)[positions.labels()]) == names
    assert LABELS[positions.nearest()] == nearest


@given(arrays(np.float32, (4, 5), elements=st.floats(0, 1, width=32)))
def test_decided_labels_never_contradict_each_other(scores):
    assert [contradiction(row) for row in decide(scores).tolist()] == [None] * 4


def test_the_network_and_the_game_agree_on_the_lanes():
    assert locator_layout.LANE_CENTRES.tolist() == LANE_CENTRES[::-1].tolist()


def test_positions_from_ram_are_those_that_the_frame_shows(examples):
    divers = submarines = 0
    for path, submarine, columns in zip(examples.path, examples.submarine, examples.divers, strict=True):
        frame = read_frame(path)
        for row, column in zip(LANE_CENTRES.astype(int), columns, strict=True):
            ys, xs = np.nonzero((frame[row - 7 : row + 7] == (66, 72, 200)).all(axis=-1))
            if np.isnan(column):
                assert len(set(ys)) <= 2, f"{path} shows more than a missile"
            elif len(xs):
                assert column - 4 <= xs.min() <= xs.max() < column + 4, path
                divers += 1
        ys, xs = np.nonzero((frame[57:153] == (187, 187, 53)).all(axis=-1))
        if submarine[1] > 63 and len(xs):
            # The tower is the top, and the torpedo may lie beyond either end of the hull.
            assert ys.min() + 57 + 5.5 == submarine[1], path
            hull = xs[ys == ys.min() + 6]
            assert submarine[0] - 8 <= hull.min() <= hull.max() < submarine[0] + 8, path
            submarines += 1
    assert divers >= 0.99 * np.isfinite(examples.divers).sum() > 200
    assert submarines > 100
