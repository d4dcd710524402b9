"""Training speed outside Atari, in turns. `cartpole` needs: pip install stable-baselines3

python benchmarks/small_environments.py slow|cartpole
"""

import statistics
import sys
import time
from typing import Any

import gymnasium
from record import record
from speed import training_rate

import tidqn

ROUNDS = 3
SLOW_STEPS, CARTPOLE_STEPS = 2400, 24_000
SIZES = {
    "2 x 64, an update every 16 steps": {"hidden": (64, 64), "update_every": 16},
    "2 x 128, an update every 8 steps": {"hidden": (128, 128), "update_every": 8},
}


class Slow(gymnasium.Wrapper):
    """CartPole, with 3 ms of a core's work in each step."""

    def step(self, action: Any) -> Any:
        end = time.thread_time() + 0.003
        while time.thread_time() < end:
            pass
        return super().step(action)


def slow() -> None:
    def rate(threads: int) -> float:
        settings = {"steps": SLOW_STEPS, "warmup": 200, "env_workers": threads if threads > 1 else 0}
        return training_rate(env=lambda: Slow(gymnasium.make("CartPole-v1")), threads=threads, **settings)

    rounds = [{"one core": rate(1), "two cores": rate(2)} for _ in range(ROUNDS)]
    ratio = statistics.median(one["two cores"] / one["one core"] for one in rounds)
    record(
        "slow-environment", {"steps_each": SLOW_STEPS, "steps_per_second": rounds, "ratio": round(ratio, 3)}
    )


def sb3_rate(threads: int, sizes: dict[str, Any]) -> float:
    """The same environments, layers, batch and updates."""
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(threads)
    run = tidqn.configure(env="CartPole-v1", batch_size=128, **sizes).settings
    model = DQN(
        "MlpPolicy",
        make_vec_env("CartPole-v1", run.envs, seed=0),
        learning_rate=run.learning_rate,
        buffer_size=run.replay_size,
        learning_starts=run.warmup,
        batch_size=run.batch_size,
        train_freq=1,
        gradient_steps=run.envs // run.update_every,
        target_update_interval=run.target_every,
        exploration_fraction=run.epsilon_steps / CARTPOLE_STEPS,
        policy_kwargs={"net_arch": list(run.hidden)},
        seed=0,
    ).learn(2 * run.warmup)
    start = time.perf_counter()
    model.learn(CARTPOLE_STEPS, reset_num_timesteps=False)
    return round(CARTPOLE_STEPS / (time.perf_counter() - start), 1)


def cartpole() -> None:
    same = {
        "env": "CartPole-v1",
        "steps": CARTPOLE_STEPS,
        "layer_norm": False,
        "dueling": False,
        "double": False,
        "batch_size": 128,
        "n_step": 1,
    }
    found = {}
    for name, sizes in SIZES.items():
        rounds = [
            {"tidqn": training_rate(**same, **sizes), "sb3": max(sb3_rate(1, sizes), sb3_rate(2, sizes))}
            for _ in range(ROUNDS)
        ]
        ratio = statistics.median(one["tidqn"] / one["sb3"] for one in rounds)
        found[name] = {"steps_per_second": rounds, "ratio": round(ratio, 3)}
    record("cartpole-speed", {"steps_each": CARTPOLE_STEPS, **found})


if __name__ == "__main__":
    {"slow": slow, "cartpole": cartpole}[sys.argv[1]]()
