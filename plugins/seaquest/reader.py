"""Facts and network inputs for a batch of games, frame after frame."""

import numpy as np

from tidqn.plugins.seaquest import clearance, inputs, screen, tracking
from tidqn.plugins.seaquest.columns import FACTS, INPUTS, TRACKED


class Reader:
    """Reads `size` games side by side, and remembers what each has shown so far."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.scenes = np.zeros(size, screen.SCENE)
        self.tracks = np.zeros(size, tracking.TRACK)
        self._unread = np.ones(size, bool)

    def read(self, observation: np.ndarray, first: np.ndarray) -> dict[str, np.ndarray]:
        """Take each game's next frame, and return the facts. `first` marks the games that start afresh."""
        screen.read_scenes(observation, self.scenes)
        facts = np.empty((len(FACTS), self.size), np.float32)
        tracking.advance(self.scenes, np.logical_or(first, self._unread), self.tracks, facts)
        clearance.measure(self.scenes, self.tracks, facts[len(TRACKED) :])
        self._unread[:] = False
        return dict(zip(FACTS, facts, strict=True))

    def encode(self) -> np.ndarray:
        """The network's input for the frames last read."""
        encoded = np.zeros((self.size, len(INPUTS)), np.float32)
        inputs.encode(self.scenes, self.tracks, encoded)
        return encoded
