import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from tidqn import UserError
from tidqn.plugins.locator import dataset
from tidqn.plugins.locator.classifiers import classify
from tidqn.plugins.locator.labels import LABELS
from tidqn.plugins.locator.queue import ConflictError, Queue
from tidqn.plugins.locator.weights import load_weights

NO_DIVER = (True, False, False, False, False)
QUADRANTS = st.tuples(*[st.booleans()] * 4).map(lambda four: (not any(four), *four))


def save(queue, name, labels):
    queue.save(name, labels, queue.describe(queue.find(name))["version"])


def test_the_least_certain_frames_come_first_after_those_that_are_checked(few):
    queue = Queue(few, load_weights())
    frames = [queue.describe(place) for place in range(12)]
    certainty = [
        min(frame["scores"][name] if frame["labels"][name] else 1 - frame["scores"][name] for name in LABELS)
        for frame in frames
    ]
    assert (np.diff(certainty) > -1e-6).all()
    wrong = dataset.read_rows(few)[-1].file_name
    assert queue.find(wrong) == 0
    save(queue, wrong, NO_DIVER)
    save(queue, frames[11]["file_name"], tuple(frames[11]["labels"].values()))
    again = Queue(few, load_weights())
    assert {again.find(wrong), again.find(frames[11]["file_name"])} == {0, 1}
    assert again.first("all", 0) == again.find(frames[1]["file_name"]) == 2
    queue.restore(frames[11]["file_name"], frames[11]["cells"], queue.describe(11)["version"])
    assert dataset.load_examples([few]).corrected.tolist() == [False] * 6 + [True]


def test_a_save_changes_one_row_of_a_sheet_as_a_user_saved_it(few):
    a, b, c = (row.file_name for row in dataset.read_rows(few)[:3])
    text = (
        "\ufeffMy labels\r\n\r\n"
        "File Name;Label;No diver;up_left;down_left;up_right;down_right;;Note;Source\r\n"
        f'{a};unsure;;x;;;;stray;"two\r\nlines; é";Import\r\n;;;;\r\n'
        f" {b} ;ask Ann;WAHR;FALSCH;0;0;0;1,50;\r\n"
        f"{c};;;;;;"
    )
    (few / "labels.csv").write_bytes(text.encode())
    queue = Queue(few, None)
    cells = queue.describe(queue.find(a))["cells"]
    save(queue, a, NO_DIVER)
    save(queue, c, NO_DIVER)
    text = text.replace(f"{c};;;;;;", f"{c};no_diver;1;0;0;0;0;;;manual")
    saved = text.replace("unsure;;x;;;;", "unsure;1;0;0;0;0;").replace("Import", "manual")
    assert (few / "labels.csv").read_bytes() == saved.encode()
    queue.restore(a, cells, queue.describe(queue.find(a))["version"])
    assert (few / "labels.csv").read_bytes() == text.encode()


def test_a_table_without_a_source_column_gains_one(few):
    a, b = (row.file_name for row in dataset.read_rows(few)[:2])
    header = f"\ufefffile_name,{','.join(LABELS)}"
    (few / "labels.csv").write_text(f"{header}\n{a},,,,,\n{b},0,1,0,0,0\n")
    save(Queue(few, None), a, NO_DIVER)
    assert (few / "labels.csv").read_text() == f"{header},source\n{a},1,0,0,0,0,manual\n{b},0,1,0,0,0\n"


def test_rows_that_are_edited_sorted_added_or_deleted_meanwhile_stay_so(few):
    rows = dataset.read_rows(few)
    dataset.write_rows(few, rows[:-1])
    queue = Queue(few, None)
    edited = dataset.Row(rows[1].file_name, "mine", NO_DIVER, others={"note": "a"})
    dataset.write_rows(few, [*rows[:2:-1], edited, rows[0]])
    save(queue, rows[0].file_name, NO_DIVER)
    after = dataset.read_rows(few)
    assert [row.labels for row in after] == [*(row.labels for row in rows[:2:-1]), NO_DIVER, NO_DIVER]
    assert (after[-2].game, after[-2].others) == ("mine", {"note": "a"})
    assert queue.find(rows[-1].file_name) == 11
    with pytest.raises(UserError, match="no longer lists"):
        save(queue, rows[2].file_name, NO_DIVER)

    dataset.write_rows(few, [*rows, rows[0]])
    with pytest.raises(UserError, match=r"line 14: .* is on line 2 too"):
        save(queue, rows[0].file_name, NO_DIVER)


def test_two_servers_keep_each_others_labels(few):
    a, b = (row.file_name for row in dataset.read_rows(few)[:2])
    one, other = Queue(few, None), Queue(few, None)
    save(one, a, NO_DIVER)
    with pytest.raises(ConflictError):
        save(other, a, (False, False, False, False, True))
    save(other, b, NO_DIVER)
    assert [row.labels for row in dataset.read_rows(few)[:2]] == [NO_DIVER, NO_DIVER]


def test_a_page_of_another_data_set_changes_nothing(few, tmp_path):
    frame = Queue(few, None).describe(0)
    with pytest.raises(ConflictError):
        Queue(shutil.copytree(few, tmp_path / "other"), None).save(
            frame["file_name"], NO_DIVER, frame["version"]
        )


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 5), st.lists(QUADRANTS, min_size=1, max_size=3))
def test_labels_that_come_back_bring_back_the_nearest_diver(few, index, detour):
    row, queue = dataset.read_rows(few)[index], Queue(few, None)
    for labels in (*detour, row.labels):
        save(queue, row.file_name, labels)
        assert dataset.read_rows(few)[index].labels == labels
    assert dataset.read_rows(few)[index].nearest == row.nearest is not None


def test_the_estimated_centre_is_the_emulators(examples):
    errors = np.abs(classify(load_weights(), examples.water, "submarine") - examples.submarine).max(axis=1)
    assert (errors < 1).mean() > 0.9
