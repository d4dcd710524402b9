import dataclasses
import functools
import json
import re
import shlex

import numpy as np
import pytest

from tidqn import UserError
from tidqn.backend import compile_function, default_keras_settings, keras
from tidqn.cli.flags import parse_assignments
from tidqn.plugins.locator import dataset, evaluation
from tidqn.plugins.locator.classifiers import classify
from tidqn.plugins.locator.labels import Positions, decide
from tidqn.plugins.locator.training import BATCH, Trainer, _augment, starting_weights
from tidqn.plugins.locator.weights import load_weights


@pytest.fixture(scope="module")
def trainer():
    return Trainer("default")


def right(weights, examples):
    return (decide(classify(weights, examples.water)) == examples.labels).all(axis=1)


def without_positions(examples):
    return examples._replace(submarine=examples.submarine * np.nan, divers=examples.divers * np.nan)


def test_the_network_learns_from_scratch_and_generalises_to_other_games(trainer, examples):
    unseen = evaluation.split_by_game(examples.game, 4)[0]
    weights = trainer.fit(examples, 300, seed=0, rows=np.setdiff1d(np.arange(600), unseen))
    tested = examples.take(unseen)
    assert right(weights, tested)[~tested.labels[:, 0]].mean() > 0.6


def test_the_seed_fixes_the_weights_whatever_was_trained_before(trainer, examples):
    first, other, again = (trainer.fit(examples, 3, seed).content for seed in (1, 2, 1))
    assert first == again != other


def test_the_users_keras_settings_change_no_weight(examples, monkeypatch):
    # The settings act while the update is traced. XLA would then take ten seconds over it.
    monkeypatch.setattr("tidqn.backend.compile_function", functools.partial(compile_function, jit=False))
    plain = Trainer("default").fit(examples, 2, 1).content
    with default_keras_settings():
        keras.config.set_floatx("float64")
        keras.config.set_image_data_format("channels_first")
        assert Trainer("default").fit(examples, 2, 1).content == plain


def test_five_labels_alone_repair_a_network(trainer, examples):
    bare = without_positions(examples)
    assert starting_weights("default", examples) is None
    shipped = starting_weights("default", bare)
    assert shipped == load_weights()
    arrays = [*shipped.arrays[:-1], shipped.arrays[-1] - np.array([12, 0], np.float32)]
    half_blind = type(shipped).from_arrays("default", arrays)
    assert right(half_blind, bare).mean() < 0.75
    assert right(trainer.fit(bare, 150, 0, half_blind), bare).mean() > 0.9


def test_a_correction_outranks_the_emulators_positions(trainer, editable, examples):
    rows = dataset.read_rows(editable)
    index = int(np.flatnonzero(np.isfinite(examples.divers).sum(axis=1) == 1)[20])
    rows[index] = dataclasses.replace(rows[index], labels=(True, False, False, False, False), nearest=None)
    dataset.write_rows(editable, rows)
    corrected = dataset.load_examples([editable])
    assert np.flatnonzero(corrected.corrected).tolist() == [index]
    assert not right(load_weights(), corrected)[index]

    after = right(trainer.fit(corrected, 250, 0, load_weights()), corrected)
    assert after[index]
    assert after.mean() > 0.9


def test_mirrored_frames_keep_their_labels(examples):
    clear = ~(examples.divers == examples.submarine[:, :1]).any(axis=1) & ~examples.labels[:, 0]
    original = examples.take(np.flatnonzero(clear)[::4][:BATCH])
    batch = _augment(original.take(np.arange(BATCH)), np.random.default_rng(0))
    positions = Positions(batch.submarine, batch.divers)
    assert not np.array_equal(batch.labels, original.labels)
    assert np.array_equal(positions.labels(), batch.labels)
    assert np.array_equal(positions.nearest(), batch.nearest)
    assert right(load_weights(), batch).mean() > 0.85


def test_no_fold_is_trained_on_a_game_that_it_tests(examples, monkeypatch):
    trained = []

    class Spy:
        def __init__(self, classifier):
            pass

        def fit(self, examples, updates, seed, start, rows, advance):
            trained.append(set(examples.game[rows]))
            return load_weights()

    monkeypatch.setattr(evaluation, "Trainer", Spy)
    folds = evaluation.split_by_game(examples.game, 10)
    evaluation.cross_validate("default", examples, folds, updates=1)
    assert len(folds) == 10
    assert sorted(np.concatenate(folds)) == list(range(600))
    for games, test in zip(trained, folds, strict=True):
        assert games == set(examples.game) - set(examples.game[test])
    with pytest.raises(UserError, match="one game"):
        evaluation.cross_validate("default", examples, evaluation.split_by_game(np.zeros(600), 10), 1)


def test_the_command_cross_validates_imported_labels(trainer, collected, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "Trainer", {"default": trainer}.get)  # It is compiled already.
    bare = [dataset.Row(row.file_name, row.game, row.labels) for row in dataset.read_rows(collected)]
    dataset.write_rows(tmp_path, bare)
    command("locator", "import", collected, "--labels", "labels.csv")
    command("locator", "evaluate", "--classifier", "default,heuristic", "--folds", 2, "--updates", 2)
    results = json.loads((tmp_path / "locator-report/summary.json").read_text())["classifiers"]
    assert list(results) == ["default", "heuristic"]
    assert results["default"]["subset_accuracy"] > 0.95
    assert results["default"]["method"].startswith("2-fold cross-validation, 2 updates a fold from trained")


def test_the_command_says_how_good_the_weights_are_and_how_to_use_them(trainer, few, command, monkeypatch):
    monkeypatch.chdir(few)
    monkeypatch.setattr("tidqn.plugins.locator.training.Trainer", {"default": trainer}.get)
    monkeypatch.setattr(evaluation, "FRESH_FRAMES", 100)
    said = command("locator", "train", few, "--updates", 1, "--out", "Ann's #2.npz").stdout
    setting = shlex.split(re.search("Use it with: (.*)", said)[1])[-1]
    assert parse_assignments([setting]) == {"locator.weights": "Ann's #2.npz"}
    untrained, shipped = map(float, re.findall(r"([\d.]+) on frames with divers", said))
    assert untrained < 0.5 < 0.9 < shipped


def test_the_measures_match_a_hand_calculation(examples):
    truth = np.array([[1, 0, 0, 0, 0], [1, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, 1, 0, 0, 0]], bool)
    scores = np.array([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 1, 0.4, 0, 0], [0, 1, 0, 0, 0]])
    four = examples.take(np.arange(4))._replace(labels=truth)
    outcome = evaluation.Outcome("default", "", scores, 0)
    result = evaluation.measure(outcome, four, [np.array([0]), np.array([1, 2, 3])])
    assert (result["subset_accuracy"], result["accuracy_with_divers"]) == (0.5, 0.5)
    assert result["hamming_loss"] == 3 / 20
    assert result["labels"]["up_left"] == {"true_positive_rate": 1, "true_negative_rate": 0.5, "f1": 0.8}
    assert result["labels"]["up_right"] == {"true_positive_rate": None, "true_negative_rate": 1, "f1": None}
    assert result["folds"]["hamming_loss"] == pytest.approx({"mean": 0.1, "std": 0.1, "min": 0, "max": 0.2})
    assert evaluation.worst_mistakes(outcome, four, 5).tolist() == [1, 2]
