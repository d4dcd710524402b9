import json

import pytest

import tidqn

MISTAKES = {
    "--test-seeds 1,x": "not 'x'",
    "--episodes 0": "--episodes is the games for each test seed",
    "--protocol tesis": "Did you mean 'thesis'?",
    "--epsilon 2": "--epsilon cannot be 2",
    "--sticky-actions nan": "--sticky-actions cannot be nan",
    "--max-steps 0": "--max-steps cannot be 0",
    "--workers 0": "--workers must be at least 1",
    "--baseline basline": "Did you mean 'baseline'?",
    "--goal 1": "--goal needs tests during training",
    "absent": "There is no run 'absent'",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = tidqn.configure(env="Moods-v0", steps=64, hidden=[8])
    return tidqn.train(config, tmp_path_factory.mktemp("run"), progress=False)


def test_with_no_flags_it_plays_the_thesis_seeds_into_a_new_folder(run, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ended = command("evaluate", run)
    [folder] = (tmp_path / "evaluations").iterdir()
    assert f"Report: evaluations/{folder.name}/report.html" in ended.stdout
    text = (folder / "summary.json").read_text()
    found = json.loads(text)["variants"]["baseline"]
    assert (found["games"], found["test_seeds"][-1], found["repeated_games"] < 5) == (30, 94106, True)
    assert str(run.parent) not in text


@pytest.mark.parametrize("arguments", MISTAKES)
def test_a_mistake_is_named_and_writes_nothing(run, command, tmp_path, arguments):
    ended = command("evaluate", run, *arguments.split(), "--out", tmp_path / "out")
    assert (ended.returncode, MISTAKES[arguments] in ended.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
