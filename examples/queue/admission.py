"""Admission control to a queue (Naor, 1969), as `--env admission:Admission-v0` from this folder."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from scipy.stats import binom

FARES = (2, 4, 6, 12)
"""Each step, a job comes that offers one of these, each as likely."""
SERVERS, SERVICE_CHANCE, HOLDING_COST, ROOM, STEPS = 3, 0.2, 0.5, 15, 200


class Admission(gymnasium.Env):
    """It shows the jobs inside and the fare on offer. Action 1 takes the job, if there is room.

    Each busy server finishes its job by chance, and each job that is left then costs something.
    """

    observation_space = gymnasium.spaces.Box(0, np.array([ROOM, max(FARES)], np.float32))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._jobs = 0
        return self._next_offer(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        taken = int(action == 1 and self._jobs < ROOM)
        self._jobs += taken
        # As many draws for any action, so that two policies meet the same offers under one seed.
        self._jobs -= int((self.np_random.random(SERVERS)[: self._jobs] < SERVICE_CHANCE).sum())
        reward = taken * self._fare - HOLDING_COST * self._jobs
        return self._next_offer(), float(reward), False, False, {}

    def _next_offer(self) -> np.ndarray:
        self._fare = FARES[self.np_random.integers(len(FARES))]
        return np.array([self._jobs, self._fare], np.float32)


gymnasium.register("Admission-v0", Admission, max_episode_steps=STEPS)


def exact_score(policy: Callable[[np.ndarray], np.ndarray] | None = None) -> float:
    """The mean score of a policy, from observations [N, 2] to actions [N], or with none that of the best."""
    jobs = np.arange(ROOM + 1)
    left = binom.pmf(jobs[:, None] - jobs, np.minimum(jobs, SERVERS)[:, None], SERVICE_CHANCE)
    states = np.array([[inside, fare] for inside in jobs for fare in FARES], np.float32)
    takes = None if policy is None else policy(states).reshape(len(jobs), -1) == 1
    values = np.zeros(len(jobs))
    for _ in range(STEPS):
        refused = (left @ (values - HOLDING_COST * jobs))[:, None].repeat(len(FARES), axis=1)
        taken = np.vstack([refused[1:] + FARES, refused[-1]])
        values = np.where(taken > refused if takes is None else takes, taken, refused).mean(axis=1)
    return float(values[0])
