"""Finding Seaquest's screen in a picture that has a border round it, or has lost its black margins."""

from typing import NamedTuple

import numpy as np

from tidqn.models.opencv import cv2
from tidqn.plugins.seaquest.geometry import (
    FIRST_COLUMN,
    OXYGEN_COLUMN,
    OXYGEN_ROW,
    OXYGEN_WIDTH,
    SCREEN_SHAPE,
)

HEIGHT, WIDTH, _ = SCREEN_SHAPE
_SKY, _SUNSET, _WATER, _PANEL, _END = 7, 35, 45, 162, 188
"""The first row of each band of the scenery, which never moves. Above and below them the screen is black."""
_GREYS = np.repeat(
    np.array([0, 64, 98, 32, 142, 0], np.float32), np.diff([0, _SKY, _SUNSET, _WATER, _PANEL, _END, HEIGHT])
)
_MATCHED = slice(3, 192)
"""The bands, with enough black to show their ends."""
_BARE_PANEL, _DEEP_WATER = slice(165, 169), slice(60, 150)
_GAUGE = (15, OXYGEN_COLUMN + OXYGEN_WIDTH - 1)
"""The columns of the O of OXYGEN and of the bar's end. Only they can tell that a side was cut off."""


class Box(NamedTuple):
    """Where the screen lies, in a picture's pixels. It may reach past the picture's edge."""

    left: int
    top: int
    right: int
    bottom: int

    def cut(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        beyond = (-self.top, self.bottom - height, -self.left, self.right - width)
        above, below, before, after = (max(0, pixels) for pixels in beyond)
        inside = image[max(0, self.top) : self.bottom, max(0, self.left) : self.right]
        return cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_CONSTANT)


def misfit(screen: np.ndarray) -> float:
    """How many pixels an RGB screen's scenery lies from its place. Infinity if it is not Seaquest's."""
    grey = cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY).astype(np.float32)
    rows, columns = np.median(grey[:, FIRST_COLUMN:], axis=1), grey[_BARE_PANEL].mean(axis=0)
    black, sky, panel = rows[2], rows[_SKY + 5], np.median(columns)
    if min(sky, panel) < black + 20 or np.corrcoef(rows[_MATCHED], _GREYS[_MATCHED])[0, 1] < 0.8:
        return np.inf
    gauge = np.abs(grey[OXYGEN_ROW - 1 : OXYGEN_ROW + 2] - panel).mean(axis=0) > (panel - black) / 6
    marked = np.flatnonzero(gauge[12:-4]) + 12
    if not len(marked) or np.abs(marked[[0, -1]] - _GAUGE).max() > 3:
        return np.inf
    # Each strip holds five lit pixels and then black or nothing. Its sum stays the same under blur.
    strips = (
        (rows[_SKY - 5 : _SKY + 5], sky),
        (rows[_END - 5 : _END + 5], panel),
        (columns[FIRST_COLUMN - 5 : FIRST_COLUMN + 5], panel),
        (columns[-5:], panel),
    )
    return max(abs(float((strip - black).sum() / (lit - black)) - 5) for strip, lit in strips)


def find_box(image: np.ndarray) -> Box | None:
    """The best fit of the scenery's bands to an RGB picture. `misfit` tells whether it is good."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    some = grey[:, :: max(1, grey.shape[1] // 200)]
    spread = some.std(axis=0)
    top, scale = _fit_rows(np.median(some[:, spread >= spread.max() / 2], axis=1))

    def band(rows: slice) -> np.ndarray:
        chosen = np.clip(top + scale * (np.r_[rows] + 0.5), 0, len(grey) - 1).astype(int)
        return np.median(grey[chosen], axis=0)

    # Whatever its colour, a border looks the same beside the panel as beside the water.
    contrast = band(_BARE_PANEL) - band(_DEEP_WATER)
    lit = np.flatnonzero(contrast > contrast.max() / 2)
    if len(lit) < WIDTH // 4:
        return None
    right = int(lit[-1]) + 1
    left = right - (right - lit[0]) * WIDTH / (WIDTH - FIRST_COLUMN)
    return Box(round(left), round(top), right, round(top + scale * HEIGHT))


def _fit_rows(profile: np.ndarray) -> tuple[float, float]:
    """The screen's top, and the height of one of its rows, from the grey of each row of a picture."""
    zoom = -(-4 * HEIGHT // len(profile))
    margin = zoom * len(profile) // 10
    rows = np.pad(profile.astype(np.float32).repeat(zoom), margin)[None]
    greys = _GREYS[None, _MATCHED]

    def fit(length: int) -> tuple[float, int, int]:
        pattern = cv2.resize(greys, (length, 1), interpolation=cv2.INTER_AREA)
        _, likeness, _, (start, _) = cv2.minMaxLoc(cv2.matchTemplate(rows, pattern, cv2.TM_CCOEFF_NORMED))
        return likeness, start, length

    stride = rows.size // 80
    *_, rough = max(map(fit, range(rows.size // 6, rows.size - stride, stride)))
    _, start, length = max(map(fit, range(rough - stride, rough + stride)))
    scale = length / greys.size / zoom
    return (start - margin) / zoom - _MATCHED.start * scale, scale
