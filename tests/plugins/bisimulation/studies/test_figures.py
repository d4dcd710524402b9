from itertools import pairwise

import numpy as np
import pytest

from tidqn.plugins.bisimulation.studies.evidence import Curves
from tidqn.plugins.bisimulation.studies.figures import draw


@pytest.mark.parametrize(
    ("positions", "log_x"),
    [
        ([0, 68, 188, 368, 750, 1268, 1920, 3000], False),
        ([10_000, 20_000, 30_000, 100_000], False),
        ([1, 100, 1000, 2000, 4000], True),
        ([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64], True),
    ],
)
def test_tick_labels_do_not_touch(positions, log_x):
    samples = np.random.default_rng(0).random((4, len(positions)))
    panels = {"panel": {"series": (np.array(positions), samples)}}
    canvas = draw(Curves("name", "caption", "episode", "share", panels, log_x=log_x))
    canvas.draw_without_rendering()
    boxes = [label.get_window_extent() for label in canvas.axes[0].get_xticklabels()]
    assert len(boxes) >= 3
    assert all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))
