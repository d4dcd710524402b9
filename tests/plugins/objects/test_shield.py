import base64
import copy
import re
import zlib

import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn.envs.catalogue import make_batch
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.teaching.pipeline import Pipeline


def play(env, steps):
    """At random under the mask. Gives each step's `info`."""
    random, infos = np.random.default_rng(0), []
    env.reset(seed=0)
    for _ in range(steps):
        *_, terminated, truncated, info = env.step(random.choice(np.flatnonzero(env.action_masks())))
        infos.append(info)
        if terminated or truncated:
            env.reset()
    return infos


def hits(infos):
    return sum(info["env_reward"] < 0 for info in infos[len(infos) // 4 :])


def data_of(page):
    return zlib.decompress(base64.b64decode(re.search(r'id="data">(.*?)<', page.read_text())[1])).decode()


def motion_of(env):
    return env._teacher._pipeline.chain.plugins["objects"]._learner.motion


@pytest.mark.parametrize("sticky", [0.0, 0.25])
def test_the_shield_learns_the_actions_and_dodges(rain, sticky):
    shielded = tidqn.wrap(gymnasium.make("Rain-v0", sticky=sticky), rain, gamma=0.99)
    bare = tidqn.wrap(gymnasium.make("Rain-v0", sticky=sticky), rain, gamma=0.99, plugins="shaping")
    infos, unshielded = play(shielded, 2000), play(bare, 2000)
    assert hits(unshielded) > 50
    assert hits(infos) <= hits(unshielded) * sticky
    assert 0.6 < np.mean([info["action_mask"] for info in infos]) < 1
    assert all(info["action_mask"].all() for info in unshielded)
    motion = motion_of(shielded)
    assert motion.velocity.tolist() == [[3, 0], [0, 0], [-3, 0]]
    assert motion.lag[0] == (sticky > 0)


def test_the_shield_outranks_the_graphs_rules(rain):
    rain["tasks"]["live"]["forbid"] = [{"when": "steps > 100", "actions": [0, 2]}]
    infos = play(tidqn.wrap(gymnasium.make("Rain-v0"), rain, gamma=0.99), 1200)
    assert hits(infos) == 0
    assert np.mean([info["action_mask"].tolist() == [0, 1, 0] for info in infos]) > 0.25


def test_only_an_eligible_task_shields(rain):
    rain["tasks"]["live"]["needs"] = "steps < 100"
    masks = np.array(
        [info["action_mask"] for info in play(tidqn.wrap(gymnasium.make("Rain-v0"), rain, gamma=0.99), 600)]
    )
    assert masks.reshape(3, 200, 3)[:, 100:].all()
    assert not masks.all()


def test_seek_is_a_potential(rain):
    env = tidqn.wrap(gymnasium.make("Rain-v0"), rain, gamma=0.9, plugins="shaping", objects={"seek": 2})
    env.reset(seed=0)
    before, after = (2 * (1 - np.hypot(62 - x, 32) / np.hypot(60, 70)) for x in (35, 38))
    assert env.step(0)[4]["shaping"]["seek"] == pytest.approx(0.9 * after - before)
    for off in ({"plugins": "masking"}, {"shaping": {"progress": False}}):
        assert (
            "seek"
            not in play(tidqn.wrap(gymnasium.make("Rain-v0"), rain, gamma=0.99, **off), 1)[0]["shaping"]
        )


def test_a_vector_environment_and_a_copy_are_shielded_too(rain):
    envs = tidqn.wrap(gymnasium.make_vec("Rain-v0", 3), rain, gamma=0.99)
    envs.reset(seed=0)
    random, masks = np.random.default_rng(0), []
    for _ in range(150):
        masks.append(envs.action_masks())
        envs.step((masks[-1] * random.random((3, 3))).argmax(axis=1))
    assert not np.all(masks)
    env = tidqn.wrap(gymnasium.make("Rain-v0"), rain, gamma=0.99)
    play(env, 200)
    assert motion_of(copy.deepcopy(env)).velocity[0, 0] == 3


def test_a_run_stores_the_motion_and_explain_says_what_was_dodged(rain, tmp_path):
    small = {"hidden": [16], "envs": 4, "warmup": 700, "batch_size": 16, "steps": 800}
    run = tidqn.train(tidqn.configure(env="Rain-v0", graph=rain, variant="taught", **small), tmp_path / "run")
    plugin = Actor(Run.open(run), 1).pipeline.chain.plugins["objects"]
    assert plugin._learner.motion.velocity.tolist() == [[3, 0], [0, 0], [-3, 0]]
    page = data_of(tidqn.explain_run(run, steps=60)[0])
    assert "the shield, which was dodging the drop at (" in page
    assert '["coin",[[60,20,4,4]]]' in page

    other = tmp_path / "other.yaml"
    other.write_text(
        "objects: {player: {colours: [0, 200, 0]}, wet: {colours: [200, 0, 0]}}\n"
        "tasks: {a: {done: wet.count}}"
    )
    assert "wet.count" in data_of(tidqn.explain_run(run, graph=other, steps=20)[0])


def test_play_leaves_the_motion_as_it_was_stored(rain):
    config = tidqn.configure(env="Rain-v0", graph=rain, variant="taught")
    pipeline, envs = Pipeline(config, 1, training=False), make_batch(config.env, config.settings, 1)
    pipeline.process(envs.reset([0]), np.zeros(1, int))
    for _ in range(5):
        envs.send(np.zeros(1, int), np.zeros(1, bool))
        pipeline.process(envs.recv(), np.zeros(1, int))
    assert not any(table.any() for table in pipeline.chain.get_state()["objects"]["motion"].values())
