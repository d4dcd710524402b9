"""One run of the suite: an agent's tests during training, and its score on unseen episodes at the end."""

import contextlib
import csv
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import yaml
from suite_tasks import ABLATION_STEPS, EXAMPLES, MEANS, Task

import tidqn
from tidqn.dqn.exploration import explore
from tidqn.envs.catalogue import make_batch
from tidqn.runs.folder import Run
from tidqn.runs.player import TEST_EPSILON, Actor
from tidqn.settings.variants import shipped_variants
from tidqn.teaching.pipeline import Pipeline

FINAL_SEED = 1_000_000
PPO = {"n_steps": 128, "batch_size": 128}
PPO_ENVS = 8


def run(task: Task, agent: str, seed: int) -> dict[str, Any]:
    warnings.filterwarnings("ignore", "Plugin .* is left out|.*pkg_resources")
    return {"random": random_play, "ppo": ppo}.get(agent, train)(task, agent, seed)


def configured(task: Task, agent: str, seed: int, folder: Path) -> Any:
    """`no-MEANS` is `guided` without one of its means."""
    settings = {"env": task.env, "graph": EXAMPLES / task.graph, "steps": task.steps, "seed": seed}
    settings |= {"eval_every": task.test_every, "eval_episodes": task.test_episodes, "threads": 1}
    left_out = agent.removeprefix("no-")
    if left_out in MEANS:
        settings |= {"steps": ABLATION_STEPS, "decay_steps": task.steps}
        variant = yaml.safe_load(shipped_variants()["guided"].read_text()) | MEANS[left_out]
        for key in ("plugins", "optional_plugins"):
            variant[key] = [name for name in variant[key] if name != left_out]
        (folder / f"{agent}.yaml").write_text(yaml.safe_dump(variant))
    return tidqn.configure(variant=folder / f"{agent}.yaml" if left_out in MEANS else agent, **settings)


def train(task: Task, agent: str, seed: int) -> dict[str, Any]:
    stop = task.goal if agent.startswith("no-") else task.stop

    def ends(_: Run, rows: Any) -> bool:
        return bool(rows) and task.is_passed([rows[-1][column] for column in (0, 1, -1)], stop)

    # stop_at_score cannot ask for short episodes too.
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(Run, "reaches_goal", ends):
        config = configured(task, agent, seed, Path(scratch))
        stored = Run.open(tidqn.train(config, Path(scratch, "run"), progress=False))
        with stored.tests_file.open() as file:
            tests = [
                [float(row[key]) for key in ("total_steps", "score", "steps")] for row in csv.DictReader(file)
            ]
        if agent.startswith("no-"):
            return {"tests": tests}
        actor = Actor(stored, task.final_episodes)
    epsilon = 0.0 if task.final_episodes == 1 else TEST_EPSILON
    return {"tests": tests} | play(
        config, task.final_episodes, lambda step, last, draws: actor.decide(step, last, epsilon, draws).action
    )


def random_play(task: Task, agent: str, seed: int) -> dict[str, Any]:
    """Uniform among the actions that the environment and `guided` allow."""
    config, size = configured(task, "guided", seed, Path()), task.test_episodes
    pipeline = Pipeline(config, size, training=False)
    return play(
        config,
        size,
        lambda step, last, draws: explore(last, pipeline.process(step, last).mask, 1.0, draws),
        FINAL_SEED + 1000 * seed,
    )


def play(config: Any, size: int, act: Callable[..., np.ndarray], seed: int = FINAL_SEED) -> dict[str, float]:
    random, action = np.random.default_rng(seed), np.zeros(size, int)
    (scores, lengths), playing = np.zeros((2, size)), np.ones(size, bool)
    with contextlib.closing(make_batch(config.env, config.settings, size)) as envs:
        step = envs.reset(range(seed, seed + size))
        while playing.any():
            action = act(step, action, random.random((size, 2)))
            envs.send(action, np.zeros(size, bool))
            step = envs.recv()
            scores, lengths = scores + step.reward * playing, lengths + playing
            playing = playing & ~(step.terminated | step.truncated)
    return {"score": round(scores.mean(), 4), "length": round(lengths.mean(), 1)}


def ppo(task: Task, agent: str, seed: int) -> dict[str, Any]:
    """Stable-Baselines3's defaults, but for the sizes in `PPO`. Its tests draw actions from its policy."""
    import torch
    from stable_baselines3 import PPO as Learner
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

    torch.set_num_threads(1)
    envs = DummyVecEnv([lambda: _for_ppo(task)] * PPO_ENVS)
    model = Learner("MlpPolicy", envs, seed=seed, **PPO).learn(task.steps)
    size = 2 * task.test_episodes
    unseen = VecMonitor(DummyVecEnv([lambda: _for_ppo(task)] * size))
    unseen.seed(FINAL_SEED)
    scores, lengths = evaluate_policy(model, unseen, size, deterministic=False, return_episode_rewards=True)
    return {"score": round(float(np.mean(scores)), 4), "length": round(float(np.mean(lengths)), 1)}


def _for_ppo(task: Task) -> Any:
    """With one-hot symbols, and with the stage where the observation is only a position."""
    import gymnasium

    env = gymnasium.make(task.env, disable_env_checker=True)
    if task.hides_stage:
        env = tidqn.wrap(env, EXAMPLES / task.graph, plugins="completion", completion={"stage": True})
    if "MiniGrid" not in task.env:
        return gymnasium.wrappers.FlattenObservation(env)
    sizes = np.tile([11, 6, 3], 49)
    offsets, space = np.cumsum(sizes) - sizes, gymnasium.spaces.Box(0, 1, (sizes.sum(),))
    return gymnasium.wrappers.TransformObservation(
        env,
        lambda seen: np.bincount(seen["image"].ravel() + offsets, minlength=sizes.sum()).astype("f4"),
        space,
    )
