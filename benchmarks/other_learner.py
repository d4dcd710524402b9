"""sb3-contrib's MaskablePPO through `tidqn.wrap`, with and without a graph.

    pip install sb3-contrib minigrid
python benchmarks/other_learner.py scores     # on one core; goes on from the runs that it has recorded
python benchmarks/other_learner.py speed      # with nothing else running
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from record import RESULTS, record
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env

import tidqn

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
TASKS = {
    "Taxi-v4": (EXAMPLES / "taxi" / "graph.yaml", 20_480),
    "minigrid:MiniGrid-DoorKey-6x6-v0": (EXAMPLES / "door-key" / "graph.yaml", 20_480),
}
SEEDS, TEST_SEEDS = (1, 2, 3), range(1000, 1020)
SPEED_STEPS, ROUNDS = 4096, 3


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
    env = tidqn.wrap(env, TASKS[task][0], plugins="shaping,masking") if taught else OwnMask(env)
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
        tidqn.wrap(gymnasium.make("Taxi-v4"), TASKS["Taxi-v4"][0], plugins="shaping,masking,completion")
    )
    rounds = [{"by hand": rate(False), "wrap": rate(True)} for _ in range(ROUNDS)]
    share = statistics.median(one["wrap"] / one["by hand"] for one in rounds)
    record("wrap-speed", {"steps_each": SPEED_STEPS, "steps_per_second": rounds, "share": round(share, 3)})


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"scores": scores, "speed": speed}[sys.argv[1]]()
