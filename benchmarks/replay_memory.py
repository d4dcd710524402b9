"""The memory that a full replay of one million 84x84 frames takes, beside the frames' own bytes."""

import numpy as np
import psutil
from record import record

from tidqn.replay import Replay

STEPS, ENVS = 1_000_000, 16


def main() -> None:
    before = psutil.Process().memory_info().rss
    replay = Replay(STEPS, ENVS, frame_stack=4, gamma=0.99)
    frame = {"observation": np.ones((ENVS, 84, 84, 1), np.uint8)}
    no, zero, mask = np.zeros(ENVS, bool), np.zeros(ENVS, int), np.ones((ENVS, 18), bool)
    for _ in range(STEPS // ENVS + 100):
        replay.add(frame, first=no, action=zero, reward=zero, terminal=no, mask=mask, head=zero)
    used = psutil.Process().memory_info().rss - before
    result = {"transitions": len(replay), "gigabytes": round(used / 1e9, 2)}
    record("replay-memory", result | {"times_the_frames": round(used / (STEPS * 84 * 84), 3)})


if __name__ == "__main__":
    main()
