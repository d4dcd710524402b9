import json
import shutil
import zipfile
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn import DQNAgent, OptionHeadsAgent, PluginProcessor, UserError
from tidqn.backend import keras
from tidqn.teaching.design import Batch

# isort: split
from rl.callbacks import Callback, FileLogger, ModelIntervalCheckpoint
from rl.core import Processor
from rl.memory import SequentialMemory
from rl.policy import BoltzmannGumbelQPolicy, BoltzmannQPolicy, EpsGreedyQPolicy, LinearAnnealedPolicy, Policy


def small_model(*shape, actions=2):
    layers = [keras.layers.Flatten(), keras.layers.Dense(16, activation="relu"), keras.layers.Dense(actions)]
    return keras.Sequential([keras.Input(shape), *layers])


def agent_for(model, window=1, kind=DQNAgent, rate=1e-2, **options):
    keras.utils.set_random_seed(0)
    memory = SequentialMemory(limit=5000, window_length=window)
    agent = kind(model=model, nb_actions=2, memory=memory, **{"nb_steps_warmup": 50, **options})
    agent.compile(keras.optimizers.Adam(rate), metrics=["mae"])
    return agent


class OneHot(Processor):
    def process_observation(self, observation):
        return np.eye(5)[observation]


class Right(Policy):
    def select_action(self, q_values):
        return 1


def test_a_classic_script_runs_past_int16_with_the_users_own_parts():
    class Halve(Processor):
        def process_reward(self, reward):
            return reward / 2

    class Count(Callback):
        steps, rewards = 0, 0.0

        def on_step_end(self, step, logs):
            self.steps, self.rewards = self.steps + 1, self.rewards + logs["reward"]

    class Blind(DQNAgent):
        def compute_q_values(self, state):  # Only to keep 33,000 steps quick.
            return np.zeros(2)

    agent = agent_for(small_model(1, 4), kind=Blind, policy=Right(), processor=Halve(), train_interval=1000)
    count = Count()
    history = agent.fit(gymnasium.make("CartPole-v1"), nb_steps=33_000, callbacks=[count], verbose=0)
    assert (agent.step, count.steps, count.rewards) == (33_000, 33_000, 16_500)
    assert history.history["nb_steps"][-1] > 32_767


@pytest.mark.parametrize("verbose", [1, 2])
def test_keras_rls_loggers_policies_and_weight_files(tmp_path, capsys, verbose):
    env, path = gymnasium.make("CartPole-v1"), tmp_path / "dqn_weights.h5f"
    policy = LinearAnnealedPolicy(BoltzmannQPolicy(), "tau", 1.0, 0.1, 0.1, 100)
    options = {"enable_dueling_network": True, "enable_double_dqn": True, "target_model_update": 1e-2}
    agent, other = (agent_for(small_model(2, 4), window=2, policy=policy, **options) for _ in "ab")
    callbacks = [
        FileLogger(tmp_path / "log.json"),
        ModelIntervalCheckpoint(str(tmp_path / "{step}.weights.h5"), 200),
    ]
    agent.fit(
        env, 200, callbacks=callbacks, visualize=True, verbose=verbose, log_interval=100, nb_max_start_steps=3
    )
    assert "mae" in capsys.readouterr().out
    assert agent.metrics_names == ["loss", "mae", "mean_q", "mean_tau"]
    assert len(agent.test(env, nb_episodes=2).history["episode_reward"]) == 2

    agent.save_weights(path)
    with pytest.raises(UserError, match="overwrite=True"):
        agent.save_weights(path)
    state = [np.ones(4), np.ones(4)]
    assert other.compute_q_values(state) != pytest.approx(agent.compute_q_values(state))
    for stored in (path, tmp_path / "200.weights.h5"):
        other.model.set_weights([np.zeros_like(weight) for weight in other.model.get_weights()])
        other.load_weights(stored)
        assert other.compute_q_values(state) == pytest.approx(agent.compute_q_values(state))
    with pytest.raises(UserError, match="do not fit"):
        agent_for(small_model(1, 4)).load_weights(path)


def test_learns_the_corridors_true_values():
    options = {"gamma": 0.9, "target_model_update": 30, "policy": EpsGreedyQPolicy(0.5)}
    agent = agent_for(small_model(1, 5), processor=OneHot(), **options)
    agent.fit(gymnasium.make("Corridor-v0"), 800, verbose=0)
    values = agent.compute_batch_q_values(np.eye(5)[:4, None])[:, 1]
    assert values == pytest.approx(0.9 ** np.array([3, 2, 1, 0]), abs=0.05)


@pytest.mark.parametrize(
    ("made", "fitted", "totals", "discounts"),
    [
        ({}, {}, [0, 0, 0.5, 1], [0.25, 0.25, 0, 0]),
        ({"max_episode_steps": 4}, {}, [0, 0, 0.5, 1], [0.25, 0.25, 0, 0]),
        ({"max_episode_steps": 3}, {}, [0, 0, 0], [0.25, 0.25, 0.5]),
        ({}, {"nb_max_episode_steps": 3}, [0, 0, 0], [0.25, 0.25, 0.5]),
    ],
)
def test_returns_bootstrap_through_time_limits_only(made, fitted, totals, discounts):
    agent = agent_for(small_model(1, 5), processor=OneHot(), policy=Right(), gamma=0.5, n_step=2)
    agent.fit(gymnasium.make("Corridor-v0", **made), 12, verbose=0, **fitted)
    steps = [Batch(*reward.transition) for reward in list(agent.memory.rewards)[: len(totals)]]
    assert [step.reward for step in steps] == totals
    assert [step.discount for step in steps] == discounts
    assert steps[-1].next_inputs[0].argmax() == len(totals)


def test_a_second_fit_does_not_continue_the_firsts_episode():
    agent = agent_for(small_model(2, 5), window=2, processor=OneHot(), policy=Right())
    for _ in range(8):
        agent.fit(gymnasium.make("Corridor-v0"), 3, verbose=0)
    batch = agent.parts.trainer.draw()
    for (earlier, now), (_, following) in zip(batch.inputs, batch.next_inputs, strict=True):
        assert following.argmax() == now.argmax() + 1
        assert earlier.sum() == (now.argmax() > 0)


def test_a_model_of_the_wrong_width_is_refused():
    with pytest.raises(UserError, match="each of 2 actions"):
        agent_for(small_model(1, 4, actions=3))


def test_plugins_teach_through_the_processor(tiny):
    graph = "conditions: {far: obs > 1}\ntasks: {go: {forbid: [0], done: far, reward: 3}}"
    processor = PluginProcessor(tiny(graph=graph, plugins="shaping,masking,completion", frame_stack=2))
    agent = agent_for(processor.build_model(), window=2, processor=processor, policy=EpsGreedyQPolicy(1.0))
    env = gymnasium.make("Corridor-v0")
    assert set(agent.fit(env, 80, verbose=0).history["episode_reward"]) == {4}
    assert agent.test(env, verbose=0).history["episode_reward"] == [1]


def test_option_heads_specialise_on_one_environment(tiny):
    graph = "tasks: {zero: {needs: [info.mood == 0]}, one: {needs: [info.mood == 1]}}"
    processor = PluginProcessor(tiny("Moods-v0", graph, plugins="options", gamma=0.0))
    options = {"processor": processor, "policy": EpsGreedyQPolicy(1.0)}
    agent = agent_for(processor.build_model(), kind=OptionHeadsAgent, **options)
    env = gymnasium.make("Moods-v0")
    agent.fit(env, 200, verbose=0)
    assert agent.test(env, nb_episodes=3, verbose=0).history["episode_reward"] == [10, 10, 10]


def test_the_agents_are_keras_rls():
    from rl.agents.dqn import DQNAgent as Published

    assert issubclass(tidqn.OptionHeadsAgent, tidqn.DQNAgent)
    assert issubclass(tidqn.DQNAgent, Published)


def test_the_config_gives_what_defines_a_target_unless_the_agent_is_told(tiny):
    config = tiny(gamma=0.8, n_step=3, double=True)
    plain, told = (
        agent_for((processor := PluginProcessor(config)).build_model(), processor=processor, **options)
        for options in ({}, {"n_step": 1, "enable_double_dqn": False})
    )
    assert (plain.gamma, plain.n_step, plain.enable_double_dqn) == (0.8, 3, True)
    assert (told.n_step, told.enable_double_dqn) == (1, False)


def test_shaping_discounts_as_the_agent_does(tiny):
    processor = PluginProcessor(tiny(graph="tasks: {go: {progress: obs}}", plugins="shaping", gamma=0.9))
    with pytest.warns(UserWarning, match=r"gamma=0\.5 replaces the config's 0\.9"):
        agent = agent_for(processor.build_model(), processor=processor, policy=Right(), gamma=0.5)
    agent.fit(gymnasium.make("Corridor-v0"), 3, verbose=0)
    assert list(agent.memory.rewards) == [0.5 * 1 - 0, 0.5 * 2 - 1, 0.5 * 3 - 2]


def test_hooks_that_need_a_run_are_not_skipped_in_silence(tiny):
    processor = PluginProcessor(tiny("FrozenLake-v1", plugins="bisimulation"))
    agent = DQNAgent(
        processor.build_model(),
        nb_actions=4,
        memory=SequentialMemory(9, window_length=1),
        processor=processor,
    )
    agent.compile("adam")
    with pytest.warns(UserWarning, match="Only tidqn.train calls the training hooks of bisimulation"):
        agent.fit(gymnasium.make("FrozenLake-v1"), 2, verbose=0)


class Signed(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2, start=-1)

    def __init__(self):
        self.played = []

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {"allowed": np.array([True, False])}

    def step(self, action):
        self.played.append(int(action))
        return np.ones(1, np.float32), 0.0, len(self.played) % 5 == 0, False, {"allowed": np.ones(2, bool)}


class Shifts(Processor):
    def process_action(self, action):
        return action - 1


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("processor", [None, Shifts])
def test_actions_start_where_the_space_does(processor, batch):
    env = Signed()
    agent = agent_for(small_model(1, 1), processor=processor and processor(), policy=EpsGreedyQPolicy(1.0))
    agent.fit([env] if batch else env, 40, verbose=0, nb_max_start_steps=0 if batch or processor else 3)
    assert set(env.played) == {-1, 0}


class MaskFromInfo(Processor):
    def process_info(self, info):
        self.mask = info["allowed"]
        return info


class Counts(Policy):
    def __init__(self):
        self.counts = np.zeros(2)

    def select_action(self, q_values, mask):
        action = np.where(mask, self.counts, np.inf).argmin()
        self.counts[action] += 1
        return action


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("policy", [lambda: EpsGreedyQPolicy(1.0), lambda: BoltzmannGumbelQPolicy(9), Counts])
def test_the_mask_of_a_reset_binds_the_first_action_of_any_policy(policy, batch):
    env, agent = Signed(), agent_for(small_model(1, 1), processor=MaskFromInfo(), policy=policy())
    agent.fit([env] if batch else env, 50, verbose=0)
    assert env.played[::5] == [-1] * 10
    assert 0 in env.played


def test_a_processor_may_read_keys_that_a_reset_lacks():
    class Reads(Processor):
        def process_info(self, info):
            return {"paid": info["paid"]}

    class Pays(gymnasium.Wrapper):
        def step(self, action):
            return *super().step(action)[:4], {"paid": 1}

    agent = agent_for(small_model(1, 1), processor=Reads())
    assert agent.fit(Pays(Signed()), 10, verbose=0).history["nb_steps"] == [5, 10]


def test_an_environment_of_the_old_gym():
    class Old:
        def reset(self):
            self.age = 0
            return np.ones(1)

        def step(self, action):
            self.age += 1
            return np.ones(1), 1.0, self.age == 2, {"TimeLimit.truncated": self.age == 2}

    agent = agent_for(small_model(1, 1), gamma=0.5)
    assert agent.fit(Old(), 4, verbose=0).history["episode_reward"] == [2, 2]
    assert Batch(*agent.memory.rewards[1].transition).discount == 0.5


@pytest.mark.parametrize("batch", [False, True])
def test_keras_callbacks_work_and_the_history_is_plain_data(tmp_path, batch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    callbacks = [
        keras.callbacks.TensorBoard(tmp_path / "board", histogram_freq=1),
        keras.callbacks.ModelCheckpoint(tmp_path / "q.keras"),
        keras.callbacks.EarlyStopping("episode_reward", mode="max", patience=3, restore_best_weights=True),
    ]
    agent = agent_for(small_model(1, 1))
    history = agent.fit([Signed()] if batch else Signed(), 1000, verbose=0, callbacks=callbacks)
    assert json.dumps(history.history) == json.dumps(
        {"episode_reward": [0.0] * 4, "nb_episode_steps": [5] * 4, "nb_steps": [5, 10, 15, 20]}
    )
    tags = EventAccumulator(str(tmp_path / "board" / "train")).Reload().Tags()
    assert "epoch_episode_reward" in tags["scalars"] + tags["tensors"]
    assert keras.models.load_model(tmp_path / "q.keras").output_shape == (None, 2)


def test_a_dueling_model_loads_without_tidqn(tmp_path):
    agent = agent_for(small_model(1, 4), enable_dueling_network=True)
    agent.model.save(tmp_path / "q.keras")
    # Keras finds a layer by its module, or among the registered objects.
    assert "tidqn" not in zipfile.Path(tmp_path / "q.keras", "config.json").read_text()
    with mock.patch.dict(keras.saving.get_custom_objects(), clear=True):
        loaded = keras.models.load_model(tmp_path / "q.keras")
    found = loaded(np.ones((1, 1, 4)))[0].numpy()
    assert found == pytest.approx(agent.compute_q_values([np.ones(4)]), abs=1e-5)


@pytest.mark.parametrize("settings", [{"plugins": "completion,options"}, {"preset": "thesis", "hidden": 8}])
def test_a_built_model_loads_again(settings, tmp_path):
    model = PluginProcessor(tidqn.configure(**settings)).build_model()
    model.save(tmp_path / "q.keras")
    random = np.random.default_rng(0)
    inputs = {k: random.integers(-2, 3, (4, *v.shape[1:])).astype(v.dtype) for k, v in model.input.items()}
    np.testing.assert_array_equal(keras.models.load_model(tmp_path / "q.keras")(inputs), model(inputs))


def test_an_adapted_normalization_reaches_the_target_and_a_loaded_agent(tmp_path):
    def make(data):
        scale = keras.layers.Normalization()
        scale.adapt(data)
        return agent_for(keras.Sequential([keras.Input((1, 4)), scale, small_model(1, 4)]))

    states = np.random.default_rng(0).normal(5, 3, (20, 1, 4)).astype(np.float32)
    agent, other = make(states), make(states * 9)
    right = agent.model(states).numpy()
    assert agent.target_model(states).numpy() == pytest.approx(right)
    assert other.compute_batch_q_values(states) != pytest.approx(right, abs=0.01)
    agent.save_weights(tmp_path / "q.h5f")
    other.load_weights(tmp_path / "q.h5f")
    assert other.compute_batch_q_values(states) == pytest.approx(right, abs=1e-5)
    assert other.target_model(states).numpy() == pytest.approx(right, abs=1e-5)


@pytest.mark.parametrize("name", ["plain.h5f", "dueling.h5f", "hdf5.h5f"])
def test_weights_that_keras_rl2_saved(name, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("keras_rl2_weights"), tmp_path / "weights")
    expected, layers = json.loads((folder / "expected.json").read_text()), keras.layers
    stack = [
        layers.Flatten(),
        layers.Dense(8, activation="relu"),
        layers.BatchNormalization(),
        layers.Dense(2),
    ]
    agent = agent_for(keras.Sequential([keras.Input((1, 4)), *stack]), enable_dueling_network="duel" in name)
    agent.load_weights(folder / name)
    assert agent.compute_q_values(expected["state"]) == pytest.approx(expected["q_values"][name], abs=1e-5)
    with pytest.raises(UserError, match="do not fit"):
        agent_for(small_model(1, 4)).load_weights(folder / name)
    (folder / "plain.h5f.data-00000-of-00001").unlink()
    with pytest.raises(UserError, match=r"lacks its \.data file"):
        agent.load_weights(folder / "plain.h5f")
