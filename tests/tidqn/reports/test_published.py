"""Seaquest's part of a report."""

import csv

import numpy as np
import pytest

import tidqn
from tidqn.plugins.seaquest.published import published
from tidqn.settings.variants import shipped_variants


@pytest.fixture(scope="module")
def tables(played, stored):
    columns = {
        "clipped_reward": [[1, 3], [5, 7]],
        "max_divers": [[1, 1], [0, 2]],
        "total_divers": [[1, 1], [3, 5]],
    }
    columns |= {
        f"steps_{k}_to_{k + 1}_{part}": np.zeros((2, 2)) for k in range(6) for part in ("sum", "count")
    }
    columns |= {"steps_0_to_1_sum": [[100, 200], [0, 50]], "steps_0_to_1_count": [[1, 1], [0, 1]]}
    runs = [played(name, 1, np.zeros((2, 2)), **columns) for name in ("baseline", "mine")]
    folder = tidqn.report(stored(runs, "ALE/Seaquest-v5", "seaquest"), progress=False)
    found = {
        path.stem: list(csv.reader(path.read_text().splitlines())) for path in folder.glob("tables/*.csv")
    }
    return found | {"text": (folder / "report.md").read_text()}


def test_the_thesis_has_nine_variants_and_each_can_be_trained():
    assert len(published()) == 9
    assert published().keys() <= shipped_variants().keys()
    for figures in published().values():
        for mean, _, low, high, *count in figures.values():
            assert count == [0] if mean is None else low <= mean <= high


def test_published_rows_are_marked_and_stand_beside_ours_with_both_budgets(tables):
    _, ours, theirs, *rest = tables["thesis-clipped_reward"]
    assert ours[:5] == ["baseline", "measured here", "500k", "4", "4.0"]
    assert theirs == ["baseline", "published", "20M + 5M", "10000", "152.839", "5.621", "140.18", "166.56"]
    assert [row[1] for row in rest] == ["measured here"] + ["published"] * 8


def test_the_running_sum_is_worked_as_in_the_thesis(tables):
    # Games 0 and 1 average 2 and 3 divers, so the sum runs 2, 5.
    ours = [float(cell) for cell in tables["thesis-running_divers"][1][4:]]
    assert ours == pytest.approx([3.5, 4.5**0.5, 2, 5, 2.5])


def test_the_layouts_of_tables_5_7_and_5_8_show_what_was_never_reached_as_missing(tables):
    assert tables["steps-to-the-next-diver"][1] == ["baseline", "100.0", "", "", "", "", ""]
    assert [row[:3] for row in tables["steps-to-the-next-diver-baseline"]] == [
        ["Over cells", "0 to 1", "1 to 2"],
        ["Mean", "100.0", ""],
        ["Std", str(5000**0.5), ""],
        ["Minimum", "50.0", ""],
        ["Maximum", "150.0", ""],
        ["Count", "3", "0"],
    ]
    assert "| baseline | *100.0* | n/a | n/a | n/a | n/a | n/a |" in " ".join(tables["text"].split())
    assert "figures/max_divers-histogram.svg" in tables["text"]
