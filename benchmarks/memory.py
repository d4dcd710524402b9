"""The memory of a full replay of pixels, and of a `fast` run with `shaping,locator`. Linux only.

A run grows only by filling its replay. So its figure is a short run's peak plus a full replay.
"""

import resource
import subprocess
import sys
import tempfile

import numpy as np
import psutil
from record import record

import tidqn
from tidqn.dqn.replay import Replay
from tidqn.plugins.seaquest.plugin import Seaquest

PIXEL_STEPS, SHORT_RUN = 1_000_000, 12_000


def full_replay(steps: int, one: np.ndarray) -> int:
    """The bytes that the process grows by, to hold `steps` observations like `one`."""
    before, envs = psutil.Process().memory_info().rss, 16
    replay = Replay(steps, envs, frame_stack=4, gamma=0.99)
    frame = {"observation": np.stack([one] * envs)}
    no, zero, mask = np.zeros(envs, bool), np.zeros(envs, int), np.ones((envs, 18), bool)
    for _ in range(steps // envs + 100):
        replay.add(frame, first=no, action=zero, reward=zero, terminal=no, mask=mask, head=zero)
    return psutil.Process().memory_info().rss - before


def short_run() -> int:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--plugins", "shaping,locator", "--steps", str(SHORT_RUN), "--out", folder]
        subprocess.run([sys.executable, "-m", "tidqn.cli", "train", *flags], check=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024


def main() -> None:
    peak = short_run()
    objects = np.ones(len(Seaquest.object_names), np.float32)
    replay = full_replay(tidqn.configure().settings.replay_size, objects)
    pixels = full_replay(PIXEL_STEPS, np.ones((84, 84, 1), np.uint8))
    sizes = {"short_run": peak, "fast_replay": replay, "fast_run": peak + replay, "pixel_replay": pixels}
    record(
        "memory",
        {
            "gigabytes": {name: round(size / 1e9, 2) for name, size in sizes.items()},
            "pixel_replay_times_its_frames": round(pixels / (PIXEL_STEPS * 84 * 84), 3),
        },
    )


if __name__ == "__main__":
    main()
