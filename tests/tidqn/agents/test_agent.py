import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn import DQNAgent, OptionHeadsAgent, PluginProcessor, UserError
from tidqn.backend import keras

# isort: split
from rl.callbacks import Callback, FileLogger, ModelIntervalCheckpoint
from rl.core import Processor
from rl.memory import SequentialMemory
from rl.policy import BoltzmannQPolicy, EpsGreedyQPolicy, LinearAnnealedPolicy, Policy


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
    outcomes = list(agent.memory.rewards)[: len(totals)]
    assert [outcome.total for outcome in outcomes] == totals
    assert [outcome.discount for outcome in outcomes] == discounts
    assert outcomes[-1].landing.state[0].argmax() == len(totals)


def test_a_second_fit_does_not_continue_the_firsts_episode():
    agent = agent_for(small_model(2, 5), window=2, processor=OneHot(), policy=Right())
    for _ in range(8):
        agent.fit(gymnasium.make("Corridor-v0"), 3, verbose=0)
    for outcome in agent._draw():
        (earlier, now), (_, following) = outcome.start.state, outcome.landing.state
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
    processor = PluginProcessor(tiny("Moods-v0", graph, plugins="options"))
    options = {"processor": processor, "gamma": 0.0, "policy": EpsGreedyQPolicy(1.0)}
    agent = agent_for(processor.build_model(), kind=OptionHeadsAgent, **options)
    env = gymnasium.make("Moods-v0")
    agent.fit(env, 200, verbose=0)
    assert agent.test(env, nb_episodes=3, verbose=0).history["episode_reward"] == [10, 10, 10]


def test_the_agents_are_keras_rls():
    from rl.agents.dqn import DQNAgent as Published

    assert issubclass(tidqn.OptionHeadsAgent, tidqn.DQNAgent)
    assert issubclass(tidqn.DQNAgent, Published)
