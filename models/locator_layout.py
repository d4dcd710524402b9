"""What the locator's networks take in, and which weights they hold. It loads no TensorFlow."""

import numpy as np

TOP, HEIGHT, WIDTH = 41, 112, 160
"""The water: the rows of Seaquest's screen that every classifier sees, in grey."""
WATER_GREY, DIVER_GREY = 32, 85

CELL = 8
ROWS, COLUMNS = HEIGHT // CELL, WIDTH // CELL
CELL_X = (np.arange(COLUMNS, dtype=np.float32) + 0.5) * CELL
CELL_Y = (np.arange(ROWS, dtype=np.float32) + 0.5) * CELL + TOP

LANE_CENTRES = np.array([72, 96, 120, 144], np.float32)
"""The screen row of a diver's centre in each lane, from the top."""
FIRST_LANE_CELL, CELLS_A_LANE = 3, 3
"""A lane's divers swim in its first two rows of cells."""

THESIS_SIDE = 84

_MARKS = [
    *[(1, 1, 64, 16), (1, 1, 16, 16), (1, 1, 16, 9), (144, 64), (64, 64), (64, 2)],
    *[(1, 1, 64, 16), (1, 1, 64, 16), (1, 3, 16, 16), (1, 1, 16, 2)],
]
_THESIS = [(8, 8, 1, 32), (4, 4, 32, 64), (3, 3, 64, 64), (576, 256), *[(256, 256)] * 3, (256, 5)]
KERNELS: dict[str, list[tuple[int, ...]]] = {
    "default": _MARKS,
    "single-label": _THESIS,
    "multi-label": _THESIS,
}
"""The shape of each layer's kernel. Layer i of a network is named `layer_i`, and has a bias too."""
