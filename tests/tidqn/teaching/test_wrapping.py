import pickle
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import tidqn
from tidqn import UserError
from tidqn.envs.catalogue import make_batch
from tidqn.envs.vector import VectorEnvironments
from tidqn.teaching.pipeline import Pipeline

ROOT = Path(__file__).parents[3]
TAXI = ROOT / "examples" / "taxi" / "graph.yaml"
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


def test_the_manuals_example(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", Path("docs/wrap.md").read_text())[1], names)
    assert names["reward"] == names["info"]["env_reward"] + sum(names["info"]["shaping"].values()) != -1


def test_values_by_hand():
    env = tidqn.wrap(gymnasium.make("Corridor-v0"), WALK, gamma=0.5)
    env.reset()
    assert env.action_masks().tolist() == [False, True]
    assert [env.step(1)[1:3] for _ in range(3)] == [(0.5, False), (3 + 1 - 1, False), (-2 - 2 * 3, True)]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("name", ["Taxi-v4", "Pendulum-v1"])
def test_gymnasiums_checker_passes(name):
    graph = {
        "conditions": {"up": "obs[0] > 0"},
        "tasks": {"swing": {"progress": "obs[0] - sum(abs(action))"}},
    }
    env = tidqn.wrap(
        gymnasium.make(name), TAXI if "Taxi" in name else graph, plugins="shaping,completion", gamma=0.9
    )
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
    env = tidqn.wrap(gymnasium.make("ALE/Seaquest-v5"), "seaquest", gamma=0.99)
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
        tidqn.wrap(envs, WALK, gamma=0.9)


class Lane(gymnasium.Env):
    """Six steps that pay 1 each. Action 1 pays -5, and breaks the hard constraint of `LANE`."""

    observation_space = spaces.Discrete(7)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, -5.0 if action else 1.0, self.time == 6, False, {}


LANE = {
    "tasks": {
        "half": {"done": "obs == 3", "reward": 10, "forbid": [{"when": "obs == 0", "actions": [1]}]},
        "rest": {"needs": ["half"], "done": "obs == 6"},
    },
    "constraints": {"keep_off": {"never": "reward < 0", "hard": True}},
}


def episode(env, wrong_at=None, seed=None):
    """Each step's results, where action 1 is played at the step `wrong_at` alone."""
    env.reset(seed=seed)
    steps = []
    while not (steps and any(steps[-1][2:4])):
        steps.append(env.step(int(len(steps) + 1 == wrong_at)))
    return steps


@pytest.mark.parametrize("between", [lambda env: env, wrappers.FlattenObservation])
def test_a_recorder_beneath_hears_of_each_episode_once(between):
    recorder = wrappers.RecordEpisodeStatistics(Lane())
    env = tidqn.wrap(between(recorder), {"tasks": {"a": None}, "constraints": LANE["constraints"]}, gamma=0.9)
    infos = [episode(env, wrong_at)[-1][4] for wrong_at in (2, None, 6, 1)]
    scores, lengths = [-4, 6, 0, -5], [2, 6, 6, 1]
    assert [info["episode"]["r"] for info in infos] == [info["env_return"] for info in infos] == scores
    assert (list(recorder.return_queue), list(recorder.length_queue)) == (scores, lengths)


def test_a_test_keeps_the_masks_and_inputs_with_the_environments_rewards_and_endings():
    settings = {"plugins": "shaping,masking,completion,practice", "shaping": {"env_reward": False}}
    taught = tidqn.wrap(Lane(), LANE, gamma=0.9, **settings)
    tested = wrappers.RecordEpisodeStatistics(tidqn.wrap(Lane(), LANE, training=False, **settings))
    assert tested.observation_space == taught.observation_space
    np.testing.assert_equal(tested.reset(seed=0)[0], taught.reset(seed=0)[0])
    assert tested.get_wrapper_attr("action_masks")().tolist() == [True, False]
    np.testing.assert_equal(*([step[0] for step in episode(env, seed=0)] for env in (tested, taught)))
    assert len(episode(taught, 2, seed=0)) == 2
    for _ in range(20):
        assert [step[1] for step in episode(tested, 2)] == [1, -5, 1, 1, 1, 1]
    assert tested.return_queue[-1] == 0


def test_a_practice_episode_gives_no_record():
    env = tidqn.wrap(wrappers.RecordEpisodeStatistics(Lane()), LANE, plugins="practice")
    played = {(len(steps), "episode" in steps[-1][4]) for steps in (episode(env) for _ in range(30))}
    assert played == {(6, True), (3, False)}


def test_recorders_that_would_miss_an_early_end_are_refused():
    def lanes(make=Lane):
        return gymnasium.vector.SyncVectorEnv([make, make])

    recorded = wrappers.vector.RecordEpisodeStatistics(lanes())
    with pytest.raises(UserError, match="the vector wrapper RecordEpisodeStatistics would not hear"):
        tidqn.wrap(recorded, LANE, gamma=0.9)
    with pytest.raises(UserError, match="each environment's recorder"):
        tidqn.wrap(lanes(lambda: wrappers.RecordEpisodeStatistics(Lane())), LANE, gamma=0.9)
    tidqn.wrap(wrappers.vector.ClipReward(lanes(), -1, 1), LANE, gamma=0.9)
    envs = tidqn.wrap(recorded, LANE, training=False)
    envs.reset(seed=0)
    assert [envs.step(np.array([0, 1])) for _ in range(6)][-1][4]["episode"]["r"].tolist() == [6, -30]


def test_restarting_one_row_leaves_the_records_of_the_others():
    recorded = wrappers.vector.RecordEpisodeStatistics(gymnasium.vector.SyncVectorEnv([Lane, Lane]))
    envs = VectorEnvironments(recorded)
    envs.reset([0])
    for step in range(6):
        envs.send(np.zeros(2, int), np.array([False, step == 3]))
        envs.recv()
    assert list(recorded.return_queue) == [6]


@pytest.mark.parametrize("progress", [2, "obs == 2"])
def test_a_potential_is_never_paid_under_a_guessed_gamma(progress):
    graph = {"tasks": {"go": {"done": "obs == 6", "progress": progress}}}
    with pytest.raises(UserError, match="your learner's own"):
        episode(tidqn.wrap(Lane(), graph))
    for settings in ({"training": False}, {"shaping": {"progress": False, "events": False}}):
        assert [step[1] for step in episode(tidqn.wrap(Lane(), graph, **settings))] == [1] * 6


class Room(gymnasium.Env):
    observation_space = spaces.Dict(place=spaces.Box(0, 1, (2,)), action_mask=spaces.Box(0, 1, (3,)))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return {"place": np.zeros(2, np.float32), "action_mask": np.float32([1, 1, 0])}, {}


def test_a_dict_stays_flat_and_each_mask_has_the_graphs_rules_in_a_usable_type():
    graph = {"tasks": {"stay": {"forbid": [0]}}}
    env = tidqn.wrap(Room(), graph, plugins="masking,completion")
    observation, info = env.reset()
    assert observation.keys() == {"place", "action_mask", "completion"}
    assert observation in env.observation_space
    assert observation["action_mask"].tolist() == [0, 1, 0]
    assert env.action_space.sample(info["action_mask"]) == 1
    with pytest.raises(UserError, match="has a part 'completion'"):
        tidqn.wrap(env, graph, plugins="completion")


@pytest.mark.parametrize(("own", "each"), [([1, 1, 0, 0, 0, 0], [1, 0, 1, 1, 0]), ([1, 0, 0, 0, 1, 0], None)])
def test_a_mask_over_combinations_is_never_loosened(own, each):
    room = Room()
    room.action_space, room.action_masks = spaces.MultiDiscrete([2, 3]), lambda: own
    env = tidqn.wrap(room, {"tasks": {"stay": None}})
    np.testing.assert_equal(env.reset()[1].get("action_mask"), each)
    if each is None:
        with pytest.raises(UserError, match="forbids combinations"):
            env.action_masks()
