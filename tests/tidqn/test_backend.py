"""Each private name of TensorFlow or Keras has a test here, which fails when an upgrade changes it."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tidqn
from tidqn import backend
from tidqn.backend import keras
from tidqn.files import archive


def test_call_flat_takes_eager_tensors_of_nested_arguments_in_order_and_sees_variables():
    scale = keras.Variable(1.0)
    function = backend.compile_function(lambda parts, last: (parts["b"] - parts["a"]) * scale / last)
    arguments = {"b": np.float32([7]), "a": np.float32([1])}, np.float32([2])
    assert backend.to_numpy(function(*arguments)) == [3]
    scale.assign(2.0)
    assert backend.to_numpy(function(*arguments)) == [6]


def test_a_compiled_function_gives_structures_and_gradients_too():
    scale, three = keras.Variable(2.0), np.float32([3])
    assert backend.compile_function(lambda x: {"y": x * scale})(three)["y"].numpy() == [6]
    function = backend.compile_function(lambda x: x * scale)
    assert backend.value_and_gradients(lambda: (function(three), None), [scale])[2][0].numpy() == 3


def test_adams_moments_are_those_of_the_weight():
    weights, adam = [keras.Variable([0.0]), keras.Variable([0.0])], keras.optimizers.Adam()
    adam.apply([keras.ops.ones(1), 10 * keras.ops.ones(1)], weights)
    moments = [moment.numpy()[0] for moment in backend.adam_moments(adam, weights[1])]
    assert moments == pytest.approx([0.1 * 10, 0.001 * 100], rel=1e-3)


def test_counting_an_update_moves_a_schedule():
    optimizer = keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(1.0, 1, 0.5))
    backend.count_update(optimizer)
    assert float(optimizer.learning_rate) == 0.5


def test_all_layers_reaches_inside_layers():
    inner = keras.layers.Dense(1)
    assert inner in backend.all_layers(keras.Sequential([keras.layers.TimeDistributed(inner)]))


def test_writing_to_a_variable_leaves_its_source_alone():
    source, variable = keras.Variable(np.ones(64, np.float32)), keras.Variable(np.zeros(64, np.float32))
    variable.assign(source)
    assert backend.on_cpu(variable)
    backend.memory_of(variable)[:] += 1
    assert (variable.numpy() == 2).all()
    assert (source.numpy() == 1).all()


@pytest.fixture
def odd_settings():
    def change():
        keras.config.set_floatx("float64")
        keras.config.set_dtype_policy("float64")
        keras.config.set_image_data_format("channels_first")

    with backend.default_keras_settings():
        yield change


@pytest.mark.parametrize(
    "settings",
    [
        {"plugins": "shaping,locator,completion,options", "options": {"supervisor": "learned"}},
        {"preset": "thesis", "differences": False, "mixed_precision": False},
    ],
    ids=["objects", "pixels"],
)
def test_the_users_keras_settings_change_no_run(settings, odd_settings, tmp_path, monkeypatch):
    from tidqn.plugins.locator.classifiers import _compiled, load_classifier

    # The settings act while a function is traced. XLA would then take seconds over each.
    for module in ("tidqn.dqn.learner", "tidqn.dqn.supervisor"):
        monkeypatch.setattr(
            f"{module}.compile_function", lambda f, **_: backend.compile_function(f, jit=False)
        )
    small = {"steps": 24, "warmup": 16, "envs": 2, "update_every": 4, "batch_size": 4, "hidden": 8}
    config, found = tidqn.configure(replay_size=100, **small, **settings), []
    for name in ("plain", "odd"):
        run = tidqn.train(config, tmp_path / name, progress=False)
        player = tidqn.load_player(run)
        player.act(np.full((210, 160, 3), 99, np.uint8), info={"lives": 4})
        found.append([archive.load(max(run.glob("checkpoints/state-*")))["weights"], player.q_values])
        odd_settings()
        load_classifier.cache_clear()
        _compiled.cache_clear()
    np.testing.assert_equal(*found)
    assert (keras.config.floatx(), keras.config.image_data_format()) == ("float64", "channels_first")


def test_the_users_keras_settings_change_no_neural_metric(odd_settings):
    from tidqn.plugins.bisimulation import load_mdp, neural_metric

    mdp = load_mdp("FrozenLake-v1")
    plain = neural_metric(mdp, 0.9, updates=5)
    odd_settings()
    np.testing.assert_array_equal(neural_metric(mdp, 0.9, updates=5), plain)


def test_a_users_own_model_may_be_float64(odd_settings):
    import gymnasium

    agent_kind = tidqn.DQNAgent
    from rl.memory import SequentialMemory

    odd_settings()
    model = keras.Sequential([keras.Input((1, 4)), keras.layers.Flatten(), keras.layers.Dense(2)])
    memory, before = SequentialMemory(99, window_length=1), model.get_weights()[0]
    agent = agent_kind(model, nb_actions=2, memory=memory, nb_steps_warmup=40, target_model_update=0.5)
    agent.compile("adam")
    agent.fit(gymnasium.make("CartPole-v1"), 45, verbose=0)
    assert (agent.target_model.get_weights()[0] != before).any()
    assert agent.compute_q_values([np.ones(4)]).dtype == np.float64


def test_another_keras_backend_gives_way_with_a_warning_and_training_leaves_pytorch_unimported(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch" / "__init__.py").touch()
    program = (
        "import sys, tidqn\n"
        "tidqn.train(tidqn.configure(env='CartPole-v1', steps=48, warmup=16), 'run', progress=False)\n"
        "print(tidqn.backend.keras.backend.backend())\n"
        "print('torch' in sys.modules, __import__('torch').__file__)"
    )
    environment = os.environ | {"KERAS_BACKEND": "torch"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout == f"tensorflow\nFalse {tmp_path / 'torch' / '__init__.py'}\n", done.stderr
    assert "in place of KERAS_BACKEND=torch" in done.stderr


def test_a_curve_that_cannot_be_written_is_an_error_of_the_system(tmp_path):
    resource = pytest.importorskip("resource")
    log, limits = backend.TensorBoardLog(tmp_path / "curves é", 0), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            log.add(1, {"score": 1.0})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
