import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tidqn import UserError
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.importing import import_images

HEADER = "file_name,label,no_diver,up_left,down_left,up_right,down_right"
CLEAN = f"{HEADER}\nframes/a_1.png,no_diver,1,0,0,0,0\nframes/b_1.jpg,down_right,0,1,0,0,1\n"
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "words": CLEAN.replace(",1", ",TRUE").replace(",0", ",False"),
    "decimals": HEADER.replace(",", ";")
    + "\nframes/a_1.png;no_diver;1,0;0,0;0,0;0,0;0,0\nframes/b_1.jpg;down_right;0.0;1.0;0E+00;0.0;1E+00",
    "ticks": CLEAN.replace(",0", ",").replace(",1", ",x"),
    "capitals": CLEAN.upper(),
    "spaced header": CLEAN.replace(HEADER, HEADER.replace("_", " ").title()),
    "title and blank rows": "My labels\n\nsep=,\n" + CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "Windows paths": CLEAN.replace("frames/", ".\\frames\\"),
    "another machine's paths": CLEAN.replace("frames/", "C:\\Users\\me\\shots\\"),
    "bare names": CLEAN.replace("frames/", ""),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "pasted twice": CLEAN * 2,
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in" / "frames").mkdir(parents=True)
    cv2.imwrite(tmp_path / "in/frames/a_1.png", np.full((210, 160, 3), 10, np.uint8))
    cv2.imwrite(tmp_path / "in/frames/b_1.jpg", np.full((512, 512), 200, np.uint8))
    return tmp_path / "in"


def run(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    import_images(folder, folder.parent / "out")
    return dataset.load_examples([folder.parent / "out"])


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(folder, text):
    examples = run(folder, text)
    assert examples.labels.astype(int).tolist() == [[1, 0, 0, 0, 0], [0, 1, 0, 0, 1]]
    assert examples.nearest.tolist() == [0, 4]
    assert examples.water.mean(axis=(1, 2)).tolist() == [10, 200]
    assert examples.game.tolist() == ["import:frames/a", "import:frames/b"]
    assert np.isnan(examples.submarine).all()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("frames/gone.png,,1,0,0,0,0", "frames/gone.png is missing"),
        ("elsewhere/a_1.png,,1,0,0,0,0", "elsewhere/a_1.png is missing"),
        ("frames/a_1.png,,1,1,0,0,0", "no_diver contradicts up_left"),
        ("frames/a_1.png,,0,0,0,0,0", "four false quadrants"),
        ("frames/a_1.png,up_left,1,0,0,0,0", "label is up_left"),
        ("frames/a_1.png,,0,1,0,0,0", "contradict line 3"),
        ("frames/a_1.png,,1,0,maybe,0,0", "down_left is 'maybe'"),
        ("frames/a_1.png,,0,1,,0,0", "down_left is empty"),
        ("frames/a_1.png,,1,0", "it has 4 cells"),
        (",,1,0,0,0,0", "file_name is empty"),
        ("labels.csv,,1,0,0,0,0", "cannot be read as an image"),
    ],
)
def test_a_bad_row_is_named_by_line_and_nothing_is_written(folder, row, cause):
    with pytest.raises(UserError, match=f"line 6: .*{cause}"):
        run(folder, f"Title\n{CLEAN}\n{row}\n")
    assert [path.name for path in folder.parent.iterdir()] == ["in"]


def test_a_name_that_fits_two_images_is_refused(folder):
    (folder / "more").mkdir()
    (folder / "more/a_1.png").write_bytes((folder / "frames/a_1.png").read_bytes())
    with pytest.raises(UserError, match=r"line 2: a_1\.png could be"):
        run(folder, SAVED["bare names"])


def test_a_missing_column_is_named(folder):
    with pytest.raises(UserError, match=r"no column up_right\."):
        run(folder, CLEAN.replace("up_right", "other"))


def test_a_game_column_groups_frames_and_is_never_a_formula(folder):
    text = "".join(f"{line},{'Game' if line == HEADER else '=1+1'}\n" for line in CLEAN.splitlines())
    assert run(folder, text).game.tolist() == ["import:=1+1"] * 2


@settings(max_examples=60)
@given(st.text(',;"\n\r\0 01ax\\', max_size=60))
def test_any_text_below_a_header_gives_sound_labels_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(CLEAN + text)
    lines = sheet.read_sheet(path, [])
    assert [line.file_name for line in lines[:2]] == ["frames/a_1.png", "frames/b_1.jpg"]
    assert not any(sheet.contradiction(line.labels) for line in lines if line.labels)
