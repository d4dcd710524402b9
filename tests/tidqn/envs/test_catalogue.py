"""Environments as people have them, from training to tests."""

import csv
import itertools
import json
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import MaxAndSkipObservation, NormalizeObservation, NormalizeReward, TimeLimit

import tidqn
from tidqn import UserError
from tidqn.envs.catalogue import make_batch, make_single
from tidqn.evaluation.entrants import shared_conditions
from tidqn.evaluation.games import under
from tidqn.evaluation.protocol import Protocol
from tidqn.files import archive
from tidqn.models.small.learner import SmallLearner
from tidqn.teaching import registry

pytestmark = pytest.mark.usefixtures("undrawn")

ONE_TEST = {"test_seeds": 1, "episodes": 2, "progress": False}


def scores(folder):
    with (folder / "episodes.csv").open() as file:
        return [float(row["score"]) for row in csv.DictReader(file)]


class Picky(gymnasium.Env):
    """Bans the action that it shows, says so in one of three ways, and fails if it is played."""

    action_space = spaces.Discrete(3, start=1)

    def __init__(self, way="method", length=5, pay=1):
        self.way, self.length, self.pay = way, length, pay
        self.observation_space = spaces.Dict(banned=spaces.Discrete(3))
        if way == "method":
            self.action_masks = lambda: np.arange(3) != self.banned
        if way == "observation":
            self.observation_space["action_mask"] = spaces.MultiBinary(3)

    def show(self):
        self.banned = int(self.np_random.integers(3))
        mask = {"action_mask": np.int8(np.arange(3) != self.banned)}
        return {"banned": self.banned} | mask if self.way == "observation" else {
            "banned": self.banned
        }, mask if self.way == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return self.show()

    def step(self, action):
        assert action - 1 in {0, 1, 2} - {self.banned}
        self.age += 1
        observation, info = self.show()
        return observation, self.pay, False, self.age == self.length, info


gymnasium.register("Picky-v0", Picky)
ONLY_FIRST = "tasks: {t: {forbid: [1, 2]}}"


@pytest.mark.parametrize(("way", "form"), [("method", "exclude"), ("info", "product"), ("observation", None)])
def test_an_environments_own_mask_binds_training_targets_and_tests(way, form, tiny, tmp_path, monkeypatch):
    batches, update = [], SmallLearner.update
    monkeypatch.setattr(
        SmallLearner, "update", lambda self, batch, head: batches.append(batch) or update(self, batch, head)
    )
    taught = {"graph": ONLY_FIRST, "plugins": "masking", "masking": {"form": form}} if form else {}
    config = tiny("Picky-v0", env_options={"way": way}, steps=160, eval_every=80, **taught)
    run = tidqn.train(config, tmp_path / "run", progress=False)
    assert not any(
        (one.next_mask & (one.next_inputs["observation"][:, 0, -3:] == 1)).any()
        for one in batches
        if way != "observation"
    )
    assert max(one.next_mask.sum(axis=1).max() for one in batches) == 2
    assert scores(tidqn.evaluate(run, tmp_path / "games", epsilon=0.5, random_starts=4, **ONE_TEST)) == [5, 5]
    player = tidqn.load_player(run, epsilon=1)
    env = player.make_env()
    observation, info = env.reset(seed=0)
    for _ in range(30):
        observation, _, _, _, info = env.step(player.act(observation, info=info))
    if way == "info":
        with pytest.raises(UserError, match="without its action mask"):
            player.act(observation)


def test_the_mask_can_be_turned_off(tiny, tmp_path):
    with pytest.raises(AssertionError):
        tidqn.train(tiny("Picky-v0", env_mask=False), tmp_path / "run", progress=False)


@pytest.mark.parametrize("batch", [False, True])
def test_fit_obeys_it_too(tiny, batch):
    processor = tidqn.PluginProcessor(tiny("Picky-v0"))
    from rl.memory import SequentialMemory
    from rl.policy import EpsGreedyQPolicy

    memory = SequentialMemory(99, window_length=1)
    agent = tidqn.DQNAgent(
        processor.build_model(), EpsGreedyQPolicy(1), nb_actions=3, memory=memory, processor=processor
    )
    agent.compile("adam")
    history = agent.fit(gymnasium.make_vec("Picky-v0", 2) if batch else Picky(), 40, verbose=0)
    assert history.history["episode_reward"] == [5] * 8


class Bonus(tidqn.Plugin):
    @tidqn.hookimpl
    def shape_reward(self, moment):
        return {"bonus": np.ones(len(moment.action))}


def test_a_run_from_a_factory_a_dict_and_a_class(tiny, tmp_path, capsys, command, monkeypatch):
    def factory(pay=1):
        return Picky(length=3, pay=pay)

    graph = {"tasks": {"last": {"done": "steps == 3", "reward": np.float32(2), "effects": ("a", "b")}}}
    config = tidqn.configure(env=factory, graph=graph, plugins=[Bonus, "shaping"], steps=96)
    run = tidqn.train(config, tmp_path / "run")
    assert f"tidqn.evaluate({str(run)!r}, env=FACTORY)" in capsys.readouterr().out
    assert json.loads((run / "summary.json").read_text())["recent"]["shaping"] == 3 + 2
    refused = command("evaluate", run)
    assert refused.returncode == 2 and "env=FACTORY" in refused.stderr
    with pytest.raises(UserError, match="spaces differ"):
        tidqn.load_player(run, env=lambda: Picky("observation"))

    monkeypatch.setattr(registry, "_offered", {})
    with pytest.raises(UserError, match=r"plugins=\[Bonus\]"):
        tidqn.load_player(run, env=factory)
    tidqn.resume(run, 120, env=factory, plugins=[Bonus], progress=False)
    # One game goes to a worker too, and starts no second one.
    in_a_worker = ONE_TEST | {"workers": 2, "episodes": 1}
    games = tidqn.evaluate(run, tmp_path / "games", env=factory, env_options={"pay": 7}, **in_a_worker)
    assert scores(games) == [21]
    assert tidqn.explain_run(run, env=factory, episodes=1)[0].exists()


def test_what_is_given_in_place_of_an_id():
    assert tidqn.configure(env=gymnasium.spec("CartPole-v1")).settings.env == "CartPole-v1"
    spec = gymnasium.wrappers.FrameStackObservation(
        gymnasium.make("CartPole-v1", max_episode_steps=9), 3
    ).spec
    assert (
        tidqn.configure(env=spec).env.observation_space.shape,
        tidqn.configure(env=spec).env.time_limit,
    ) == ((3, 4), 9)
    with pytest.raises(UserError, match=r"env=lambda: gymnasium\.make\('CartPole-v1'\)"):
        tidqn.configure(env=gymnasium.make("CartPole-v1"))
    one = Picky()
    config = tidqn.configure(env=lambda: one)
    with pytest.raises(UserError, match="same environment every time"):
        make_batch(config.env, config.settings, 2)


def test_tests_on_other_options_must_fit_the_network(tiny, tmp_path, command):
    run = tidqn.train(tiny("Picky-v0", steps=8), tmp_path / "run", progress=False)
    command("evaluate", run, "--set", "env_options.length=2", "--test-seeds", 1, "--out", tmp_path / "games")
    assert scores(tmp_path / "games") == [2, 2, 2]
    assert (
        "other actions or observations"
        in command("evaluate", run, "--set", "env_options.way=observation").stderr
    )


class Clock(gymnasium.Env):
    """Shows 100, 101, 102 and 103, and pays 50 a step."""

    observation_space, action_space = spaces.Box(0, 200, (1,)), spaces.MultiDiscrete([2, 3], start=[1, 0])

    def reset(self, *, seed=None, options=None):
        self.time = 100
        return np.float32([self.time]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time += 1
        return np.float32([self.time]), 50.0, self.time == 103, False, {}


gymnasium.register("Clock-v0", Clock)
gymnasium.register("NormalClock-v0", lambda: NormalizeReward(NormalizeObservation(Clock())))


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "NormalClock-v0"},
        {
            "env": "Clock-v0",
            "wrappers": [NormalizeObservation, {"gymnasium.wrappers.NormalizeReward": {"gamma": 0.9}}],
        },
    ],
    ids=["id", "setting"],
)
def test_running_statistics_are_shared_saved_and_frozen(settings, tiny, tmp_path):
    run = tidqn.train(tiny(steps=48, eval_every=24, **settings), tmp_path / "run", progress=False)
    tidqn.resume(run, 96, progress=False)
    _, seen = archive.load(max(run.glob("checkpoints/state-*")))["environment"]["statistics"]
    assert (seen["mean"][0], seen["count"]) == pytest.approx((101.5, 128), rel=1e-4)
    assert archive.load(max(run.glob("checkpoints/replay-*")))["reward"].max() < 5
    assert set(scores(run)) == set(scores(tidqn.evaluate(run, tmp_path / "games", **ONE_TEST))) == {150}
    player = tidqn.load_player(run)
    with pytest.raises(UserError, match="make_env"):
        player.act(np.zeros(1))
    env = player.make_env()
    firsts = [env.reset()[0][0] for _ in range(3)]
    assert firsts == pytest.approx([-1.5 / np.sqrt(seen["var"][0])] * 3, rel=1e-3)
    assert env.step(player.act(env.reset()[0]))[1] == 50


def length(env):
    env.reset(seed=0)
    return next(step for step in itertools.count(1) if any(env.step(0)[2:4]))


def skipping_car():
    return TimeLimit(MaxAndSkipObservation(gymnasium.make("MountainCar-v0"), 4), 40)


SKIP = [{"gymnasium.wrappers.MaxAndSkipObservation": {"skip": 4}}]
gymnasium.register("Endless-v0", "gymnasium.envs.classic_control:MountainCarEnv")


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"env": skipping_car}, 40),
        ({"env": skipping_car, "max_episode_steps": 60}, 60),
        ({"env": "MountainCar-v0", "wrappers": SKIP}, 50),
        ({"env": "MountainCar-v0", "env_options": {"max_episode_steps": 7}}, 7),
        ({"env": "Endless-v0", "wrappers": SKIP, "max_episode_steps": 30}, 30),
    ],
)
def test_time_limits_are_gymnasiums_in_training_and_in_tests(settings, steps):
    config = tidqn.configure(**settings)
    tested = under(shared_conditions([("run", config)], Protocol()).protocol, config.settings)
    assert [length(make_single(config.env, one)) for one in (config.settings, tested)] == [steps, steps]


def test_a_wrapped_atari_game_lasts_as_long_as_the_emulator_allows():
    config = tidqn.configure(env="PongNoFrameskip-v4", wrappers=["gymnasium.wrappers.GrayscaleObservation"])
    assert config.env.time_limit == 108_000


class Gambler(Picky):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.random() + random.random(), *rest  # noqa: NPY002


def test_an_episode_depends_on_its_seed_alone_though_it_draws_from_global_generators():
    def rewards(seeds):
        envs = make_batch(config.env, config.settings, len(seeds))
        steps = [envs.reset(seeds)]
        for _ in range(20):
            envs.send(steps[-1].info["action_mask"].argmax(axis=1), np.zeros(len(seeds), bool))
            steps.append(envs.recv())
        return np.array([step.reward for step in steps]).T.tolist()

    config, before = tidqn.configure(env=Gambler), random.getstate()
    first, second = rewards([1, 2])
    assert first != second and rewards([2]) == [second] and random.getstate() == before
