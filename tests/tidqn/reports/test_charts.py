import numpy as np

from tidqn import Variant
from tidqn.reports import charts


def test_the_histogram_counts_games_at_each_value(played):
    variants = [Variant("a", [played("a", 1, [0, 2, 2, 6])]), Variant("b", [played("b", 1, [1, 1, 1, 2])])]
    [axes] = charts.histogram(variants, "score", "Score").axes
    assert [list(bars.datavalues) for bars in axes.containers] == [
        [1, 0, 2, 0, 0, 0, 1],
        [0, 3, 1, 0, 0, 0, 0],
    ]


def test_the_heat_map_has_training_seeds_down_and_test_seeds_across(played):
    cells = np.arange(100).reshape(10, 10)
    variant = Variant("a", [played("a", 100 + row, cells[row, :, None]) for row in reversed(range(10))])
    axes = charts.heat_maps([variant], "score", "Score").axes[0]
    assert axes.collections[0].get_array().tolist() == cells.tolist()
    assert [label.get_text() for label in axes.get_yticklabels()] == [str(100 + row) for row in range(10)]


def test_a_curve_bridges_a_span_in_which_no_episode_ended(played):
    curves = ([0, None, 20], [2, 4, 6])
    runs = [played("a", n, 0, {"steps": 600, "curves": {"score": curve}}) for n, curve in enumerate(curves)]
    steps, middle, low, high = charts.curve_band(Variant("a", runs), "score").tolist()
    assert (steps, middle, low, high) == ([100, 300, 500], [1, 7, 13], [0, 4, 6], [2, 10, 20])
