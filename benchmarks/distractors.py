"""Does the MICo loss help a DQN ignore what does not matter?

CartPole's four numbers come with 32 more, which drift and mean nothing. A training episode starts them from
one of 8 fixed backgrounds, and a test episode from one of those or from a new one. Seeds from 100 choose the
loss's weight, by the score on new backgrounds. Seeds from 0 compare it with no loss.
"""

import argparse
import functools
import tempfile
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from record import record
from scipy import stats

import tidqn

FEATURES, BACKGROUNDS, EPISODES = 32, 8, 20
WEIGHTS = (0.1, 1.0, 10.0, 100.0)


class Distracted(gymnasium.ObservationWrapper):
    def __init__(self, unseen: bool = False) -> None:
        super().__init__(gymnasium.make("CartPole-v1"))
        own, self._unseen = self.env.observation_space, unseen
        bounds = np.r_[own.high, np.ones(FEATURES)].astype(np.float32)
        self.observation_space = gymnasium.spaces.Box(-bounds, bounds)

    def reset(self, **options: Any) -> Any:
        observation, info = self.env.reset(**options)
        random = self.np_random
        if not self._unseen:
            random = np.random.default_rng(random.integers(BACKGROUNDS))
        self._phase, self._speed = random.uniform(0, 2 * np.pi, FEATURES), random.normal(0, 0.02, FEATURES)
        return self.observation(observation), info

    def observation(self, observation: np.ndarray) -> np.ndarray:
        self._phase = self._phase + self._speed
        return np.r_[observation, np.sin(self._phase)].astype(np.float32)


def score(run: Path, unseen: bool) -> float:
    env, player, total = Distracted(unseen), tidqn.load_player(run, epsilon=0, env=Distracted), 0.0
    for episode in range(EPISODES):
        observation, over = env.reset(seed=1_000_000 + episode)[0], False
        player.reset()
        while not over:
            observation, reward, *ends, _ = env.step(player.act(observation))
            total, over = total + reward, any(ends)
    return total / EPISODES


def trial(weight: float, seed: int, steps: int) -> dict[str, float]:
    loss = {"weight": weight, "measure": "mico", "decay": 1, "stop_episode": None}
    plugin = {"plugins": "bisimulation", "bisimulation": loss} if weight else {}
    config = tidqn.configure(env=Distracted, n_step=1, seed=seed, steps=steps, threads=1, **plugin)
    with tempfile.TemporaryDirectory() as scratch:
        run = tidqn.train(config, Path(scratch, "run"), progress=False)
        return {"seen": score(run, False), "unseen": score(run, True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--choosing-seeds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=40_000)
    arguments = parser.parse_args()
    run = functools.partial(trial, steps=arguments.steps)
    tried = {w: [run(w, 100 + seed) for seed in range(arguments.choosing_seeds)] for w in WEIGHTS}
    best = max(tried, key=lambda weight: sum(one["unseen"] for one in tried[weight]))
    plain, pulled = ([run(weight, seed) for seed in range(arguments.seeds)] for weight in (0, best))
    gains = {}
    for key in ("seen", "unseen"):
        test = stats.ttest_ind([one[key] for one in pulled], [one[key] for one in plain], equal_var=False)
        gains[key] = [round(float(end), 1) for end in test.confidence_interval()]
    result = {"steps": arguments.steps, "test_episodes": EPISODES, "choosing": tried, "weight": best}
    record("distractors", result | {"without": plain, "with": pulled, "gain_95_percent_welch": gains})


if __name__ == "__main__":
    main()
