"""An evaluation whose episodes.csv was edited after its first report."""

import shutil

import pytest

import tidqn
from tidqn.evaluation import storage


@pytest.fixture(scope="module")
def reported(played, stored):
    levels = {"a": 10, "baseline": 20, "c": 30}
    runs = [
        played(name, seed, [[level + seed], [0]], {"steps": level, "curves": {"score": [level]}})
        for name, level in levels.items()
        for seed in (1, 2)
    ]
    return tidqn.report(stored(runs), progress=False)


@pytest.fixture
def edited(reported, tmp_path):
    def load(edit):
        folder = shutil.copytree(reported, tmp_path / "copy")
        header, *rows = (folder / "episodes.csv").read_text().splitlines()
        (folder / "episodes.csv").write_text("\n".join([header, *edit(rows)]))
        return storage.load(folder)

    return load


def renaming(**names):
    return lambda rows: [
        f"{names.get(name, name)},{rest}" for name, rest in (row.split(",", 1) for row in rows)
    ]


def budgets(evaluation):
    return [(one.run.variant, one.run.steps) for one in evaluation.played if one.run.train_seed == 1]


def test_sorting_changes_nothing(edited):
    assert budgets(edited(reversed)) == [("a", 10), ("baseline", 20), ("c", 30)]


def test_renamed_variants_keep_their_records_and_the_baseline_stays(edited):
    evaluation = edited(renaming(a="Ours", baseline="DQN"))
    assert budgets(evaluation) == [("Ours", 10), ("DQN", 20), ("c", 30)]
    assert [one.run.curves["score"] for one in evaluation.played[::2]] == [[10], [20], [30]]
    assert evaluation.baseline == "DQN"


def test_records_follow_names_that_were_swapped(edited):
    assert budgets(edited(renaming(a="c", c="a"))) == [("c", 10), ("baseline", 20), ("a", 30)]


def test_other_episodes_do_not_inherit_a_dropped_variants_record(edited):
    evaluation = edited(lambda rows: [*rows[:-4], "new,1,1,0,,77,", "new,2,1,0,,78,"])
    assert budgets(evaluation) == [("a", 10), ("baseline", 20), ("c", 30), ("new", None)]


def test_a_variant_that_lost_some_rows_keeps_its_record(edited):
    assert budgets(edited(lambda rows: rows[1:])) == [("a", 10), ("baseline", 20), ("c", 30)]
