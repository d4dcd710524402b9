import contextlib
import dataclasses
import functools
import io
import json
import shutil
import sys
import warnings

import gymnasium
import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from PIL import Image

from tidqn.errors import UserError
from tidqn.files import archive
from tidqn.runs.demonstrations import FILE, open_demonstrations
from tidqn.runs.folder import Run
from tidqn.teaching.pipeline import Pipeline

WALK = {"observations": [0, 0, 1, 2, 3, 4], "actions": [0, 1, 1, 1, 1], "rewards": [0.0, 0, 0, 0, 1]}
WALK |= {"terminations": [False] * 4 + [True], "truncations": [False] * 5}
ONE_STEP = {"actions": [1], "rewards": [0.0], "terminations": [False], "truncations": [False]}
PICTURE = spaces.Box(0, 255, (32, 32, 3), np.uint8)


class Shown(gymnasium.Env):
    def __init__(self, seen, actions=None, info=None):
        self.observation_space, self.action_space = seen, actions or spaces.Discrete(2)
        self.info = info or {}

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), self.info

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, self.info


class Doubled(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Saves `walk-v0`, with the given changes to each episode, and gives its `data` folder."""
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))

    def make(*changes, env=None, metadata=None, **options):
        env = env or Shown(spaces.Discrete(5))
        episodes = [EpisodeBuffer(**WALK | one) for one in changes]
        with warnings.catch_warnings(action="ignore"):
            folder = minari.create_dataset_from_buffers("walk-v0", episodes, env, **options).storage.data_path
        stated = json.loads((folder / "metadata.json").read_text()) | (metadata or {})
        (folder / "metadata.json").write_text(json.dumps({k: v for k, v in stated.items() if v is not None}))
        return folder

    return make


@pytest.fixture
def opened(tiny, tmp_path):
    def make(*arguments, started=False, demos="walk-v0", **settings):
        pipeline = Pipeline(tiny(*arguments, demos=demos, **settings), 4, training=True, restored=started)
        return open_demonstrations(pipeline, Run(tmp_path), started)

    return make


def table(demonstrations):
    rows = [(one, one.moment.step) for one in demonstrations.percepts()]
    assert len(rows) == len(demonstrations)
    return [
        (
            step.first[0],
            one.moment.action[0],
            one.frame["observation"].argmax(),
            one.reward[0],
            step.terminated[0],
            step.truncated[0],
        )
        for one, step in rows
    ]


def test_episodes_pass_from_their_opening_to_their_last_observation(save, opened):
    save({}, ONE_STEP | {"observations": [0, 1]})
    demonstrations = opened()
    assert demonstrations.scores == [1, 0]
    assert table(demonstrations) == [
        (1, 0, 0, 0, 0, 0),
        (0, 0, 0, 0, 0, 0),
        *[(0, 1, cell, 0, 0, 0) for cell in (1, 2, 3)],
        (0, 1, 4, 1, 1, 0),
        (1, 0, 0, 0, 0, 0),
        (0, 1, 1, 0, 0, 1),
    ]
    assert opened(demos=None) is None


def test_a_data_set_is_found_by_either_folder_and_never_downloaded(save, opened):
    folder = save({})
    assert len(opened(demos=str(folder))) == len(opened(demos=str(folder.parent))) == 6
    with pytest.raises(UserError, match=r"downloads none.+Did you mean 'walk-v0'"):
        opened(demos="walk-v1")


def test_a_graph_pays_cuts_and_forbids(save, opened):
    save({"infos": {"cell": WALK["observations"], "word": list("abcdef")}})
    graph = """
    tasks:
      go: {done: "info['word'] == 'c'", reward: 5, forbid: [0]}
    constraints:
      far: {never: "info['cell'] == 3", hard: true}
    """
    with pytest.warns(UserWarning) as told:
        demonstrations = opened("Corridor-v0", graph, plugins="shaping,masking")
    assert [str(one.message)[:36] for one in told] == [
        "1 of the 1 episodes of walk-v0 are c",
        "A mask forbids 1 of the 4 actions in",
    ]
    percepts = list(demonstrations.percepts())
    assert [one.stopped[0] for one in percepts] == [0, 0, 0, 0, 1]
    assert (len(demonstrations), percepts[2].reward[0]) == (5, 5)
    assert percepts[4].reward[0] < 0


def test_a_started_run_needs_only_its_own_copy(save, opened, tmp_path, monkeypatch):
    folder = save({"infos": {"cell": WALK["observations"]}})
    graph = "tasks: {go: {reward: 2, done: \"info['cell'] == 2\"}}\n"
    run = "Corridor-v0", graph + "constraints: {last: {never: obs == 4, hard: true}}"
    demonstrations = opened(*run, plugins="shaping")
    demonstrations.keep_in(Run(tmp_path))
    shutil.rmtree(folder)
    monkeypatch.setitem(sys.modules, "minari", None)
    assert table(opened(*run, plugins="shaping", started=True)) == table(demonstrations)
    archive.save(tmp_path / FILE, {"format": 2})
    with pytest.raises(UserError, match="has format 2"):
        opened(started=True)
    (tmp_path / FILE).unlink()
    with pytest.raises(UserError, match=f"{FILE} is missing"):
        opened(started=True)


def test_the_extra_is_named(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(UserError, match=r"pip install '\.\[demos\]'"):
        opened()


def test_a_run_has_a_teacher_or_demonstrations(tiny, tmp_path):
    config = tiny(demos="walk-v0")
    both = dataclasses.replace(config, settings=config.settings.model_copy(update={"teacher": "old"}))
    with pytest.raises(UserError, match="Leave out `teacher` or `demos`"):
        open_demonstrations(Pipeline(both, 1, training=True), Run(tmp_path), False)


@pytest.mark.parametrize("lacking", [None, "observation_space", "action_space"])
def test_the_code_that_a_data_set_names_is_not_run(save, opened, tmp_path, monkeypatch, lacking):
    mark = tmp_path / "mark"
    (tmp_path / "marking.py").write_text(f"open({str(mark)!r}, 'w').close()\nraise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    spec = EnvSpec("Corridor-v0", "marking:Env").to_json()
    save({}, metadata={"env_spec": spec, "eval_env_spec": spec, str(lacking): None})
    with pytest.raises(UserError, match="does not state its spaces") if lacking else contextlib.nullcontext():
        opened()
    assert not mark.exists()
    with contextlib.suppress(ImportError):
        minari.load_dataset("walk-v0").recover_environment()
    assert mark.exists()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"actions": [0, 1, 2, 1, 1]}, r"episode 1, actions has 2, which is outside Discrete\(2\)"),
        ({"actions": [0, 1, 0.5, 1, 1]}, "actions has 0.5"),
        ({"observations": [0, 0, 1, 2, 3, 5]}, "obs has 5"),
        ({"observations": [0, 0, 1, 2, 3]}, r"obs has shape \(5,\), where .* \(6,\)"),
        ({"observations": [0, np.nan, 1, 2, 3, 4]}, "obs has NaN"),
        ({"rewards": [0, 0, np.inf, 0, 0]}, "rewards has NaN or an infinite"),
        ({"truncations": [False, True, False, False, False]}, "steps follow the end, at step 2"),
    ],
)
def test_wrong_values_are_refused(save, opened, change, fault):
    save({}, change)
    with pytest.raises(UserError, match=f"The data set walk-v0 cannot be used. .*{fault}"):
        opened()


@pytest.mark.parametrize(
    ("metadata", "fault"),
    [
        ({"total_episodes": 0}, "It has no episodes"),
        ({"total_episodes": 2}, "Minari cannot read it"),
        ({"total_episodes": 10**12}, "limit of 200,000 steps"),
        ({"total_steps": 200_001}, "limit of 200,000 steps"),
        ({"minari_version": "9.0"}, "does not support"),
    ],
)
def test_an_empty_damaged_or_huge_data_set_is_refused(save, opened, metadata, fault):
    save({}, metadata=metadata)
    with pytest.raises(UserError, match=fault):
        opened()


@pytest.mark.parametrize(
    ("theirs", "fault"),
    [
        ({"at": spaces.Box(0, 9, (3,))}, r"obs\['at'\] is Box.*\(3,\).* there, and Box.*\(2,\).* in the run"),
        ({"at": spaces.Box(0, 1, (2,))}, r"obs\['at'\] is Box\(0.0, 1.0"),
        ({"at": spaces.MultiDiscrete([9, 9])}, r"obs\['at'\] is MultiDiscrete"),
        ({"to": spaces.Box(0, 9, (2,))}, r"obs\['at'\] is absent there"),
        ({"at": spaces.Box(0, 9, (2,)), "to": spaces.Discrete(2)}, r"obs\['to'\] is .* absent in the run"),
        ({"at": spaces.Box(0, 9, (2,))}, r"actions is Discrete\(2, start=1\) there"),
    ],
)
def test_other_spaces_are_refused_by_name(save, opened, theirs, fault):
    save(env=Shown(spaces.Dict(theirs), spaces.Discrete(2, start=1)))
    with pytest.raises(UserError, match=fault):
        opened(lambda: Shown(spaces.Dict(at=spaces.Box(0, 9, (2,)))))


@pytest.mark.parametrize(
    ("actions", "taken", "index"),
    [
        (spaces.Discrete(3, start=-1), 1, 2),
        (spaces.MultiDiscrete([2, 3], start=[1, 0]), [2, 1], 4),
        (spaces.MultiBinary(2), [1, 0], 2),
    ],
)
def test_compound_spaces_and_other_types_fit(save, opened, tmp_path, actions, taken, index):
    def env(box):
        return Shown(spaces.Tuple([box, spaces.Dict(say=spaces.Text(9))]), actions)

    seen = (np.array([[0.1], [0.7]]), {"say": ["go", "héé"]})
    theirs = env(spaces.Box(-np.inf, np.inf, (1,), np.float64))
    save(ONE_STEP | {"observations": seen, "actions": np.array([taken])}, env=theirs)
    ours = functools.partial(env, spaces.Box(0, 1, (1,)))
    opened(ours).keep_in(Run(tmp_path))
    _, last = opened(ours, started=True).percepts()
    number, text = last.moment.step.observation
    assert (last.moment.action[0], number[0, 0], text["say"][0]) == (index, np.float32(0.7), "héé")


@pytest.mark.parametrize(
    ("info", "settings", "key"),
    [
        ({"action_mask": np.ones(2)}, {}, "action_mask"),
        ({"lives": 3}, {"death_ends_return": True}, "lives"),
        ({}, {"graph": "tasks: {rich: {done: \"info.get('gold', 0)\"}}"}, "gold"),
        ({"short": 1}, {"graph": "tasks: {few: {done: \"info['short']\"}}"}, "short"),
    ],
)
def test_infos_that_the_run_reads_are_required(save, opened, info, settings, key):
    save({"infos": {"short": [1] * 5}})
    with pytest.raises(UserError, match=rf"Episode 0 lacks info\['{key}'\]"):
        opened(lambda: Shown(spaces.Discrete(5), info=info), **settings)


def test_a_missing_inner_key_is_refused(save, opened):
    save({"infos": {"bag": {"wood": [1] * 6}}})
    graph = "tasks: {rich: {done: \"info['bag']['gold']\"}}"
    with pytest.raises(UserError, match=r"walk-v0 cannot be used.*info\['bag'\] lacks 'gold'"):
        opened(lambda: Shown(spaces.Discrete(5), info={"bag": {"gold": 1}}), graph)


def test_jpeg_pictures_serve_only_where_exact_values_do_not_matter(save, opened):
    frames = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    folder, env = save(ONE_STEP | {"observations": frames}, env=Shown(PICTURE)), lambda: Shown(PICTURE)
    with pytest.raises(UserError, match="jpeg_encoding=False"):
        opened(env, "tasks: {red: {done: 'obs[0, 0, 0] == 7'}}", observe="pixels")
    with pytest.warns(UserWarning, match="stored as JPEG"):
        assert len(opened(env, observe="pixels")) == 2

    Image.fromarray(frames[0]).save(other := io.BytesIO(), "PNG")
    with h5py.File(folder / "main_data.hdf5", "a") as file:
        del file["episode_0/observations"]
        file["episode_0/observations"] = [np.frombuffer(other.getvalue(), np.uint8)] * 2
    with pytest.warns(UserWarning, match="JPEG"), pytest.raises(UserError, match="UnidentifiedImage"):
        opened(env, observe="pixels")

    minari.delete_dataset("walk-v0")
    save(ONE_STEP | {"observations": frames}, env=Shown(PICTURE), jpeg_encoding=False)
    assert np.array_equal([one.moment.step.observation[0] for one in opened(env).percepts()], frames)


def test_the_wrappers_must_be_those_of_the_run(save, opened):
    def sticky(chance):
        return lambda: wrappers.StickyAction(gymnasium.make("FrozenLake-v1"), chance)

    save({}, env=wrappers.RecordEpisodeStatistics(sticky(0.5)()))
    assert len(opened(sticky(0.5))) == 6
    with pytest.raises(UserError, match=r"are \[StickyAction.*0.5\)\], and the run's are \[\]"):
        opened("FrozenLake-v1")
    with pytest.raises(UserError, match=r"the run's are \[StickyAction.*0.1"):
        opened(sticky(0.1))
    minari.load_dataset("walk-v0").storage.update_metadata({"wrappers": ["StickyAction"]})
    assert len(opened(sticky(0.1))) == 6


@pytest.mark.parametrize(
    ("wrapper", "fault"),
    [
        (wrappers.NormalizeObservation, "NormalizeObservation shifts as it learns"),
        (wrappers.NormalizeReward, "NormalizeReward shifts as it learns"),
        (lambda env: wrappers.ClipReward(env, 0, 1), "With ClipReward a step has a score and a reward"),
        (Doubled, "A wrapper of the run changes the reward"),
    ],
)
def test_wrappers_that_records_cannot_follow_are_refused(save, opened, wrapper, fault):
    def env():
        return wrapper(Shown(spaces.Box(0, 1, (1,))))

    save(ONE_STEP | {"observations": np.zeros((2, 1))}, env=env(), metadata={"wrappers": ["Doubled"]})
    with pytest.raises(UserError, match=fault):
        opened(env)


def test_another_environment_with_the_same_spaces_is_mentioned(save, opened):
    save(ONE_STEP | {"observations": [0, 1]}, env=gymnasium.make("FrozenLake-v1", is_slippery=False))
    with pytest.warns(UserWarning, match=r"recorded on FrozenLake-v1\(is_slippery=false"):
        opened("FrozenLake-v1")
