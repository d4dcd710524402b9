import numpy as np

from tidqn import Variant
from tidqn.reports import charts
from tidqn.reports.comparisons import estimate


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


def colours_of(played, **cells):
    figure = charts.heat_maps(
        [Variant(name, [played(name, 1, row)]) for name, row in cells.items()], "score", ""
    )
    meshes = [axes.collections[0] for axes in figure.axes[:-1]]
    return [mesh.to_rgba(mesh.get_array())[0] for mesh in meshes]


def test_equal_scores_have_one_colour_in_every_panel(played):
    first, second = colours_of(played, a=[[500], [500]], b=[[500], [500]])
    assert first.tolist() == second.tolist()
    first, second = colours_of(played, a=[[1], [7]], b=[[7], [9000]])
    assert first[1].tolist() == second[0].tolist()


def test_a_strong_variant_does_not_hide_a_weak_ones_spread(played):
    weak, _ = colours_of(played, a=[[2000], [9000]], b=[[400_000], [450_000]])
    assert np.abs(weak[0] - weak[1]).max() > 0.2


def test_long_names_keep_labels_of_their_own():
    long = "taught with " + "a long name " * 12
    assert [label[-5:] for label in charts.labels([f"{long}g=0.9", f"{long}g=0.5"])] == ["g=0.9", "g=0.5"]
    assert len(set(charts.labels([f"{long}1{long}", f"{long}2{long}"]))) == 2


def test_no_dot_lies_on_the_end_of_its_axis(played):
    variant = Variant("a", [played("a", seed, score) for seed, score in enumerate([10, 20, 30])])
    [axes] = charts.intervals([variant], {"a": estimate(variant.by_seed("score"))}, "score", "Score").axes
    assert axes.get_xlim() == (9, 31)
