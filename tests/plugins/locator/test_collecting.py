import json
import shutil
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from tidqn import UserError
from tidqn.plugins.locator import dataset
from tidqn.plugins.locator.classifiers import predict_files
from tidqn.plugins.locator.collecting import collect, replay
from tidqn.plugins.locator.frames import read_frame
from tidqn.plugins.locator.weights import load_weights

PUBLISHED = Path(__file__).parents[3] / "data" / "labels"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_small_collection_covers_both_players_at_every_level(collected, examples):
    games = dataset.read_manifest(collected)["games"]
    assert {(game["player"], game["level"]) for game in games} == {
        (player, level) for player in ("random", "scripted") for level in range(7)
    }
    assert len(examples.labels) == 600
    assert examples.labels.any(axis=0).all()


def test_the_seed_fixes_the_data(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        collect(tmp_path / name, frames=20, seed=seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_replay_makes_the_same_frames_from_the_labels_alone(tmp_path):
    collect(tmp_path / "whole", frames=70, levels=[3, 0])
    bare = shutil.copytree(tmp_path / "whole", tmp_path / "bare", ignore=shutil.ignore_patterns("frames"))
    with pytest.raises(UserError, match="--replay"):
        dataset.load_examples([bare])
    replay(bare, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "whole")

    manifest = dataset.read_manifest(bare)
    manifest["games"][0]["level"] = 4
    (bare / "dataset.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="played out differently"):
        replay(bare, tmp_path / "wrong")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["again", "bare", "whole"]


@pytest.mark.parametrize("name", ["train", "test"])
def test_the_published_labels_still_replay(name, tmp_path):
    """One game from the middle, so it also shows that a game does not depend on those before it."""
    rows = [row for row in dataset.read_rows(PUBLISHED / name) if row.file_name.startswith("frames/004/")]
    blank = {"level": 0, "actions": "", "crc32": 0}
    dataset.write_manifest(tmp_path, [*[blank] * 4, dataset.read_manifest(PUBLISHED / name)["games"][4]])
    dataset.write_rows(tmp_path, rows)
    replay(tmp_path, tmp_path / "out")
    said = predict_files([tmp_path / "out" / row.file_name for row in rows[:64]], load_weights())
    assert (said == [row.labels for row in rows[:64]]).all(axis=1).mean() > 0.95


def test_a_video_with_a_title_and_bars_gives_unlabelled_screens_at_the_chosen_rate(examples, tmp_path):
    shown = examples.take(np.flatnonzero(~examples.labels[:, 0])[:120:2])
    video = imageio_ffmpeg.write_frames(tmp_path / "game.mp4", (560, 420), fps=30, macro_block_size=1)
    video.send(None)
    for frame in [*np.zeros((6, 210, 160, 3), np.uint8), *map(read_frame, shown.path)]:
        video.send(np.pad(frame.repeat(2, axis=0).repeat(2, axis=1), [(0, 0), (120, 120), (0, 0)]))
    video.close()

    with pytest.warns(UserWarning, match="Left out 2 frames"):
        rows = collect(tmp_path / "data", [str(tmp_path / "game.mp4")], rate=10)
    assert [row.labels for row in rows] == [None] * 20
    said = predict_files([tmp_path / "data" / row.file_name for row in rows], load_weights())
    assert (said == shown.labels[::3]).all(axis=1).mean() >= 0.85
    with pytest.raises(UserError, match="tidqn locator label"):
        dataset.load_examples([tmp_path / "data"])


def test_an_existing_folder_is_kept(editable):
    before = contents(editable)
    with pytest.raises(UserError, match="already exists"):
        collect(editable, frames=1)
    assert contents(editable) == before


def test_a_later_format_is_refused(editable):
    (editable / "dataset.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="Upgrade tidqn"):
        dataset.read_rows(editable)


def test_a_data_sets_table_reads_the_same_after_a_spreadsheet_has_saved_it(tmp_path):
    dataset.write_manifest(tmp_path)
    (tmp_path / "labels.csv").write_text(
        "File Name;Label;No Diver;Up Left;Down Left;Up Right;Down Right;Game;Level;Source;"
        "Submarine X;Submarine Y;Diver 0;Diver 1;Diver 2;Diver 3\n"
        "frames\\a.png;Down Left;FALSE;FALSE;TRUE;FALSE;FALSE;g;10,0;MANUAL;96,0;63,5;7;8;9;10\n"
    )
    labels = (False, False, True, False, False)
    row = dataset.Row("frames/a.png", "g", labels, 2, "manual", "10", (96, 63.5, 7, 8, 9, 10))
    assert dataset.read_rows(tmp_path) == [row]


def test_the_published_sets_are_small_and_share_no_game():
    assert sum(path.stat().st_size for path in PUBLISHED.rglob("*")) < 5_000_000
    train, test = (dataset.read_manifest(PUBLISHED / name)["games"] for name in ("train", "test"))
    assert {game["level"] for game in test} == set(range(7))
    assert not {game["crc32"] for game in train} & {game["crc32"] for game in test}
