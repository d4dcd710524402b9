"""Where Seaquest draws things, in pixels of its 210x160 screen."""

from typing import NamedTuple

SCREEN_SHAPE = (210, 160, 3)
WIDTH = 160
FIRST_COLUMN = 8
"""The columns left of this one are always black."""

LANES = 4
BOTTOM_LANE_ROW = 141
LANE_SPACING = 24
LANE_ROWS = tuple(BOTTOM_LANE_ROW - LANE_SPACING * lane for lane in range(LANES))
SLOTS = 3
"""A lane holds up to three enemies, which move together."""
SLOT_SPACING = 16
LANE_TOP, LANE_HEIGHT = -4, 15
"""All that a lane holds is drawn in this band. Like the other tops, it counts from the lane's row."""

SUBMARINE_WIDTH, SUBMARINE_HEIGHT = 16, 11
SURFACE_ROW, BOTTOM_ROW = 46, 141
"""The submarine's top row at either end of its travel."""
LEFTMOST, RIGHTMOST = 21, 134
SUBMARINE_SPEED = 4.0
"""Pixels a step, along each axis."""
HIDDEN_ROWS = (53, 54, 55, 56)
"""The waterline, where the submarine is not drawn."""
TORPEDO_TOP = 7
"""Counts from the submarine's top row: a torpedo in flight rises and sinks with the submarine."""
PATROL_TOP, PATROL_HEIGHT = 45, 8

SPRITE_WIDTH = 8
"""Of a shark, an enemy submarine, a diver, a missile and the torpedo."""
DIVER_TOP, DIVER_HEIGHT = -4, 14
MISSILE_TOP, MISSILE_HEIGHT = 4, 4
"""Only its first and last rows are drawn."""
MISSILE_INDENT = 2
"""The blank columns on a missile's left."""

FULL_LOAD = 6
HELD_ROW, HELD_COLUMN, HELD_SPACING = 181, 58, 8

FULL_OXYGEN = 64
REFILL_STEPS = 32
"""For an empty tank."""
OXYGEN_ROW, OXYGEN_COLUMN, OXYGEN_WIDTH = 172, 49, 63
"""The bar has a pixel for each unit but the last."""

# Wherever the reader looks, the red channel alone tells these apart.
SUBMARINE_RED = 187
ENEMY_SUBMARINE_RED = 170
SHARK_REDS = (72, 92, 160, 198)
HELD_RED = 24
SPENT_OXYGEN_RED = 163
DIVER_RED, DIVER_GREEN = 66, 72
"""Missiles have this colour too. One stage of the player's explosion has its red, but not its green."""


class Box(NamedTuple):
    """An object's left column, top row and size. It may reach past the screen's edge."""

    x: int
    y: int
    width: int
    height: int
