"""Times Stable-Baselines3's DQN on the thesis's settings. Arguments: warm-up steps, timed steps."""

import json
import sys
import time

import ale_py
import gymnasium
import stable_baselines3
import torch
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, WarpFrame
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

warmup, steps = map(int, sys.argv[1:])
gymnasium.register_envs(ale_py)
game = ClipRewardEnv(WarpFrame(gymnasium.make("ALE/Seaquest-v5", repeat_action_probability=0.0)))
model = stable_baselines3.DQN(
    "CnnPolicy",
    VecFrameStack(DummyVecEnv([lambda: game]), 4),
    learning_rate=2.5e-4,
    buffer_size=20_000,
    learning_starts=warmup,
    batch_size=32,
    train_freq=4,
    target_update_interval=10_000,
    exploration_initial_eps=0.55,  # The mean over a thesis run; SB3 skips its network on a random action.
    exploration_final_eps=0.55,
    seed=0,
)
model.learn(warmup + 40)
start = time.perf_counter()
model.learn(steps, reset_num_timesteps=False)
rate = steps / (time.perf_counter() - start)
print(
    json.dumps(
        {"steps_per_second": rate, "version": f"{stable_baselines3.__version__}, torch {torch.__version__}"}
    )
)
