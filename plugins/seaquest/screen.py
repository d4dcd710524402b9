"""What one frame shows, with no memory of earlier frames."""

import numpy as np
from numba.extending import register_jitable

from tidqn import UserError
from tidqn.models.compiling import cached_njit
from tidqn.plugins.seaquest import geometry as g
from tidqn.plugins.seaquest.geometry import Box

ABSENT = -1
"""The column of an object that is not on the screen."""

SCENE = np.dtype(
    [
        ("submarine_x", "i8"),
        ("submarine_y", "i8"),
        ("facing", "i8"),
        ("torpedo_x", "i8"),
        ("patrol_x", "i8"),
        ("oxygen_bar", "i8"),
        ("divers_shown", "i8"),
        ("enemies", "i8", (g.LANES,)),
        ("enemy_x", "i8", (g.LANES, g.SLOTS)),
        ("enemy_top", "i8", (g.LANES,)),
        ("enemy_bottom", "i8", (g.LANES,)),
        ("enemy_is_submarine", "i8", (g.LANES,)),
        ("diver_x", "i8", (g.LANES,)),
        ("missile_x", "i8", (g.LANES,)),
    ]
)
"""Left columns and top rows. `facing` is 1 to the right and -1 to the left. Lanes count from the bottom, and
the first `enemies[lane]` entries of `enemy_x[lane]` run from left to right."""

# The pixels that every stage of the propeller's turn has, facing right.
_SUBMARINE = (
    "..........##....",
    "........####....",
    "........####....",
    "........####....",
    "........####....",
    "....############",
    "..##############",
    "..##########..##",
    "..##############",
    "..############..",
)
_OUTLINE = np.argwhere(np.array([list(row) for row in _SUBMARINE]) == "#")
# One of these rows crosses the tower above the waterline, or else the five rows of the hull below it.
_PROBE_ROWS = np.array([g.SURFACE_ROW + 4, *range(g.HIDDEN_ROWS[-1] + 1, g.BOTTOM_ROW + 10, 5)])
_TOWER_WIDTH = 4
# Sets of a lane's rows, as bits.
_MISSILE_TOP_ROW = 1 << (g.MISSILE_TOP - g.LANE_TOP)
_MISSILE_ROWS = _MISSILE_TOP_ROW | _MISSILE_TOP_ROW << (g.MISSILE_HEIGHT - 1)
_IS_ENEMY = np.isin(np.arange(256), (g.ENEMY_SUBMARINE_RED, *g.SHARK_REDS))
# Water has no red, so a block of 8 pixels, which is three 64-bit words, is passed over in one test.
_BLOCK = 8
_RED_BYTES = tuple(np.tile(np.array([255, 0, 0], np.uint8), _BLOCK).view(np.uint64))


def find_boxes(frame: np.ndarray) -> dict[str, list[Box]]:
    """The objects in one RGB frame: `submarine`, `torpedo`, `patrol`, `sharks`, `enemy_submarines`,
    `missiles` and `divers`. The player's submarine is missing while it explodes."""
    (scene,) = read_scenes(np.asarray(frame)[None])
    x, y = int(scene["submarine_x"]), int(scene["submarine_y"])
    boxes = {
        "submarine": [Box(x, y, g.SUBMARINE_WIDTH, g.SUBMARINE_HEIGHT)],
        "torpedo": [Box(int(scene["torpedo_x"]), y + g.TORPEDO_TOP, g.SPRITE_WIDTH, 1)],
        "patrol": [Box(int(scene["patrol_x"]), g.PATROL_TOP, g.SPRITE_WIDTH, g.PATROL_HEIGHT)],
        "sharks": [],
        "enemy_submarines": [],
        "missiles": [],
        "divers": [],
    }
    for lane, row in enumerate(g.LANE_ROWS):
        top, bottom = int(scene["enemy_top"][lane]), int(scene["enemy_bottom"][lane])
        boxes["enemy_submarines" if scene["enemy_is_submarine"][lane] else "sharks"] += [
            Box(int(left), top, g.SPRITE_WIDTH, bottom - top + 1)
            for left in scene["enemy_x"][lane, : scene["enemies"][lane]]
        ]
        missile_x, diver_x = int(scene["missile_x"][lane]), int(scene["diver_x"][lane])
        boxes["missiles"].append(Box(missile_x, row + g.MISSILE_TOP, g.SPRITE_WIDTH, g.MISSILE_HEIGHT))
        boxes["divers"].append(Box(diver_x, row + g.DIVER_TOP, g.SPRITE_WIDTH, g.DIVER_HEIGHT))
    return {kind: [box for box in found if box.x != ABSENT] for kind, found in boxes.items()}


def read_scenes(observation: np.ndarray) -> np.ndarray:
    """[N] of `SCENE`, from N frames."""
    # The kernel does not check its indices.
    frames = np.ascontiguousarray(observation)
    if frames.shape[1:] != g.SCREEN_SHAPE or frames.dtype != np.uint8:
        raise UserError(
            f"Seaquest is read from uint8 RGB frames of shape {g.SCREEN_SHAPE}, but this one is "
            f"{frames.dtype} of shape {frames.shape[1:]}. Pass the emulator's frames with no preprocessing."
        )
    scenes = np.zeros(len(frames), SCENE)
    _read_frames(frames, frames.reshape(*frames.shape[:2], -1).view(np.uint64), scenes)
    return scenes


@cached_njit(nogil=True)
def _read_frames(frames: np.ndarray, words: np.ndarray, scenes: np.ndarray) -> None:
    for index in range(len(frames)):
        frame, scene = frames[index], scenes[index]
        x, y, facing = _find_submarine(frame)
        scene["submarine_x"], scene["submarine_y"], scene["facing"] = x, y, facing
        scene["torpedo_x"] = ABSENT if x == ABSENT else _find_torpedo(frame, x, y)
        scene["patrol_x"] = _find_patrol(frame)
        for lane in range(g.LANES):
            _read_lane(frame, words[index], lane, scene)
        _read_gauges(frame, scene)


@register_jitable
def _find_submarine(frame: np.ndarray) -> tuple[int, int, int]:
    """Probe sparsely for the submarine's colour, then fit its outline, which a torpedo's line never fills."""
    for row in _PROBE_ROWS:
        for column in range(g.FIRST_COLUMN, g.WIDTH, _TOWER_WIDTH):
            if frame[row, column, 0] != g.SUBMARINE_RED:
                continue
            # From the top down: half under the waterline, the outline also fits one row too low.
            for y in range(max(row - g.SUBMARINE_HEIGHT + 1, g.SURFACE_ROW), row + 1):
                last = min(column, g.WIDTH - g.SUBMARINE_WIDTH)
                for x in range(max(column - g.SUBMARINE_WIDTH + 1, 0), last + 1):
                    for facing in (1, -1):
                        if _outline_fits(frame, x, y, facing):
                            return x, y, facing
    return ABSENT, ABSENT, 0


@register_jitable
def _outline_fits(frame: np.ndarray, x: int, y: int, facing: int) -> bool:
    stern = x if facing > 0 else x + g.SUBMARINE_WIDTH - 1
    for pixel in range(len(_OUTLINE)):
        row, column = y + _OUTLINE[pixel, 0], stern + facing * _OUTLINE[pixel, 1]
        if frame[row, column, 0] != g.SUBMARINE_RED and not g.HIDDEN_ROWS[0] <= row <= g.HIDDEN_ROWS[-1]:
            return False
    return True


@register_jitable
def _find_torpedo(frame: np.ndarray, x: int, y: int) -> int:
    first, last = g.WIDTH, ABSENT
    for column in range(g.FIRST_COLUMN, g.WIDTH):
        if frame[y + g.TORPEDO_TOP, column, 0] == g.SUBMARINE_RED and not x <= column < x + g.SUBMARINE_WIDTH:
            first, last = min(first, column), column
    if first == x + g.SUBMARINE_WIDTH:
        return last - g.SPRITE_WIDTH + 1
    return _left_column(first, last)


@register_jitable
def _find_patrol(frame: np.ndarray) -> int:
    first, last = g.WIDTH, ABSENT
    bottom = g.PATROL_TOP + g.PATROL_HEIGHT
    for row in range(bottom - 3, bottom):
        for column in range(g.FIRST_COLUMN, g.WIDTH):
            if frame[row, column, 0] == g.ENEMY_SUBMARINE_RED:
                first, last = min(first, column), max(last, column)
    return _left_column(first, last)


@register_jitable
def _read_lane(frame: np.ndarray, words: np.ndarray, lane: int, scene: np.void) -> None:
    enemy_columns = np.zeros(g.WIDTH, np.bool_)
    top, bottom, grey = ABSENT, ABSENT, False
    first, last, blue_rows = g.WIDTH, ABSENT, 0
    for band_row in range(g.LANE_HEIGHT):
        row = g.LANE_ROWS[lane] + g.LANE_TOP + band_row
        for block in range(g.FIRST_COLUMN // _BLOCK, g.WIDTH // _BLOCK):
            if not _has_red(words, row, block):
                continue
            for column in range(block * _BLOCK, (block + 1) * _BLOCK):
                red = frame[row, column, 0]
                if red == g.DIVER_RED and frame[row, column, 1] == g.DIVER_GREEN:
                    first, last = min(first, column), max(last, column)
                    blue_rows |= 1 << band_row
                elif _IS_ENEMY[red]:
                    enemy_columns[column] = True
                    top, bottom = row if top == ABSENT else top, row
                    grey = red == g.ENEMY_SUBMARINE_RED

    scene["enemy_top"][lane], scene["enemy_bottom"][lane] = top, bottom
    scene["enemy_is_submarine"][lane] = grey
    scene["enemies"][lane] = _split_enemies(enemy_columns, scene["enemy_x"][lane])
    # At the screen's edge, a diver's hand and a missile's tip are the same pixel. The enemy tells which.
    hand = first == last and blue_rows == _MISSILE_TOP_ROW and not grey
    swims = hand or blue_rows & ~_MISSILE_ROWS != 0
    x = ABSENT
    if last != ABSENT:
        # The screen's edge or an enemy may hide the left end, and then the right end tells where it is.
        cut = first == g.FIRST_COLUMN or (enemy_columns[first - 1] and last < g.WIDTH - 1)
        x = last - g.SPRITE_WIDTH + 1 if cut else first - (0 if swims else g.MISSILE_INDENT)
    scene["diver_x"][lane], scene["missile_x"][lane] = (x, ABSENT) if swims else (ABSENT, x)


@register_jitable
def _has_red(words: np.ndarray, row: int, block: int) -> bool:
    red = words[row, 3 * block] & _RED_BYTES[0]
    red |= words[row, 3 * block + 1] & _RED_BYTES[1]
    red |= words[row, 3 * block + 2] & _RED_BYTES[2]
    return red != 0


@register_jitable
def _split_enemies(columns: np.ndarray, lefts: np.ndarray) -> int:
    """Write the left column of each sprite that `columns` marks, and return their number."""
    count, first = 0, g.FIRST_COLUMN
    while first < g.WIDTH and count < len(lefts):
        if columns[first]:
            last = min(first + g.SPRITE_WIDTH, g.WIDTH) - 1
            while not columns[last]:
                last -= 1
            lefts[count] = _left_column(first, last)
            count += 1
            first = last
        first += 1
    return count


@register_jitable
def _left_column(first: int, last: int) -> int:
    """Where a sprite starts, given the columns that show: the screen's left edge may cut it."""
    if last == ABSENT:
        return ABSENT
    return last - g.SPRITE_WIDTH + 1 if first == g.FIRST_COLUMN else first


@register_jitable
def _read_gauges(frame: np.ndarray, scene: np.void) -> None:
    # The full part of the bar blinks when oxygen is low, but the spent part never does.
    bar = 0
    for column in range(g.OXYGEN_COLUMN, g.OXYGEN_COLUMN + g.OXYGEN_WIDTH):
        bar += frame[g.OXYGEN_ROW, column, 0] != g.SPENT_OXYGEN_RED
    shown = 0
    for column in range(g.HELD_COLUMN, g.HELD_COLUMN + g.FULL_LOAD * g.HELD_SPACING):
        if frame[g.HELD_ROW, column, 0] == g.HELD_RED:
            shown = (column - g.HELD_COLUMN) // g.HELD_SPACING + 1
    scene["oxygen_bar"], scene["divers_shown"] = bar, shown
