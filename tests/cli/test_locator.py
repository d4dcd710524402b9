import json
import shutil
from pathlib import Path

import pytest

from tidqn.plugins.locator.dataset import Row, read_manifest, read_rows, write_rows
from tidqn.plugins.locator.labels import LABELS


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def succeed(command, line):
    result = command(*line.split())
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_from_frames_to_a_report(command, monkeypatch):
    monkeypatch.setattr("tidqn.plugins.locator.evaluation.FRESH_FRAMES", 40)
    assert "100 frames" in succeed(command, "locator collect --frames 100 --levels 2,5-6")
    rows = read_rows(Path("locator-data"))
    assert {row.level for row in rows} == {"2", "5", "6"}

    images = [f"locator-data/{row.file_name}" for row in rows]
    lines = succeed(command, f"locator predict {' '.join(images)} --json").splitlines()
    expected = [
        {"file": f"locator-data/{row.file_name}", **dict(zip(LABELS, row.labels, strict=True))}
        for row in rows
    ]
    assert sum(json.loads(line) == right for line, right in zip(lines, expected, strict=True)) >= 97

    assert "100 frames" in succeed(command, "locator import locator-data --out imported")
    assert "from trained weights" in succeed(
        command, "locator train imported --classifier Multi_Label --updates 2 --start shipped"
    )
    assert "its own unpublished data" in succeed(command, "locator evaluate --weights locator.npz --out own")
    assert list(json.loads(Path("own/summary.json").read_text())["classifiers"]) == ["multi-label"]

    succeed(command, "locator evaluate imported --classifier heuristic --folds 2")
    summary = json.loads(Path("locator-report/summary.json").read_text())
    assert (summary["frames"], summary["games"], summary["folds"]) == (
        100,
        len({row.game for row in rows}),
        2,
    )
    assert "Table A.2" in Path("locator-report/report.md").read_text()
    assert "data:image/png" in Path("locator-report/figures/mistakes-heuristic.svg").read_text()
    assert 'id="chart-mistakes-heuristic"' in Path("locator-report/report.html").read_text()


def test_labelling_ends_with_the_next_command_which_counts_unlabelled_frames(command, monkeypatch):
    succeed(command, "locator collect --frames 12")
    folder = Path("locator-data").rename("my data")
    rows = read_rows(folder)
    write_rows(folder, [*rows[:9], *(Row(row.file_name, row.game) for row in rows[9:])])

    def interrupt(server):
        raise KeyboardInterrupt

    monkeypatch.setattr("tidqn.plugins.locator.labelling.LabelServer.serve_forever", interrupt)
    assert command("locator", "label", folder).stdout.endswith(
        "0 of 12 frames are checked, and 3 have no labels. Next: tidqn locator train 'my data'\n"
    )
    note = "3 of the 12 frames in my data have no labels, and are left out."
    assert note in command("locator", "evaluate", folder, "--classifier", "heuristic").stdout
    assert note in command("locator", "train", folder, "--start", "gone.npz").stdout


def test_a_moved_run_plays_for_frames_without_its_weights_file(command):
    from tidqn.plugins.locator.weights import SHIPPED

    shutil.copy(SHIPPED / "locator-default.npz", "mine.npz")
    settings = "--set locator.weights=mine.npz --set envs=1"
    succeed(command, f"train --plugins shaping,locator {settings} --steps 32 --out run")
    Path("mine.npz").unlink()
    Path("run").rename("moved")
    assert "20 frames" in succeed(command, "locator collect --from moved --frames 20")
    assert read_manifest(Path("locator-data"))["games"][0]["player"] == "moved"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("collect --levels 6-2", "--levels takes"),
        ("collect --rate 0", "--rate is in frames a second"),
        ("collect --from notes.txt", "cannot be read as a video"),
        ("collect --from randon", "Did you mean 'random'?"),
        ("collect --from gone.mp4", "gone.mp4"),
        ("collect --out notes.txt", "already exists"),
        ("import .", "holds no image"),
        ("label", "no locator data set"),
        ("train", "no locator data set"),
        ("train --out notes.txt", "already exists"),
        ("train --out .", "is a folder"),
        ("train --classifier heuristic", "nothing to train"),
        ("evaluate --classifier multilabel", "Did you mean 'multi-label'?"),
        ("predict gone.png", "no image at gone.png"),
        ("predict notes.txt", "cannot be read as an image"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(command, line, cause):
    Path("notes.txt").write_text("mine")
    result = command("locator", *line.split())
    assert result.returncode == 2
    assert cause in result.stderr
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("notes.txt", "mine")]
