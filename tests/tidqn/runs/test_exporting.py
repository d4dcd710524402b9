import json
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import tidqn
from tidqn.dqn.folding import fold
from tidqn.envs.steps import make_step
from tidqn.files.claims import new_output
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor

MOODS = "tasks: {zero: {needs: [info.mood == 0], forbid: [1]}, one: {needs: [info.mood == 1]}}"

PLAY_WITHOUT_TIDQN = """
import json, sys
sys.modules["tidqn"] = sys.modules["tensorflow"] = None
import ale_py, cv2, gymnasium, numpy as np, onnxruntime

about = json.load(open("agent.onnx.json"))
[wanted], session = about["inputs"], onnxruntime.InferenceSession("agent.onnx")
env = gymnasium.make(about["environment"]["id"])
observation, frames, actions = env.reset(seed=5)[0], np.zeros((4, 84, 84), np.uint8), []
for _ in range(60):
    if wanted["dtype"] == "uint8":
        grey = cv2.cvtColor(observation, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA)
        observation = frames = np.concatenate([frames[1:], small[None]])
    [[values]] = session.run(None, {wanted["name"]: observation[None]})
    actions.append([about["actions"][values.argmax()]["value"], values.tolist()])
    observation, _, terminated, *_ = env.step(actions[-1][0])
    if terminated:
        break
print(json.dumps(actions))
"""


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "CartPole-v1"},
        {"env": "ALE/Seaquest-v5", "observe": "pixels", "steps": 108, "replay_size": 500},
        {"env": "ALE/Seaquest-v5", "shipped": "seaquest-pixels"},
    ],
    ids=["vector", "pixels", "fovea"],
)
def test_onnxruntime_plays_the_same_actions_with_no_tidqn(settings, tiny, tmp_path, command):
    run = settings.get("shipped") or tidqn.train(tiny(**settings), tmp_path / "run", progress=False)
    done = command("export", run, "--out", tmp_path / "agent.onnx")
    assert (done.returncode, "plugins" in done.stderr) == (0, False), done.stderr
    played = subprocess.run(
        [sys.executable, "-c", PLAY_WITHOUT_TIDQN], cwd=tmp_path, capture_output=True, text=True
    )
    assert played.returncode == 0, played.stderr
    player, env = tidqn.load_player(run, epsilon=0), gymnasium.make(settings["env"])
    observation, actions = env.reset(seed=5)[0], json.loads(played.stdout)
    assert len(actions) > 7
    for action, values in actions:
        assert player.act(observation) == action
        np.testing.assert_allclose(values, player.q_values, atol=1e-4)
        observation = env.step(action)[0]


class Everything(gymnasium.Env):
    action_space = spaces.MultiDiscrete([2, 3], start=[1, 0])

    def __init__(self):
        self.observation_space = spaces.Dict(
            {
                "board": spaces.Box(0, 40, (9, 6), np.uint8),
                "a place": spaces.Box(-3, 7, (2, 2)),
                "bytes": spaces.Box(0, 255, (3,), np.uint8),
                "dice": spaces.MultiDiscrete([3, 4], start=[1, -2]),
                "rest": spaces.Tuple([spaces.Discrete(4, start=2, dtype=np.uint64), spaces.MultiBinary(3)]),
            }
        )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def values_from(path, inputs):
    if path.suffix == ".onnx":
        import onnxruntime  # After tidqn, which turns its telemetry off.

        return onnxruntime.InferenceSession(path).run(None, inputs)[0]
    from tidqn.backend import keras

    assert b"tidqn" not in path.read_bytes()
    return keras.saving.load_model(path)(inputs if len(inputs) > 1 else inputs["observation"]).numpy()


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A run that has made a few updates, and its player."""
    config = tidqn.configure(
        env=Everything,
        frame_stack=2,
        hidden=(32,),
        envs=4,
        warmup=100,
        update_every=4,
        batch_size=32,
        steps=120,
    )
    run = tidqn.train(config, tmp_path_factory.mktemp("everything"), progress=False)
    return run, tidqn.load_player(run, env=Everything)


@pytest.mark.parametrize("name", ["agent.onnx", "agent.keras"])
def test_it_takes_each_part_as_the_environment_gives_it(name, everything, tmp_path):
    run, player = everything
    about = json.loads(tidqn.export(run, tmp_path / name, env=Everything).read_text())
    assert [one["value"] for one in about["actions"]] == [[1, 0], [1, 1], [1, 2], [2, 0], [2, 1], [2, 2]]
    types = {one["name"]: one["dtype"] for one in about["inputs"]}
    env = Everything()
    player.reset()
    seen, before = env.reset(seed=1)[0], None
    for count in (1, 2):
        parts = [*(seen[key] for key in ("board", "a place", "bytes", "dice")), *seen["rest"]]
        names = ("board", "a_place", "bytes", "dice", "rest_0", "rest_1")
        stacks = zip(names, before or map(np.zeros_like, parts), parts, strict=True)
        inputs = {f"observation_{name}": stack for name, *stack in stacks} | {"frames": count}
        player.act(seen)
        found = values_from(tmp_path / name, {key: np.array([inputs[key]], types[key]) for key in types})
        np.testing.assert_allclose(found[0], player.q_values, atol=1e-4)
        seen, before = env.step(0)[0], parts


@pytest.mark.parametrize(("supervisor", "name"), [("graph", "agent.keras"), ("learned", "agent.onnx")])
def test_it_says_which_plugins_a_run_needs(supervisor, name, tiny, tmp_path):
    plugins = "options,completion,masking,shaping"
    config = tiny("Moods-v0", MOODS, plugins=plugins, options={"supervisor": supervisor}, steps=40)
    run = tidqn.train(config, tmp_path / "run", progress=False)
    with pytest.warns(UserWarning, match="'completion' for inputs; 'masking' for action masks"):
        about = json.loads(tidqn.export(run, tmp_path / name).read_text())
    assert list(about["needs_plugins"]) == ["completion", "masking", *["options"] * (supervisor == "graph")]
    rows = [(np.ones(1, np.float32), 0.0, False, False, {"mood": mood}) for mood in (0, 1)]
    step = make_step(config.env.observation_space, rows, np.ones(2, bool))
    decision = Actor(Run.open(run), 2).decide(step, np.zeros(2, int), 0, np.ones((2, 2)))
    inputs = decision.percept.frame | ({"head": np.arange(2)} if supervisor == "graph" else {})
    np.testing.assert_allclose(values_from(tmp_path / name, inputs), decision.q_values, atol=1e-5)


@pytest.mark.parametrize("name", ["agent.onnx", "agent.keras"])
def test_the_shipped_agent_keeps_its_mirror(name, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        about = json.loads(tidqn.export("seaquest-taught", tmp_path / name).read_text())
    assert about["needs_plugins"] == {"masking": ["action masks"], "seaquest": ["inputs", "facts"]}
    objects = np.random.default_rng(0).normal(size=(8, about["inputs"][0]["shape"][1])).astype(np.float32)
    right = Actor(Run.open("seaquest-taught"), 8).network({"observation": objects[:, None]})[:, 0]
    np.testing.assert_allclose(values_from(tmp_path / name, {"observation": objects}), right, atol=1e-3)


def test_it_overwrites_nothing_and_knows_two_formats(tmp_path, command):
    (tmp_path / "mine.keras.json").write_text("mine")
    for name, cause in (("mine.keras", "never overwritten"), ("agent.h5", "end in .keras or .onnx")):
        done = command("export", "seaquest-taught", "--out", tmp_path / name)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.keras.json", "mine")]


def car(*layers):
    env = gymnasium.make("MountainCar-v0")
    for layer in layers:
        env = layer(env)
    return env


def stacked(env, padding="reset"):
    return wrappers.FrameStackObservation(env, 3, padding_type=padding)


def rescaled(env):
    return wrappers.RescaleObservation(env, np.float32(2), np.float32(5))


def frozen(env):
    env = wrappers.NormalizeObservation(env)
    env.update_running_mean = False
    return env


@pytest.mark.parametrize(
    ("name", "trained", "played", "needed"),
    [
        (
            "agent.onnx",
            lambda: car(rescaled, wrappers.NormalizeObservation, stacked, wrappers.FlattenObservation),
            lambda: car(stacked),
            ["FrameStackObservation"],
        ),
        (
            "agent.keras",
            lambda: wrappers.NormalizeObservation(
                wrappers.FlattenObservation(gymnasium.make("Blackjack-v1"))
            ),
            lambda: gymnasium.make("Blackjack-v1"),
            [],
        ),
    ],
    ids=["stack", "tuple"],
)
def test_it_takes_raw_observations(name, trained, played, needed, tiny, tmp_path, recwarn):
    run = tidqn.train(tiny(trained, steps=40), tmp_path / "run", progress=False)
    about = json.loads(tidqn.export(run, tmp_path / name, env=trained).read_text())
    assert about["needs_wrappers"] == needed
    assert any("cannot stand in" in str(one.message) for one in recwarn) == bool(needed)
    player, right, raws = tidqn.load_player(run, env=trained), [], []
    env, plain = player.make_env(), played()
    for seed in range(4):
        env.reset(seed=seed), plain.reset(seed=seed)
        player.act(env.step(0)[0])
        right.append(player.q_values), raws.append(plain.step(0)[0])
    parts = zip(*raws, strict=True) if isinstance(raws[0], tuple) else [raws]
    inputs = {
        one["name"]: np.array(part, one["dtype"]) for one, part in zip(about["inputs"], parts, strict=True)
    }
    np.testing.assert_allclose(values_from(tmp_path / name, inputs), right, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("layers", "folded", "needed"),
    [
        (
            [frozen, wrappers.NormalizeReward, lambda env: wrappers.StickyAction(env, 0.1)],
            "Normalize",
            "Sticky",
        ),
        ([frozen, lambda env: wrappers.TransformObservation(env, np.tanh, None)], "", "Normalize Transform"),
        (
            [frozen, lambda env: stacked(env, "zero"), wrappers.FlattenObservation],
            "Flatten",
            "Normalize Frame",
        ),
        ([wrappers.NormalizeObservation], "", "Normalize"),
    ],
)
def test_a_wrapper_that_cannot_be_folded_is_named_with_all_beneath_it(layers, folded, needed):
    found = fold(car(*layers), "vector")
    for names, beginnings in ((found.folded, folded), (found.needed, needed)):
        assert all(name.startswith(start) for name, start in zip(names, beginnings.split(), strict=True))


def test_a_failed_export_leaves_nothing_and_two_never_share_a_file(tmp_path, monkeypatch):
    def fill_disk(*_):
        raise OSError("No space left on device")

    path = tmp_path / "agent.keras"
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("tidqn.runs.exporting.write_file", fill_disk)
        tidqn.export("seaquest-taught", path)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(tidqn.UserError, match="in use by another command"), new_output(path):
        tidqn.export("seaquest-taught", path)
