"""The five labels, and how positions turn into them."""

from typing import NamedTuple

import numpy as np

from tidqn.plugins.seaquest import geometry, ram

LABELS = ("no_diver", "up_left", "down_left", "up_right", "down_right")
MIRRORED = [0, 3, 4, 1, 2]
"""The order of the labels once a frame is flipped from left to right."""
LANE_CENTRES = np.add(geometry.LANE_ROWS, geometry.DIVER_TOP + geometry.DIVER_HEIGHT / 2)
"""The row of a diver's centre in each lane, from the bottom."""

_VANISHED = 6
"""From this value of the death timer down, the explosion has faded and nothing marks the submarine."""


class Positions(NamedTuple):
    """Centres in screen pixels, NaN where there is nothing."""

    submarine: np.ndarray
    """[..., 2]: column, row."""
    divers: np.ndarray
    """[..., 4]: the column of each lane's diver."""

    def labels(self) -> np.ndarray:
        """bool [..., 5]. A diver in the submarine's own column is right. None is ever level with it."""
        labels = np.eye(len(LABELS), dtype=bool)[self._classes_of_lanes()].any(axis=-2)
        labels[..., 0] = ~labels[..., 1:].any(axis=-1)
        return labels

    def nearest(self) -> np.ndarray:
        """The index in `LABELS` for the nearest diver alone, [...]."""
        across, down = self._offsets()
        lane = np.nan_to_num(np.hypot(across, down), nan=np.inf).argmin(axis=-1)
        return np.take_along_axis(self._classes_of_lanes(), lane[..., None], axis=-1)[..., 0]

    def _offsets(self) -> tuple[np.ndarray, np.ndarray]:
        return self.divers - self.submarine[..., :1], LANE_CENTRES - self.submarine[..., 1:]

    def _classes_of_lanes(self) -> np.ndarray:
        across, down = self._offsets()
        return np.where(np.isnan(self.divers), 0, 1 + (down > 0) + 2 * (across >= 0))


def positions_from_ram(memory: np.ndarray) -> Positions:
    """From the emulator's bytes, [..., 128]. A diver counts while any column of it is on the screen."""
    divers = ram.divers(memory)
    submarine = np.stack(ram.submarine(memory).centre, axis=-1)
    return Positions(submarine, np.where(divers.visible, divers.centre[0], np.nan))


def submarine_is_drawn(memory: np.ndarray) -> np.ndarray:
    """False for the last steps of a death, when no one could tell the quadrants from the frame."""
    return ~ram.dying(memory) | (memory[..., ram.DEATH_TIMER] > _VANISHED)


def decide(scores: np.ndarray) -> np.ndarray:
    """Labels from probabilities, [N, 5]: either `no_diver` or at least one quadrant, never both."""
    labels = scores > 0.5
    labels[labels[:, 0], 1:] = False
    undecided = np.flatnonzero(~labels.any(axis=1))
    labels[undecided, scores[undecided].argmax(axis=1)] = True
    return labels
