import csv
from itertools import pairwise

import matplotlib
import numpy as np
import pytest

from tidqn.plugins.bisimulation.studies.evidence import Report
from tidqn.plugins.bisimulation.studies.figures import draw
from tidqn.reports.charts import STYLE


@pytest.fixture
def drawn(tmp_path):
    def chart(panels, **how):
        report = Report("", "")
        report.curves("name", "", panels, **how)
        [(layout, rows)] = report.figures
        with (tmp_path / "name.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return draw(layout, tmp_path / "name.csv")

    with matplotlib.rc_context(STYLE):
        yield chart


@pytest.mark.parametrize(
    ("positions", "log_x"),
    [
        ([0, 68, 188, 368, 750, 1268, 1920, 3000], False),
        ([10_000, 20_000, 30_000, 100_000], False),
        ([1, 100, 1000, 2000, 4000], True),
        ([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64], True),
    ],
)
@pytest.mark.parametrize(("panels", "fewest"), [("a", 3), ("abc", 2)])
def test_tick_labels_do_not_touch(positions, log_x, panels, fewest, drawn):
    samples = np.random.default_rng(0).random((4, len(positions)))
    canvas = drawn(
        {title: {"series": (np.array(positions), samples)} for title in panels}, log_x=log_x
    ).figure
    canvas.draw_without_rendering()
    boxes = [label.get_window_extent() for label in canvas.axes[0].get_xticklabels()]
    assert len(boxes) >= fewest
    assert all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))


def test_crowded_ticks_are_thinned(drawn):
    series = {"a": (np.array([0, 68, 188, 368, 3000]), np.ones((2, 5)) * [[1], [2]])}
    axes = drawn({"left": series, "right": series}, log_x=False).figure.axes[0]
    assert list(axes.get_xticks()) == [0, 368, 3000]


def test_a_line_that_is_never_defined_gets_a_note(drawn):
    panel = {"live": (np.arange(3), np.ones((2, 3))), "dead": (np.arange(3), np.full((2, 3), np.nan))}
    assert drawn({"Hidden": panel}).note.endswith("name.csv. In 'Hidden', dead is undefined throughout.")
