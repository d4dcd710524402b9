import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tidqn import UserError
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.frames import read_water
from tidqn.plugins.locator.importing import import_images

STORED = Path(__file__).parents[2] / "release/v1/locator/data"
SCREENS = [STORED / "frames/000/042.png", STORED / "frames/001/127.png"]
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
    shutil.copy(SCREENS[0], tmp_path / "in/frames/a_1.png")
    cv2.imwrite(tmp_path / "in/frames/b_1.jpg", cv2.resize(cv2.imread(SCREENS[1], 0), (512, 512)))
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
    png, jpeg = np.abs(examples.water - read_water(SCREENS).astype(int)).mean(axis=(1, 2))
    assert png == 0 < jpeg < 2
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


def test_a_users_own_columns_and_remarks_are_kept(folder):
    own = ["Seen By,,Source", 'Ann,"1,5",YouTube', "Bo,,manual"]
    text = "".join(f"{line},{cells}\n" for line, cells in zip(CLEAN.splitlines(), own, strict=True))
    run(folder, text.replace(",no_diver,1", ",unsure,1") + "b_1.jpg,,0,1,0,0,1,Cy")
    first, second = dataset.read_rows(folder.parent / "out")
    assert first.others == {
        "Seen By": "Ann",
        "column 9": "1,5",
        "label_remark": "unsure",
        "own_source": "YouTube",
    }
    assert (first.source, second.source, second.others["Seen By"]) == ("import", "manual", "Bo; Cy")


def test_images_that_no_csv_lists_come_without_labels_or_are_named(folder):
    shutil.copy(SCREENS[1], folder / "a_1.png")
    shutil.copytree(STORED, folder / "earlier")
    cv2.imwrite(folder / "logo.png", np.zeros((99, 99), np.uint8))
    with pytest.warns(UserWarning, match="logo|earlier") as bare:
        rows = import_images(folder, folder.parent / "bare")
    assert [row.labels for row in rows] == [None] * 3
    assert len(list(folder.parent.glob("bare/frames/*.png"))) == 3
    with pytest.warns(UserWarning, match="logo|earlier|does not list 1 image.*a_1.png") as listed:
        assert len(run(folder, CLEAN).labels) == 2
    assert (len(bare), len(listed), len(dataset.read_rows(folder.parent / "out"))) == (2, 3, 3)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text('{"form')], ids=["gone", "cut"])
def test_the_advised_rescue_of_a_data_set_keeps_its_whole_table(tmp_path, command, damage):
    folder = shutil.copytree(STORED, tmp_path / "my data")
    lines = (folder / "labels.csv").read_text().replace("emulator", "manual", 4).splitlines()
    table = "".join(f"{line},{'Note' if at == 0 else at}\n" for at, line in enumerate(lines))
    (folder / "labels.csv").write_text(table)
    damage(folder / "dataset.json")
    with pytest.raises(UserError) as error:
        dataset.read_rows(folder)
    assert command(*shlex.split(str(error.value).partition("tidqn ")[2])).returncode == 0
    assert (tmp_path / "my data-imported/labels.csv").read_text() == table
    rescued = dataset.load_examples([tmp_path / "my data-imported"])
    assert np.array_equal(rescued.water, dataset.load_examples([STORED]).water)


@settings(max_examples=60)
@given(st.text(',;"\n\r\0 01ax\\', max_size=60))
def test_any_text_below_a_header_gives_sound_labels_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(CLEAN + text)
    lines = sheet.read_sheet(path, [])
    assert [line.file_name for line in lines[:2]] == ["frames/a_1.png", "frames/b_1.jpg"]
    assert not any(sheet.contradiction(line.labels) for line in lines if line.labels)
