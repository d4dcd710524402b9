"""A program that follows the manual keeps working."""

import contextlib
import pickle

import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn import DQNAgent, OptionHeadsAgent, backend
from tidqn.backend import keras
from tidqn.plugins import bisimulation

from . import program
from .readings import document, rows

# isort: split
# Touching DQNAgent has made keras-rl2 importable.
from rl.callbacks import Callback
from rl.core import Processor
from rl.memory import SequentialMemory
from rl.policy import BoltzmannQPolicy, EpsGreedyQPolicy, GreedyQPolicy, LinearAnnealedPolicy


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("program")):
        return program.run()


# A program with a plugin


def test_every_hook_of_the_plugin_is_called(outcome):
    plugin = outcome.objects["config"].plugins["paddle"]
    assert outcome.hooks == {name for name, member in vars(plugin).items() if hasattr(member, "tidqn_impl")}


def test_a_plugin_shapes_training_and_keeps_its_state(outcome):
    notes = document(outcome.run / "paddle.json")
    assert (notes["sittings"], notes["steps"]) == (2, 80) and notes["starts_used"] > 0
    episodes = rows(outcome.run / "episodes.csv")
    assert {(row["steps"], row["shaping"]) for row in episodes} == {("10", "-5")}
    assert {"ones", "rightmost"} <= episodes[0].keys()


def test_a_plugin_masks_a_player(outcome):
    q_values = outcome.objects["player"].q_values
    assert q_values.shape == (4,) and outcome.action == 2 + q_values[2:].argmax()


def test_a_plugin_adds_to_evaluations_and_reports(outcome):
    assert [float(row["moves"]) for row in rows(outcome.evaluation / "episodes.csv")] == [12, 12]
    text = (outcome.report / "report.md").read_text()
    assert "About the paddle" in text and "Both ways." in text and "Moves by game" in text
    assert rows(outcome.report / "tables/paddle.csv")[0]["Variant"] == "baseline"
    assert (outcome.report / "figures/by-game.svg").exists()


def test_a_plugin_adds_to_an_explanation(outcome):
    audit, page = outcome.objects["audit"], outcome.page.read_text()
    assert audit.steps == [12] and [task.name for task in audit.tasks] == ["go_right", "stay"]
    assert "Two units" in page


def test_a_mistake_is_a_user_error():
    with pytest.raises(tidqn.UserError, match="gamma") as caught:
        tidqn.configure(env="CartPole-v1", gama=0.5)
    assert isinstance(caught.value, ValueError)
    assert "gamma" in tidqn.suggest(name="gama", known=["gamma", "seed"])


def test_a_sweep_takes_every_option(tmp_path, capsys):
    (tmp_path / "shared.yaml").write_text("env: CartPole-v1")
    options = {"variants": ["baseline"], "seeds": [1, 2], "grid": {"gamma": [0.8, 0.9]}, "base_steps": 100}
    options |= {"test_seeds": [1], "episodes": 1, "protocol": "thesis", "sticky_actions": 0.1, "epsilon": 0.1}
    options |= {"random_starts": 2, "max_steps": 9, "baseline": "base", "workers": 1, "cpus": 1}
    out = tidqn.sweep(
        tmp_path / "sweep",
        config=tmp_path / "shared.yaml",
        settings={"steps": 100},
        ray=None,
        dry_run=True,
        progress=True,
        gpus=0,
        retries=0,
        **options,
    )
    said = "".join(capsys.readouterr())
    assert out == tmp_path / "sweep" and not out.exists()
    assert "5 jobs" in said and "gamma=0.8" in said


# tidqn.backend


def test_the_backend_compiles_and_differentiates():
    backend.limit_threads(threads=1)
    weight = keras.Variable([1.0, 2.0])

    def step(x):
        def loss():
            return keras.ops.sum(weight**2 * x), 2 * x

        value, extra, [gradient] = backend.value_and_gradients(loss=loss, variables=[weight])
        return value, extra, gradient

    for jit in (True, False):
        results = backend.compile_function(function=step, jit=jit)(np.array([3, 4], np.float32))
        assert [backend.to_numpy(tensor=one).tolist() for one in results] == [19, [6, 8], [6, 16]]


# tidqn.plugins.bisimulation


@pytest.fixture
def mdp():
    """States 0 and 1 are bisimilar. Action 0 stays, and action 1 goes to state 2, which pays 1 for ever."""
    return bisimulation.MDP.deterministic([[0, 2], [1, 2], [2, 2]], [[0, 0], [0, 0], [1, 1]], gamma=0.5)


def apart(distance):
    return pytest.approx(distance * np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]]), abs=1e-6)


def test_an_mdp_comes_from_arrays_replay_or_a_file(mdp, tmp_path):
    names = {"state_names": ["a", "b", "goal"], "action_names": ["stay", "go"]}
    np.savez(tmp_path / "m.npz", transitions=mdp.dense(), rewards=mdp.rewards, gamma=0.5, **names)
    replay = [0, 1, 2, 2], [1, 1, 0, 1], [0, 0, 1, 1], [2, 2, 2, 2]
    for same in (
        bisimulation.MDP(mdp.dense(), mdp.rewards, gamma=0.5, **names),
        bisimulation.MDP.from_replay(*replay, shape=(3, 2), gamma=0.5, **names),
        bisimulation.load_mdp(tmp_path / "m.npz"),
    ):
        assert (same.states, same.actions, same.gamma, same.discount()) == (3, 2, 0.5, 0.5)
        assert [*same.state_names, *same.action_names] == ["a", "b", "goal", "stay", "go"]
        np.testing.assert_array_equal(same.transitions.toarray(), mdp.dense().reshape(6, 3))
        np.testing.assert_array_equal(same.rewards, mdp.rewards)
    assert mdp.under_policy([1, 1, 1]).dense()[:, 0, 2].tolist() == [1, 1, 1]
    assert bisimulation.load_mdp("FrozenLake-v1", map_name="8x8").states == 64


def test_the_exact_measures(mdp):
    weights = {"reward_weight": 1, "transport_weight": 0.5}
    assert bisimulation.bisimulation_partition(mdp).tolist() == [0, 0, 1]
    assert bisimulation.bisimulation_metric(mdp) == apart(1)
    assert bisimulation.bisimulation_metric(mdp, 0.5, 1e-8, **weights) == apart(2)
    assert bisimulation.on_policy_metric(mdp, [1, 1, 1], 0.5, 1e-8, **weights) == apart(1)
    assert bisimulation.optimal_q(mdp, 0.5, 1e-10) == pytest.approx(np.array([[0.5, 1], [0.5, 1], [2, 2]]))
    assert bisimulation.q_distance(mdp, 0.5, 1e-10) == apart(1.5)
    assert bisimulation.reward_distance(mdp) == apart(1)
    assert bisimulation.total_variation_distance(mdp)[0] == pytest.approx([0, 1, 1])
    assert bisimulation.total_variation_metric(mdp, 0.5, **weights)[0] == pytest.approx([0, 0.5, 1.5])
    assert bisimulation.kantorovich_1d_distance(mdp)[0] == pytest.approx([0, 1, 2])


def test_the_estimates(mdp):
    options = {
        "batch_size": 16,
        "width": 16,
        "learning_rate": 0.01,
        "target_update": 20,
        "beta_increment": 0.2,
    }
    learnt = bisimulation.neural_metric(mdp, 0.5, features=np.eye(3), seed=0, updates=400, **options)
    assert learnt.shape == (3, 3) and learnt[0, 1] < 0.5 < learnt[0, 2]

    steps, distance = bisimulation.sampled_on_policy_metric(
        [0, 1], [0, 1], [False, True], 0.5, truncated=[False, False], samples=10, seed=0
    )
    assert steps.tolist() == [0, 1] and distance[0, 1] == pytest.approx(0.75, abs=1e-6)

    layer = np.array([[0.0], [0.0], [3.0]])
    found = bisimulation.distance_correlations({"hidden": layer}, bisimulation.reward_distance(mdp))
    assert found == {"hidden": pytest.approx(1)}
    points = bisimulation.tsne_map(np.eye(8)[[0, *range(8)]], seed=0)
    assert points.shape == (9, 2) and (points[0] == points[1]).all() and (points[0] != points[2]).any()


# keras-rl programs


class Counter(gymnasium.Env):
    """Shows how many steps it has taken, pays 1 for action 1, and ends after 12."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self):
        self.episodes = []

    def reset(self, *, seed=None, options=None):
        self.episodes.append([])
        return np.zeros(1, np.float32), {}

    def step(self, action):
        taken = self.episodes[-1]
        taken.append(action)
        return np.array([len(taken) / 12], np.float32), float(action == 1), len(taken) == 12, False, {}


def make_agent(kind=DQNAgent, model=None, **options):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    model = model or keras.Sequential([keras.Input((1, 1)), layers.Flatten(), layers.Dense(3)])
    usual = {"memory": SequentialMemory(200, window_length=1), "policy": EpsGreedyQPolicy(1.0)}
    usual |= {"nb_steps_warmup": 10, "batch_size": 8, "gamma": 0.0, "target_model_update": 5}
    agent = kind(model=model, nb_actions=3, **usual | options)
    agent.compile(keras.optimizers.Adam(0.1), metrics=["mae"])
    return agent


def best_action(agent):
    return agent.compute_q_values([np.array([0.5], np.float32)]).argmax()


def filled_memory(paying):
    memory = SequentialMemory(200, window_length=1)
    for step in range(150):
        memory.append(np.array([0.5], np.float32), step % 3, 5.0 * (step % 3 == paying), step % 10 == 9)
    return memory


def test_fit_and_test_take_keras_rls_policies_and_callbacks():
    class Losses(Callback):
        def on_step_end(self, step, logs):
            losses.append(logs["metrics"][0])

    losses = []
    agent = make_agent(
        policy=LinearAnnealedPolicy(BoltzmannQPolicy(), "tau", 5.0, 1.0, 0.1, nb_steps=50),
        test_policy=GreedyQPolicy(),
        enable_double_dqn=True,
        target_model_update=0.1,
        delta_clip=1.0,
        train_interval=1,
        memory_interval=1,
        n_step=2,
    )
    history = agent.fit(Counter(), nb_steps=96, callbacks=[Losses()], verbose=0, log_interval=10)
    assert history.history["nb_episode_steps"] == [12] * 8 and agent.step == 96
    assert agent.metrics_names == ["loss", "mae", "mean_q", "mean_tau"]
    assert np.isnan(losses[:10]).all() and np.isfinite(losses[12:]).all()
    tested = agent.test(Counter(), nb_episodes=2, visualize=False, nb_max_episode_steps=5, verbose=0)
    assert tested.history["episode_reward"] == [5, 5]


def test_a_subclass_overrides_forward_and_backward():
    class Contrary(DQNAgent):
        def forward(self, observation):
            chosen.append(super().forward(observation))
            return chosen[-1]

        def backward(self, reward, terminal):
            rewards.append(reward)
            return super().backward(float(self.recent_action == 2), terminal)

    chosen, rewards, env = [], [], Counter()
    agent = make_agent(Contrary)
    agent.fit(env, nb_steps=72, verbose=0)
    # As in keras-rl, each episode's last observation goes through both once more.
    assert np.reshape(chosen, (6, 13))[:, :12].tolist() == env.episodes
    assert np.reshape(rewards, (6, 13))[:, :12].tolist() == np.equal(env.episodes, 1).tolist()
    assert best_action(agent) == 2


def test_forward_and_backward_are_driven_by_hand():
    agent, env = make_agent(), Counter()
    agent.training = True
    for _ in range(6):
        agent.reset_states()
        observation, ended = env.reset()[0], False
        while not ended:
            observation, reward, ended, _, _ = env.step(agent.forward(observation))
            metrics = agent.backward(reward, terminal=ended)
            agent.step += 1
        agent.forward(observation)
        agent.backward(0.0, terminal=False)
    assert len(metrics) == len(agent.metrics_names) and np.isfinite(metrics).all()
    assert agent.memory.nb_entries == 6 * 13
    agent.training = False
    assert agent.forward(np.array([0.5], np.float32)) == 1


def test_actions_repeat():
    env = Counter()
    history = make_agent().fit(env, nb_steps=16, action_repetition=3, verbose=0).history
    assert history["nb_episode_steps"] == [4] * 4
    assert history["episode_reward"] == [episode.count(1) for episode in env.episodes]
    assert (np.ptp(np.reshape(env.episodes, (16, 3)), axis=1) == 0).all()


def test_episodes_open_with_start_steps():
    class NoZero(Processor):
        mask = (False, True, True)

    env = Counter()
    starts = {"nb_max_start_steps": 6, "start_step_policy": lambda observation: 0}
    history = make_agent(processor=NoZero()).fit(env, nb_steps=50, verbose=0, **starts).history
    own = [12 - episode.count(0) for episode in env.episodes if len(episode) == 12]
    assert history["nb_episode_steps"] == own and 6 < min(own) < 12


def test_an_agent_learns_from_a_memory_that_was_filled_before():
    agent = make_agent(memory=filled_memory(paying=2), nb_steps_warmup=0)
    agent.fit(Counter(), nb_steps=48, verbose=0)
    assert best_action(agent) == 2


def test_a_memory_survives_pickling():
    first = make_agent()
    first.fit(Counter(), nb_steps=96, verbose=0)
    memory = pickle.loads(pickle.dumps(first.memory))
    assert memory.nb_entries == 8 * 13

    class OnlyZero(Processor):
        mask = (True, False, False)

    second = make_agent(memory=memory, nb_steps_warmup=0, processor=OnlyZero())
    second.fit(Counter(), nb_steps=48, verbose=0)
    # Only the old memory knows what action 1 pays.
    assert second.compute_q_values([np.array([0.5], np.float32)])[1] == pytest.approx(1, abs=0.25)


def test_a_processor_masks_actions_and_changes_what_is_learnt():
    class Halves(Processor):
        def process_observation(self, observation):
            self.mask = np.array([observation[0] < 0.5, observation[0] >= 0.5, True])
            return observation

        def process_reward(self, reward):
            return 3 * reward

    env = Counter()
    history = make_agent(processor=Halves()).fit(env, nb_steps=48, verbose=0).history
    taken = np.array(env.episodes)
    assert (set(taken[:, :6].flat), set(taken[:, 6:].flat)) == ({0, 2}, {1, 2})
    assert history["episode_reward"] == (3 * (taken == 1).sum(axis=1)).tolist()


def test_option_heads_take_a_users_model_and_processor():
    class Halves(Processor):
        head = 0

        def process_step(self, observation, reward, done, info):
            reward = float(self.action == 2 * self.head)
            return self.process_observation(observation), reward, done, info

        def process_observation(self, observation):
            self.head = int(observation[0] >= 0.5)
            return np.ones(1, np.float32)

        def process_action(self, action):
            self.action = action
            return action

    state = keras.Input((1, 1))
    flat = keras.layers.Flatten()(state)
    model = keras.Model(state, [keras.layers.Dense(3, name=name)(flat) for name in ("early", "late")])
    agent, env = make_agent(OptionHeadsAgent, model, processor=Halves()), Counter()
    agent.fit(env, nb_steps=180, verbose=0)
    agent.test(env, nb_episodes=1, visualize=False, verbose=0)
    assert env.episodes[-1] == [0] * 6 + [2] * 6


def test_a_plugin_processor_teaches_a_keras_rl_agent(tiny):
    graph = "tasks: {walk: {progress: obs, forbid: [0]}}"
    processor = tidqn.PluginProcessor(tiny(graph=graph, plugins="shaping,masking", gamma=0.5))
    memory = SequentialMemory(100, window_length=1)
    agent = DQNAgent(processor.build_model(), nb_actions=2, memory=memory, processor=processor)
    agent.compile(keras.optimizers.Adam())
    history = agent.fit(gymnasium.make("Corridor-v0"), nb_steps=8, verbose=0).history
    assert history["nb_episode_steps"] == [4, 4]
    assert history["episode_reward"] == pytest.approx([1 + 0.5 * 6 - 6] * 2)
    assert (processor.mask.tolist(), processor.head, processor.terminal) == ([False, True], 0, True)
