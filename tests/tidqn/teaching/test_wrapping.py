import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import tidqn
from tidqn import UserError
from tidqn.envs.catalogue import make_batch
from tidqn.teaching.pipeline import Pipeline

TAXI = Path(__file__).parents[3] / "examples" / "taxi" / "graph.yaml"
ALL = {"plugins": "shaping,masking,completion", "gamma": 0.9}
WALK = {
    "tasks": {
        "go": {
            "done": "obs == 2",
            "reward": 3,
            "progress": "obs",
            "forbid": [{"when": "obs == 0", "actions": [0]}],
        }
    },
    "constraints": {"far": {"never": "obs == 3", "hard": True}},
}


def test_it_gives_what_training_gets():
    env, config = (
        tidqn.wrap(gymnasium.make("Taxi-v4"), TAXI, **ALL),
        tidqn.configure(env="Taxi-v4", graph=TAXI, **ALL),
    )
    envs, pipeline, random = (
        make_batch(config.env, config.settings, 1),
        Pipeline(config, 1, training=True),
        np.random.default_rng(0),
    )
    percept, (observation, info), paid = (
        pipeline.process(envs.reset([4]), np.zeros(1, int)),
        env.reset(seed=4),
        set(),
    )
    while not percept.ended[0]:
        assert env.action_masks().tolist() == info["action_mask"].tolist() == percept.mask[0].tolist()
        assert observation["completion"].tolist() == percept.frame["completion"][0].tolist()
        action = random.choice(np.flatnonzero(env.action_masks()), 1)
        envs.send(action, percept.stopped)
        percept, (observation, reward, _, _, info) = (
            pipeline.process(envs.recv(), action),
            env.step(action[0]),
        )
        assert (
            reward == percept.reward[0] == pytest.approx(info["env_reward"] + sum(info["shaping"].values()))
        )
        paid.add(round(reward, 3))
    assert len(paid) > 5


def test_values_by_hand():
    env = tidqn.wrap(gymnasium.make("Corridor-v0"), WALK, gamma=0.5)
    env.reset()
    assert env.action_masks().tolist() == [False, True]
    assert [env.step(1)[1:3] for _ in range(3)] == [(0.5, False), (3 + 1 - 1, False), (-2, True)]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("name", ["Taxi-v4", "Pendulum-v1"])
def test_gymnasiums_checker_passes(name):
    graph = {
        "conditions": {"up": "obs[0] > 0"},
        "tasks": {"swing": {"progress": "obs[0] - sum(abs(action))"}},
    }
    env = tidqn.wrap(gymnasium.make(name), TAXI if "Taxi" in name else graph, plugins="shaping,completion")
    check_env(env, skip_render_check=True)
    assert env.spec.make().observation_space == env.observation_space
    assert env.observation_space["completion"].high.max() == 1


def test_it_goes_on_in_another_process_in_mid_episode_with_no_tensorflow():
    env = tidqn.wrap(gymnasium.make("Taxi-v4"), TAXI, **ALL)
    env.reset(seed=1), env.step(0)
    program = "import pickle, sys; env = pickle.load(sys.stdin.buffer)\n"
    program += "print(env.step(1)[1], {'keras', 'tensorflow'} & {*sys.modules})"
    done = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(env), capture_output=True, check=True
    )
    assert done.stdout.decode().split() == [str(env.step(1)[1]), "set()"]


def test_a_vector_wrapper_equals_a_vector_of_wrappers():
    def wrap(env):
        return tidqn.wrap(env, WALK, **ALL)

    ours, theirs = (
        wrap(gymnasium.make_vec("Corridor-v0", 3)),
        gymnasium.make_vec("Corridor-v0", 3, wrappers=[wrap]),
    )
    assert ours.observation_space == theirs.observation_space
    np.testing.assert_equal(ours.reset(seed=0), theirs.reset(seed=0))
    endings = 0
    for actions in np.random.default_rng(0).integers(2, size=(60, 3)):
        np.testing.assert_equal(found := ours.step(actions), theirs.step(actions))
        np.testing.assert_equal(ours.action_masks(), theirs.call("action_masks"))
        endings += found[2].sum()
    assert endings > 5


def test_a_game_brings_its_graph_by_name():
    env = tidqn.wrap(gymnasium.make("ALE/Seaquest-v5"), "seaquest")
    env.reset(seed=0)
    assert any(env.step(5)[4]["shaping"]["constraints"] < 0 for _ in range(700))


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("Pendulum-v1", {"plugins": "masking"}, "needs discrete actions"),
        ("Corridor-v0", {"plugins": "options"}, "'options' works inside tidqn's own learner"),
        ("Corridor-v0", {"masking": {"form": "product"}}, "own learner"),
        ("Corridor-v0", {"masking": {"margin": 1}}, "margin, or masking.form=product, works inside"),
        ("Corridor-v0", {"learning_rate": 1}, "wrap does not take it"),
    ],
)
def test_what_a_wrapper_cannot_do_is_refused(name, settings, cause):
    with pytest.raises(UserError, match=cause):
        tidqn.wrap(gymnasium.make(name), {"tasks": {"a": None, "b": None}}, **settings)


def test_another_autoreset_mode_is_refused():
    envs = gymnasium.make_vec("Corridor-v0", 2, vector_kwargs={"autoreset_mode": AutoresetMode.SAME_STEP})
    with pytest.raises(UserError, match="wrap each environment"):
        tidqn.wrap(envs, WALK)
