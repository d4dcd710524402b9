"""The thesis's heuristic (4.6.4.1): thresholds on the mean and the deviation of each 2x2 window.

The thesis gives neither its thresholds nor how it found the submarine, so those are ours.
"""

import numpy as np

from tidqn.models import locator_layout as layout
from tidqn.models.opencv import cv2
from tidqn.plugins.locator.labels import LANE_CENTRES, Positions
from tidqn.plugins.seaquest import geometry

_MEANS = (50, 95)
"""Two to four pixels of a diver, and the rest water."""
_LARGEST_DEVIATION = 30
"""Half diver and half water has 26.5. The edge of anything brighter has more."""
_FEWEST_ROWS = 5
"""A missile has a diver's colour, but its two rows of pixels touch only four rows of windows."""
_BRIGHT, _DARK = 120, 10
_WAVES = 16
"""Rows of the crop with the surface, where black stripes could pass for a submarine that has been hit."""

_LANE_ROWS = (LANE_CENTRES[:, None] - layout.TOP + np.arange(-7, 8)).astype(int)


def heuristic_scores(water: np.ndarray) -> np.ndarray:
    submarines = np.array([_submarine(crop) for crop in water])
    return Positions(submarines, np.array([_divers(crop) for crop in water])).labels().astype(np.float32)


def _divers(crop: np.ndarray) -> list[float]:
    grey = crop.astype(np.float32)
    mean = cv2.blur(grey, (2, 2))
    variance = cv2.blur(grey * grey, (2, 2)) - mean * mean
    hits = (mean > _MEANS[0]) & (mean < _MEANS[1]) & (variance < _LARGEST_DEVIATION**2)
    centres = []
    for lane in hits[_LANE_ROWS]:
        columns = np.flatnonzero(lane.any(axis=0))
        is_diver = lane.any(axis=1).sum() >= _FEWEST_ROWS
        centres.append((columns[0] + columns[-1]) / 2 if is_diver else np.nan)
    return centres


def _submarine(crop: np.ndarray) -> tuple[float, float]:
    """The centre of the hull-sized box with most bright or black pixels: nothing else is as solid."""
    solid = crop > _BRIGHT
    solid[_WAVES:, geometry.FIRST_COLUMN :] |= crop[_WAVES:, geometry.FIRST_COLUMN :] < _DARK
    hull = cv2.boxFilter(solid.view(np.uint8), -1, (geometry.SUBMARINE_WIDTH, 5), normalize=False)
    column, row = cv2.minMaxLoc(hull)[3]
    # The hull's middle is two rows below that of the sprite, which has a tower.
    return column, layout.TOP + row - 1.5
