"""Writes the weight files beside it with keras-rl2 as published, and each model's Q-values for one state.

Run it in an environment of its own: pip install tensorflow==2.15.1 'numpy<2' keras-rl2==1.0.5
"""

import json
import os
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow.keras as keras

keras.__version__ = tf.__version__  # keras-rl2 imports this name, which TensorFlow 2.15 no longer has.

from rl.agents import DQNAgent  # noqa: E402
from rl.memory import SequentialMemory  # noqa: E402

STATE = [[0.1, -0.2, 0.3, -0.4]]


def make_agent(dueling):
    model = keras.Sequential(
        [
            keras.layers.Flatten(input_shape=(1, 4)),
            keras.layers.Dense(8, activation="relu"),
            keras.layers.BatchNormalization(),
            keras.layers.Dense(2),
        ]
    )
    memory = SequentialMemory(100, window_length=1)
    agent = DQNAgent(model, nb_actions=2, memory=memory, enable_dueling_network=dueling)
    if dueling:
        # Keras 2.15's safe mode refuses to copy the dueling Lambda layer for the target network.
        # This is all that `agent.compile` does to the model that is saved.
        agent.model.compile(optimizer="sgd", loss="mse")
    else:
        agent.compile(keras.optimizers.legacy.Adam())
    # No array keeps its first value, so one that is skipped or swapped shows in the Q-values.
    random = np.random.default_rng(int(dueling))
    agent.model.set_weights(
        [
            random.uniform(0.5 if "variance" in weight.name else -1, 1, tuple(weight.shape))
            for weight in agent.model.weights
        ]
    )
    return agent


os.chdir(Path(__file__).parent)
plain, dueling = make_agent(False), make_agent(True)
plain.save_weights("plain.h5f", overwrite=True)
dueling.save_weights("dueling.h5f", overwrite=True)
plain.model.save_weights("hdf5.h5f", save_format="h5")  # As the original keras-rl did.
Path("checkpoint").unlink()  # TensorFlow's note of the newest file, which loading by name does not read.

q_values = {}
for name, agent in {"plain.h5f": plain, "dueling.h5f": dueling, "hdf5.h5f": plain}.items():
    q_values[name] = agent.compute_q_values(STATE).tolist()
    agent.model.set_weights([np.ones_like(weight) for weight in agent.model.get_weights()])
    agent.model.load_weights(name)
    assert agent.compute_q_values(STATE).tolist() == q_values[name]
Path("expected.json").write_text(json.dumps({"state": STATE, "q_values": q_values}, indent=1) + "\n")
