"""What a user reads from stored files. `write_fixtures.py` notes the release's answers, and the tests ask the
same of today's code. Only the public API is used."""

import csv
import json

import numpy as np
import pytest

import tidqn

RESUMED_STEPS = {"plain": 16, "heads": 16, "seaquest": 160, "bisimulation": 16}
"""The stored runs, and how far each is resumed: a few updates, so that rounding has no time to grow."""
GAMES = {"test_seeds": [1, 2], "episodes": 2, "max_steps": 120, "workers": 1, "progress": False}
SWEEP = {
    "variants": ["baseline", "taught"],
    "seeds": [1, 2],
    "test_seeds": [1, 2],
    "episodes": 2,
    "workers": 1,
    "progress": False,
    "settings": {
        "env": "CartPole-v1",
        "graph": "graphs/cartpole.yaml",
        "hidden": [4],
        "steps": 120,
        "envs": 2,
        "warmup": 40,
        "batch_size": 8,
    },
}
EXPLAIN = ["explain", "runs/heads", "--episodes", "2", "--steps", "40"]
STUDY = ["bisim", "study", "robustness", "--seeds", "2", "--widths", "2", "--episodes", "1"]
LOCATOR_REPORT = ["locator", "evaluate", "locator/data", "--weights", "locator/weights.npz"]
WEIGHTS = {
    "plain.h5f": "plain",
    "plain.weights.h5": "plain",
    "dueling.h5f": "dueling",
    "dueling.weights.h5": "dueling",
    "heads.h5f": "heads",
}


def document(path):
    return json.loads(path.read_text())


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def q_values(run, observations, **options):
    """A player's Q-values along one episode."""
    player = tidqn.load_player(run, epsilon=0, **options)
    player.reset(seed=0)
    found, (_, opening) = [], player.make_env().reset(seed=0)
    # Q-values come before any mask, so any will do.
    info = {"lives": 4} | {key: opening[key] for key in opening.keys() & {"action_mask"}}
    for observation in observations:
        player.act(observation, reward=0.0, info=info)
        found.append(player.q_values.tolist())
    return found


def scores(evaluation):
    columns = ("variant", "train_seed", "test_seed", "episode", "steps", "score")
    return [[row[column] for column in columns] for row in rows(evaluation / "episodes.csv")]


def statistics(evaluation):
    """What a report says of each variant, without the intervals and verdicts of its statistical test."""
    return {
        f"{name} {metric} {key}": value
        for name, variant in document(evaluation / "summary.json")["variants"].items()
        for metric, values in variant["metrics"].items()
        for key, value in values.items()
        if key in ("mean", "count", "by_seed")
    }


def agent(kind, **options):
    """A keras-rl agent for CartPole, with new weights."""
    from tidqn import DQNAgent, OptionHeadsAgent
    from tidqn.backend import keras

    # isort: split
    from rl.memory import SequentialMemory

    options = {"nb_actions": 2, "memory": SequentialMemory(100, window_length=1)} | options
    if kind == "heads":
        config = tidqn.configure(
            env="CartPole-v1",
            graph="graphs/cartpole.yaml",
            plugins=["options"],
            options={"supervisor": "learned"},
            hidden=[4],
        )
        processor = tidqn.PluginProcessor(config)
        made = OptionHeadsAgent(processor.build_model(), processor=processor, **options)
    else:
        layers = keras.layers
        hidden = [layers.Flatten(), layers.Dense(8, activation="tanh"), layers.LayerNormalization()]
        model = keras.Sequential([keras.Input((1, 4)), *hidden, layers.Dense(2)])
        made = DQNAgent(model, enable_dueling_network=kind == "dueling", **options)
    made.compile(keras.optimizers.Adam())
    return made


def model_outputs(model, observations):
    states = np.asarray(observations, np.float32)[:, None]
    return np.asarray(model({"observation": states} if len(model.outputs) > 1 else states)).tolist()


def assert_close(found, expected):
    """Processors round differently."""
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def assert_same_games(folder, expected):
    assert scores(folder) == expected["scores"]
    found = statistics(folder)
    for key, value in expected["statistics"].items():
        assert found[key] == pytest.approx(value), key


def assert_keeps_rows(path, stored):
    """The table starts with the stored one's rows, and may have more columns."""
    old = rows(stored)
    assert [{column: row[column] for column in old[0]} for row in rows(path)[: len(old)]] == old


def keys(value, path=""):
    """The path of every key in a JSON document."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")}
    if isinstance(value, dict):
        return {
            key for name, item in value.items() for key in {f"{path}/{name}", *keys(item, f"{path}/{name}")}
        }
    return set()


def assert_keeps_keys(path, stored):
    assert keys(document(stored)) - keys(document(path)) == set()
