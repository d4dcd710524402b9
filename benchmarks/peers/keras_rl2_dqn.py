"""Times keras-rl2 as published, on TensorFlow 2.15. Arguments: warm-up steps, timed steps."""

import json
import sys
import time

import ale_py
import cv2
import gymnasium
import numpy as np
import tensorflow as tf
import tensorflow.keras as keras

keras.__version__ = tf.__version__  # keras-rl2 imports this name, which TensorFlow 2.15 no longer has.

from rl.agents.dqn import DQNAgent  # noqa: E402
from rl.callbacks import Callback  # noqa: E402
from rl.core import Processor  # noqa: E402
from rl.memory import SequentialMemory  # noqa: E402
from rl.policy import EpsGreedyQPolicy  # noqa: E402

warmup, steps = map(int, sys.argv[1:])
gymnasium.register_envs(ale_py)


class OldGym:
    def __init__(self):
        self.game = gymnasium.make("ALE/Seaquest-v5", repeat_action_probability=0.0, obs_type="grayscale")

    def reset(self):
        return self.game.reset()[0]

    def step(self, action):
        frame, reward, over, cut, _ = self.game.step(action)
        return frame, np.sign(reward), over or cut, {}


class Frames(Processor):
    def process_observation(self, observation):
        return cv2.resize(observation, (84, 84), interpolation=cv2.INTER_AREA)

    def process_state_batch(self, batch):
        return batch.astype("float32") / 255


class Clock(Callback):
    def on_step_end(self, step, logs):
        times.append(time.perf_counter())


layers = keras.layers
model = keras.Sequential(
    [
        layers.Permute((2, 3, 1), input_shape=(4, 84, 84)),
        *(layers.Conv2D(*shape, activation="relu") for shape in [(32, 8, 4), (64, 4, 2), (64, 3, 1)]),
        layers.Flatten(),
        layers.Dense(512, activation="relu"),
        layers.Dense(18),
    ]
)
agent = DQNAgent(
    model,
    EpsGreedyQPolicy(0.55),
    nb_actions=18,
    memory=SequentialMemory(20_000, window_length=4),
    processor=Frames(),
    nb_steps_warmup=warmup,
    train_interval=4,
    delta_clip=1.0,
)
agent.compile(keras.optimizers.legacy.Adam(2.5e-4))
times = []
agent.fit(OldGym(), warmup + 20 + steps, callbacks=[Clock()], verbose=0)
rate = steps / (times[-1] - times[-1 - steps])
print(json.dumps({"steps_per_second": rate, "version": f"1.0.5, TensorFlow {tf.__version__}"}))
