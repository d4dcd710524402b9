"""Where Seaquest draws things, in pixels of its 210x160 screen."""

from typing import NamedTuple

SCREEN_SHAPE = (210, 160, 3)
WIDTH = 160

LANES = 4
BOTTOM_LANE_ROW = 141
LANE_SPACING = 24
SLOTS = 3
"""A lane holds up to three enemies, which move together."""
SLOT_SPACING = 16

SUBMARINE_WIDTH, SUBMARINE_HEIGHT = 16, 11
SURFACE_ROW, BOTTOM_ROW = 46, 141
"""The submarine's top row at either end of its travel."""

SPRITE_WIDTH = 8
"""Of a shark, an enemy submarine, a diver, a missile and the torpedo."""
DIVER_TOP, DIVER_HEIGHT = -3, 13
"""`DIVER_TOP` counts from the lane's row."""

FULL_LOAD = 6
FULL_OXYGEN = 64


class Box(NamedTuple):
    """An object's left column, top row and size. It may reach past the screen's edge."""

    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2
