"""sb3-contrib's MaskablePPO through `tidqn.wrap`, with and without a graph.

pip install sb3-contrib minigrid
python benchmarks/other_learner.py scores     # on one core; goes on from the runs that it has recorded
python benchmarks/other_learner.py speed      # with nothing else running
python benchmarks/other_learner.py agreement  # fails if a score that the library reports is not the true one
"""

import json
import statistics
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from record import RESULTS, record
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable import callbacks, evaluation
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

import tidqn

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
TASKS = {
    "Taxi-v4": (EXAMPLES / "taxi" / "graph.yaml", 20_480),
    "minigrid:MiniGrid-DoorKey-6x6-v0": (EXAMPLES / "door-key" / "graph.yaml", 20_480),
}
SEEDS, TEST_SEEDS = (1, 2, 3), range(1000, 1020)
SPEED_STEPS, ROUNDS = 4096, 3
GAMMA = 0.99  # The learner's default.


class OwnMask(gymnasium.Wrapper):
    """What one would write by hand: the environment's own mask, or else every action."""

    def reset(self, **options: Any) -> Any:
        observation, self._info = self.env.reset(**options)
        return observation, self._info

    def step(self, action: Any) -> Any:
        *result, self._info = self.env.step(action)
        return *result, self._info

    def action_masks(self) -> np.ndarray:
        return np.asarray(self._info.get("action_mask", np.ones(self.action_space.n)), bool)


def make(task: str, taught: bool) -> Any:
    """Both get the same inputs, so the graph's completion vector is left out."""
    env = gymnasium.make(task)
    env = tidqn.wrap(env, TASKS[task][0], plugins="shaping,masking", gamma=GAMMA) if taught else OwnMask(env)
    if "MiniGrid" in task:
        codes = gymnasium.spaces.MultiDiscrete(np.tile([11, 6, 3], 49))
        flat = gymnasium.spaces.Box(0, 1, (gymnasium.spaces.flatdim(codes),))
        offsets = np.cumsum(codes.nvec) - codes.nvec

        def one_hot(seen: Any) -> np.ndarray:
            bits = np.zeros(flat.shape, np.float32)
            bits[seen["image"].ravel() + offsets] = 1
            return bits

        env = gymnasium.wrappers.TransformObservation(env, one_hot, flat)
    return env


def score(env: Any, act: Any) -> float:
    total, masks = 0.0, env.get_wrapper_attr("action_masks")
    for seed in TEST_SEEDS:
        (observation, _), over = env.reset(seed=seed), False
        while not over:
            observation, reward, terminated, truncated, info = env.step(int(act(observation, masks())))
            total, over = total + info.get("env_reward", reward), terminated or truncated
    return round(total / len(TEST_SEEDS), 3)


def run(task: str, kind: str, seed: int) -> float:
    env, random = make(task, kind != "untaught"), np.random.default_rng(seed)
    if kind == "random under the graph's masks":
        return score(env, lambda _, mask: random.choice(np.flatnonzero(mask)))
    model = MaskablePPO("MlpPolicy", env, seed=seed).learn(TASKS[task][1])
    return score(env, lambda seen, mask: model.predict(seen, action_masks=mask)[0])


def scores() -> None:
    stored = RESULTS / "other-learner.json"
    found = json.loads(stored.read_text())["scores"] if stored.exists() else {}
    for seed in SEEDS:
        for task in TASKS:
            for kind in ("untaught", "taught", "random under the graph's masks"):
                by_seed = found.setdefault(task, {}).setdefault(kind, {})
                if str(seed) not in by_seed:
                    by_seed[str(seed)] = run(task, kind, seed)
                    steps = {name: steps for name, (_, steps) in TASKS.items()}
                    record(
                        "other-learner", {"steps": steps, "test_episodes": len(TEST_SEEDS), "scores": found}
                    )


def speed() -> None:
    def rate(taught: bool) -> float:
        model, start = MaskablePPO("MlpPolicy", make("Taxi-v4", taught), seed=0), time.perf_counter()
        model.learn(SPEED_STEPS)
        return round(SPEED_STEPS / (time.perf_counter() - start), 1)

    check_env(
        tidqn.wrap(
            gymnasium.make("Taxi-v4"), TASKS["Taxi-v4"][0], plugins="shaping,masking,completion", gamma=GAMMA
        )
    )
    rounds = [{"by hand": rate(False), "wrap": rate(True)} for _ in range(ROUNDS)]
    share = statistics.median(one["wrap"] / one["by hand"] for one in rounds)
    record("wrap-speed", {"steps_each": SPEED_STEPS, "steps_per_second": rounds, "share": round(share, 3)})


class Lane(gymnasium.Env):
    """Ten steps. Action 0 pays 1, action 1 pays -5 and action 2 pays 0. It keeps a ledger of its episodes."""

    observation_space = gymnasium.spaces.Dict(time=gymnasium.spaces.Discrete(11))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self) -> None:
        self.ledger: list[list[float]] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.ledger.append([])
        return {"time": 0}, {}

    def step(self, action: Any) -> Any:
        rewards = self.ledger[-1]
        rewards.append((1.0, -5.0, 0.0)[action])
        return {"time": len(rewards)}, rewards[-1], len(rewards) == 10, False, {}


LANE = {
    "graph": {
        "tasks": {"go": {"done": "obs['time'] == 10", "reward": 7, "progress": "obs['time']", "forbid": [2]}},
        "constraints": {"keep_off": {"never": "reward < 0", "hard": True}},
    },
    "plugins": "shaping,masking,completion",
}


def agreement() -> None:
    found = {}

    def compare(name: str, envs: Any, reported: Any, whole: bool, masked: bool) -> None:
        """`reported` has a score and a length for each episode. The ledger's last is still going on."""
        played = [rewards for ledger in envs.get_attr("ledger") for rewards in ledger[:-1]]
        true = sorted((sum(rewards), len(rewards)) for rewards in played)
        found[name] = {
            "episodes": len(true),
            "ended_early": sum(length < 10 for _, length in true),
            "true_mean": statistics.mean(score for score, _ in true),
            "reported_mean": statistics.mean(float(score) for score, _ in reported),
            "masked_actions_played": sum(rewards.count(0.0) for rewards in played),
        }
        assert sorted(reported) == true, (name, found[name])
        assert whole != bool(found[name]["ended_early"]), (name, found[name])
        assert masked != bool(found[name]["masked_actions_played"]), (name, found[name])

    def beneath(size: int = 1, kind: Any = None, **settings: Any) -> Any:
        return make_vec_env(
            Lane, size, 0, wrapper_class=tidqn.wrap, wrapper_kwargs=LANE | settings, vec_env_cls=kind
        )

    def taught(**settings: Any) -> Any:
        return tidqn.wrap(Lane(), **LANE, **settings)

    def learned(learner: Any, envs: Any, callback: Any = None) -> Any:
        options = {"n_steps": 128, "n_epochs": 1, "stats_window_size": 1000, "gamma": GAMMA, "seed": 0}
        return learner("MultiInputPolicy", envs, **options).learn(256, callback)

    check_env(taught(gamma=GAMMA))
    for learner, evaluate, checker in (
        (PPO, evaluate_policy, EvalCallback),
        (MaskablePPO, evaluation.evaluate_policy, callbacks.MaskableEvalCallback),
    ):
        title, masked = learner.__name__, learner is MaskablePPO
        above = DummyVecEnv([lambda: Monitor(taught(gamma=GAMMA), info_keywords=("env_return",))])
        for name, envs, key in (
            ("make_vec_env", beneath(2, gamma=GAMMA), "r"),
            *[("make_vec_env in processes", beneath(2, SubprocVecEnv, gamma=GAMMA), "r")] * masked,
            ("env_return in a Monitor above", above, "env_return"),
        ):
            model = learned(learner, envs)
            logged = [(one[key], one["l"]) for one in model.ep_info_buffer]
            compare(f"{title}, training log, {name}", envs, logged, False, masked)
            envs.close()
        for name, envs in {
            "training, make_vec_env": beneath(gamma=GAMMA),
            "test, make_vec_env": beneath(training=False),
            "test, Monitor above": DummyVecEnv([lambda: Monitor(taught(training=False))]),
            "test, VecMonitor": VecMonitor(DummyVecEnv([lambda: taught(training=False)])),
            "test, no Monitor": DummyVecEnv([lambda: taught(training=False)]),
        }.items():
            reported = evaluate(model, envs, 30, deterministic=False, return_episode_rewards=True, warn=False)
            pairs = list(zip(*reported, strict=True))
            compare(f"{title}, evaluate_policy, {name}", envs, pairs, name.startswith("test"), masked)
        with tempfile.TemporaryDirectory() as folder:
            envs = beneath(training=False)
            check = checker(envs, None, None, 30, 256, folder, deterministic=False, verbose=0)
            learned(learner, beneath(gamma=GAMMA), check)
        pairs = list(zip(check.evaluations_results[0], check.evaluations_length[0], strict=True))
        compare(f"{title}, {checker.__name__}, test", envs, pairs, True, masked)
    libraries = {name: version(name) for name in ("stable-baselines3", "sb3-contrib", "gymnasium")}
    record("wrap-agreement", {"libraries": libraries, "seed": 0, "cases": found})


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"scores": scores, "speed": speed, "agreement": agreement}[sys.argv[1]]()
