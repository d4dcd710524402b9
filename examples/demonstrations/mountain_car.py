"""Records ten episodes of MountainCar from a simple rule: push the way that the car moves.

python examples/demonstrations/mountain_car.py
tidqn train --env MountainCar-v0 --demos car/swing-v0
"""

import gymnasium
from recording import play, save

LEFT, RIGHT = 0, 2


def swing(observation):
    return RIGHT if observation[1] >= 0 else LEFT


def record(seeds=range(5000, 5010), dataset_id="car/swing-v0"):
    env = gymnasium.make("MountainCar-v0")
    return save(dataset_id, [play(env, swing, seed) for seed in seeds], env)


if __name__ == "__main__":
    record()
