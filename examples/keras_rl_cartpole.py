"""A keras-rl program on tidqn: CartPole, with keras-rl's own memory and policy."""

import gymnasium
import keras

from tidqn import DQNAgent

# isort: split
# Touching DQNAgent has made keras-rl2 importable.
from rl.memory import SequentialMemory
from rl.policy import BoltzmannQPolicy

env = gymnasium.make("CartPole-v1")
keras.utils.set_random_seed(1)
env.reset(seed=1)

model = keras.Sequential(
    [
        keras.Input((1, 4)),
        keras.layers.Flatten(),
        keras.layers.Dense(32, activation="relu"),
        keras.layers.Dense(32, activation="relu"),
        keras.layers.Dense(2),
    ]
)
agent = DQNAgent(
    model=model,
    nb_actions=2,
    memory=SequentialMemory(limit=50_000, window_length=1),
    policy=BoltzmannQPolicy(),
    nb_steps_warmup=100,
    target_model_update=0.01,
)
agent.compile(keras.optimizers.Adam(1e-3), metrics=["mae"])
agent.fit(env, nb_steps=40_000, verbose=2)
agent.save_weights("cartpole.h5f", overwrite=True)
agent.test(env, nb_episodes=5)
