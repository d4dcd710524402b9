import numpy as np

from tidqn import Variant
from tidqn.evaluation.entrants import CURVE_POINTS, _curves
from tidqn.evaluation.results import Evaluation
from tidqn.reports.learning import curve, learning
from tidqn.reports.results import gather

nan = np.nan


def charts_of(runs):
    return {part.name: part for part in learning(gather(Evaluation(None, runs), {})).parts[1:]}


def drawn(axes):
    return [point for line in axes.lines for point in line.get_xydata().tolist() if not np.isnan(point[1])]


def test_a_span_in_which_a_seed_ended_no_episode_is_not_filled_in(played):
    curves = ([0, None, 20], [2, 4, 6])
    runs = [played("a", n, 0, {"steps": 600, "curves": {"score": one}}) for n, one in enumerate(curves)]
    expected = ([100, 300, 500], [1, nan, 13], [0, nan, 6], [2, nan, 20], [[300], [4]])
    np.testing.assert_equal(tuple(curve(Variant("a", runs), "score")), expected)


def test_spans_are_paired_where_rings_would_hide_the_lines(played):
    def chart(seeds):
        # Seed 0 ends no episode in the odd spans, which leaves 25 rings for each other seed.
        curves = [[4, None] * 25, *[[1, 3] * 25] * (seeds - 1)]
        runs = [played("a", n, 0, {"steps": 500, "curves": {"score": one}}) for n, one in enumerate(curves)]
        return charts_of(runs)["learning-curves"]

    clear, crowded = chart(9), chart(10)
    assert [15, 3] in drawn(clear.figure.axes[0])
    assert "pairs" not in clear.note
    assert drawn(crowded.figure.axes[0]) == [[step, 2] for step in range(10, 500, 20)]
    assert "joined in pairs" in crowded.note


def test_a_pair_of_spans_without_an_episode_is_not_filled_in(played):
    curves = ([2, None, None, None, 7], [1, 3, 5, 6, 9])
    runs = [played("a", n, 0, {"steps": 500, "curves": {"score": one}}) for n, one in enumerate(curves)]
    expected = ([100, 300, 450], [2, nan, 8], [2, nan, 7], [2, nan, 9], [[300], [5.5]])
    np.testing.assert_equal(tuple(curve(Variant("a", runs), "score", paired=True)), expected)


def test_a_thin_curve_is_only_its_measured_points_and_says_so(played):
    curves = ({"score": [5, None, None]}, {"score": [None, None, 9]}, {})
    chart = charts_of([played("a", n, 0, {"steps": 600, "curves": one}) for n, one in enumerate(curves)])[
        "learning-curves"
    ]
    assert drawn(chart.figure.axes[0]) == [[100, 5], [500, 9]]
    assert "'a' has 2 points, from 2 of its 3 seeds." in chart.note


def test_a_transfer_goes_on_from_its_base_run_which_is_drawn_apart(played):
    moved = {
        "steps": 200,
        "base_steps": 8000,
        "settings": {"init_from": "origin"},
        "curves": {"score": [3, 4]},
    }
    base = {"steps": 8000, "source": "origin", "curves": {"score": [1, 2]}}
    found = charts_of([played("a", 1, 0, moved), played("base", 0, 0, base)])
    [axes] = found["learning-curves"].figure.axes
    assert drawn(axes) == [[8050, 3], [8150, 4]]
    assert axes.get_xlim()[0] > 8000
    assert drawn(found["learning-curves-base"].figure.axes[0]) == [[2000, 1], [6000, 2]]


def test_each_task_and_source_of_reward_has_a_panel(played):
    tasks = {f"task.t{n}": [0, n / 12] for n in range(12)}
    taught = tasks | {"reward.events": [1, 5], "reward.progress": [-2, 0.5]}
    found = charts_of(
        [
            played(name, 1, 0, {"steps": 40, "curves": one})
            for name, one in (("baseline", tasks), ("b", taught))
        ]
    )
    completion, rewards = found["task-completion"].figure, found["reward-sources"].figure
    assert [axes.get_title() for axes in completion.axes] == [f"t{n}" for n in range(12)]
    assert drawn(completion.axes[6]) == [[10, 0], [30, 0.5]] * 2
    assert completion.get_figheight() < 4.5
    assert {axes.get_title(): drawn(axes) for axes in rewards.axes} == {
        "events": [[10, 1], [30, 5]],
        "progress": [[10, -2], [30, 0.5]],
    }
    assert rewards.axes[0].lines[0].get_color() == completion.axes[0].lines[1].get_color()
    assert [text.get_text() for text in rewards.legends[0].texts] == ["b"]


def test_a_runs_curve_is_the_mean_of_the_episodes_that_have_the_column():
    log = {"total_steps": np.array([1.0, 2, 3, 500]), "task.climb": np.array([nan, 1, 0, 1])}
    assert _curves(log, 500) == {"task.climb": [0.5, *[None] * (CURVE_POINTS - 2), 1]}


def test_a_variant_that_a_panel_lacks_is_named(played):
    curves = {"a": {"task.key": [1], "task.home": [1]}, "b": {"task.key": [1]}}
    found = charts_of([played(name, 1, 0, {"steps": 100, "curves": own}) for name, own in curves.items()])
    assert found["task-completion"].note.endswith("Nothing was recorded for 'b' in 'home'.")
