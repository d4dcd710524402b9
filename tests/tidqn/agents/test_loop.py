import json
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import tidqn
from tidqn import DQNAgent, OptionHeadsAgent, PluginProcessor, UserError
from tidqn.agents import memory as memories
from tidqn.backend import compile_function, keras
from tidqn.dqn.learner import Learner

# isort: split
from rl.callbacks import Callback, FileLogger
from rl.core import Processor
from rl.memory import SequentialMemory
from rl.policy import EpsGreedyQPolicy, Policy


class Ring(gymnasium.Env):
    """Six cells that pass by whatever is done. Cell 5 is a terminal state in every other episode, and else
    the time limit. The observation says which, so one state and action always lead to the same steps."""

    observation_space = gymnasium.spaces.MultiDiscrete([6, 2])
    action_space = gymnasium.spaces.Discrete(3)
    lap = 0

    def reset(self, *, seed=None, options=None):
        self.cell, self.lap = 0, 1 - self.lap
        return np.array([0, self.lap]), {}

    def step(self, action):
        self.cell += 1
        over = self.cell == 5
        return (
            np.array([self.cell, self.lap]),
            self.cell / 4,
            over and self.lap == 1,
            over and self.lap == 0,
            {},
        )


gymnasium.register("Ring-v0", Ring)

RING = """
tasks:
  early: {needs: ["obs[0] < 2"], forbid: [0], progress: "obs[0]", done: "obs[0] == 2", reward: 2}
  late: {needs: ["obs[0] >= 2"], forbid: [{actions: [2], when: "obs[0] != 3"}], progress: "-obs[0]"}
"""


def targets_in(training, monkeypatch, weights):
    """The target of each state and action that an update was given, under one fixed network."""
    found, update = {}, Learner.update

    def record(learner, batch, head=0):
        for network in (learner.network, learner.target):
            network.set_weights(weights.setdefault(network is learner.target, _noise(network, len(weights))))
        targets = learner._bootstrap(head, batch).numpy()
        assert (batch.head == head).all()
        for state, action, target in zip(batch.inputs["observation"], batch.action, targets, strict=True):
            # A return is seldom drawn while it still grows, so the commonest is the whole one.
            found.setdefault((state.tobytes(), int(action), head), []).append(round(float(target), 4))
        return update(learner, batch, head)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "update", record)
        # Each update's result is overwritten, so XLA's seconds over it would be lost.
        patch.setattr("tidqn.dqn.learner.compile_function", lambda f, jit: compile_function(f, jit=False))
        training()
    return {key: max(values, key=values.count) for key, values in found.items()}


def _noise(network, seed):
    random = np.random.default_rng(seed)
    return {name: random.normal(0, 0.5, weight.shape) for name, weight in network.get_weights().items()}


@pytest.mark.parametrize(
    "settings",
    [
        {"plugins": "shaping,masking,completion,options", "munchausen": 0.9, "temperature": 0.5},
        {"plugins": "shaping,masking", "masking": {"form": "product"}, "double": True},
    ],
    ids=["munchausen-heads", "double-product"],
)
def test_every_entrance_gives_the_same_targets(settings, tiny, tmp_path, monkeypatch):
    common = {"gamma": 0.9, "n_step": 3, "frame_stack": 2, "epsilon_end": 1, "warmup": 300, "steps": 360}
    # Only a run has these.
    common |= {"cut_returns": False, "numba_update": False}
    config, weights = tiny("Ring-v0", RING, batch_size=64, **common, **settings), {}

    def fit(env):
        processor = PluginProcessor(config)
        agent = (OptionHeadsAgent if "options" in config.plugins else DQNAgent)(
            processor.build_model(),
            EpsGreedyQPolicy(1.0),
            nb_actions=3,
            memory=SequentialMemory(1000, window_length=2),
            processor=processor,
            nb_steps_warmup=300,
            train_interval=4,
            batch_size=64,
        )
        agent.compile("adam")
        agent.fit(env, 360, verbose=0)

    keras.utils.set_random_seed(0)
    run = targets_in(lambda: tidqn.train(config, tmp_path / "run", progress=False), monkeypatch, weights)
    assert len(run) == (22 if "options" in config.plugins else 30)
    assert len(set(run.values())) >= 10
    for env in (gymnasium.make("Ring-v0"), gymnasium.make_vec("Ring-v0", 3)):
        assert targets_in(lambda env=env: fit(env), monkeypatch, weights) == pytest.approx(run, abs=2e-4)


def test_a_run_is_trained_by_fit_with_a_processor_and_callbacks(tiny, tmp_path, monkeypatch):
    fit, mine = DQNAgent.fit, Count()

    def with_my_callback(agent, *given, callbacks, **options):
        assert isinstance(agent.processor, PluginProcessor)
        assert all(isinstance(callback, Callback) for callback in callbacks)
        return fit(agent, *given, callbacks=[*callbacks, mine], **options)

    monkeypatch.setattr(DQNAgent, "fit", with_my_callback)
    run = tidqn.train(tiny(steps=90), tmp_path / "run", progress=False)
    assert mine.steps == list(range(90))
    assert len(mine.episodes) == json.loads((run / "summary.json").read_text())["episodes"] > 0


class Count(Callback):
    def __init__(self):
        self.steps, self.episodes = [], []

    def on_step_end(self, step, logs):
        self.steps.append(self.model.step)

    def on_episode_end(self, episode, logs):
        self.episodes.append(logs)


class OneHot(Processor):
    def process_observation(self, observation):
        return np.eye(5)[observation]


class Right(Policy):
    def select_action(self, q_values):
        return 1


def agent_for(window=1, memory=None, kind=DQNAgent, **options):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((window, 5)), keras.layers.Flatten(), keras.layers.Dense(2)])
    memory = memory or SequentialMemory(5000, window_length=window)
    agent = kind(
        model, nb_actions=2, memory=memory, **{"processor": OneHot(), "nb_steps_warmup": 50, **options}
    )
    agent.compile(keras.optimizers.Adam(2e-2))
    return agent


def corridors(mode=AutoresetMode.NEXT_STEP, **options):
    return SyncVectorEnv([lambda: gymnasium.make("Corridor-v0", **options)] * 3, autoreset_mode=mode)


def test_a_batch_learns_true_values_through_the_users_memory(tmp_path, capsys):
    class Watched(SequentialMemory):
        draws = 0

        def sample(self, batch_size):
            self.draws += 1
            return super().sample(batch_size)

    memory, count = Watched(5000, window_length=1), Count()
    agent = agent_for(memory=memory, gamma=0.9, target_model_update=30, policy=EpsGreedyQPolicy(0.5))
    callbacks = [count, FileLogger(tmp_path / "log.json")]
    history = agent.fit(corridors(max_episode_steps=6), 1000, callbacks=callbacks, log_interval=400)
    assert agent.compute_batch_q_values(np.eye(5)[:4, None])[:, 1] == pytest.approx(
        0.9 ** np.r_[3:-1:-1], abs=0.05
    )
    assert (memory.draws, count.steps) == (950, list(range(1000)))
    assert json.loads((tmp_path / "log.json").read_text())["episode_reward"].count(1) == sum(
        history.history["episode_reward"]
    )
    assert "mean_q" in capsys.readouterr().out


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize("mode", [*AutoresetMode, "list"])
def test_a_memory_gets_whole_episodes_from_any_kind_of_batch(mode, limit):
    envs = corridors().envs if mode == "list" else corridors(mode)
    agent, length = agent_for(window=2, policy=Right(), gamma=0.5), limit or 4
    history = agent.fit(envs, 6 * length, verbose=0, nb_max_episode_steps=limit)
    assert history.history["nb_episode_steps"] == [length] * 6
    assert [seen.argmax() for seen in agent.memory.observations] == list(range(length + 1)) * 6
    assert list(agent.memory.terminals) == ([False] * (length - 1) + [True, False]) * 6
    earlier, *_, discount, following = agent.memory.rewards[length - 1].transition[:5]
    assert (np.argmax(earlier, 1).tolist(), np.argmax(following, 1).tolist()) == (
        [length - 2, length - 1],
        [length - 1, length],
    )
    assert discount == (0.5 if limit else 0)


def test_an_endless_episode_reaches_the_memory_in_stretches(monkeypatch):
    class Left(Policy):
        def select_action(self, q_values):
            return 0

    monkeypatch.setattr(memories, "LONGEST_STRETCH", 20)
    agent = agent_for(policy=Left(), gamma=0.5, n_step=2)
    agent.fit(corridors(max_episode_steps=999), 100, verbose=0)
    assert int(agent.optimizer.iterations) == 50
    assert {reward.transition[3] for reward in list(agent.memory.rewards)[:20]} == {0.25}


def test_each_environment_has_its_own_copy_of_a_processor():
    class Odometer(Processor):
        def process_observation(self, observation):
            self.age = 0
            return np.eye(5)[0]

        def process_step(self, observation, reward, done, info):
            self.age += 1
            return np.eye(5)[self.age], self.age, done, info

    history = agent_for(processor=Odometer(), policy=Right()).fit(corridors(), 24, verbose=0)
    assert history.history["episode_reward"] == [1 + 2 + 3 + 4] * 6


def test_a_memory_goes_on_in_another_agent_after_pickling():
    first = agent_for(policy=Right(), gamma=0.5, n_step=3)
    first.fit(corridors(), 48, verbose=0)
    second = agent_for(memory=pickle.loads(pickle.dumps(first.memory)))
    assert set(second.parts.trainer.draw().reward) == {0, 0.25, 0.5, 1}


def test_a_memory_that_keeps_bare_numbers_is_named():
    class Bare(SequentialMemory):
        def append(self, observation, action, reward, terminal, training=True):
            super().append(observation, action, np.float32(reward), terminal, training)

    agent = agent_for(memory=Bare(500, window_length=1), policy=Right(), gamma=0.5)
    with pytest.warns(UserWarning, match="bare number"):
        agent.fit(corridors(), 60, verbose=0)
        batch = agent.parts.trainer.draw()
    assert (batch.next_inputs.argmax(axis=2) == batch.inputs.argmax(axis=2) + 1).all()
    assert (batch.discount == 0.5 * (1 - batch.reward)).all()


def test_what_a_batch_cannot_do_is_refused_by_name():
    class Mine(DQNAgent):
        def forward(self, observation):
            return super().forward(observation)

    with pytest.raises(UserError, match=r"Mine\.forward works only"):
        agent_for(kind=Mine).fit(corridors(), 9)
    with pytest.raises(UserError, match="action_repetition=2 works only"):
        agent_for().fit(corridors(), 9, action_repetition=2)
    with pytest.raises(UserError, match="an object of its own"):
        agent_for().fit([gymnasium.make("Corridor-v0")] * 2, 9)
    with pytest.raises(UserError, match="one environment, not a batch"):
        agent_for().test(corridors())


def test_a_vector_environment_that_resets_all_or_none_is_refused_when_one_must_restart(tiny):
    graph = "tasks: {up: }\nconstraints: {lean: {never: 'abs(obs[2]) > 0.06', hard: true}}"
    processor = PluginProcessor(tiny("CartPole-v1", graph, plugins="shaping"))
    agent = DQNAgent(
        processor.build_model(),
        nb_actions=2,
        memory=SequentialMemory(99, window_length=1),
        processor=processor,
    )
    agent.compile("adam")
    envs = gymnasium.make_vec("CartPole-v1", 8)
    envs.reset(seed=0)
    with pytest.raises(UserError, match="vectorization_mode='sync'"):
        agent.fit(envs, 500, verbose=0)
