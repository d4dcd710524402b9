"""Seaquest's RAM: ground truth for labels, tests and metrics, and never an input to an agent or its teaching.

Each function takes uint8 [..., 128] and keeps the leading axes. Lanes count from the bottom. Positions read
after a step are those of its last frame, but the screen may lag by a frame when an object comes or goes.
Most addresses are those published by OCAtari (Delfosse et al., 2023).
"""

from typing import Any, NamedTuple

import numpy as np

from tidqn.plugins.seaquest import geometry

ENEMY_X = 30
ENEMY_SLOTS = 36
RESCUES = 60
DIFFICULTY = 61
DIVERS_HELD = 62
SUBMARINE_X = 70
DIVER_OR_MISSILE_X = 71
FACING = 86
ENEMY_KIND = 89
SUBMARINE_Y = 97
OXYGEN = 102
TORPEDO_X = 103
DEATH_TIMER = 105
PATROL_X = 118

SURFACE_Y = 13
LEFTWARD_BIT = 8


class Sprites(NamedTuple):
    """Boxes of one size: arrays of left columns and top rows, and whether any of each is on the screen."""

    x: np.ndarray
    y: np.ndarray
    visible: np.ndarray
    width: int
    height: int

    @property
    def centre(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x + self.width / 2, self.y + self.height / 2


def divers_held(ram: np.ndarray) -> np.ndarray:
    return _byte(ram, DIVERS_HELD)


def oxygen(ram: np.ndarray) -> np.ndarray:
    """The share of a full tank."""
    return _byte(ram, OXYGEN) / geometry.FULL_OXYGEN


def dying(ram: np.ndarray) -> np.ndarray:
    """True from the hit until the respawn."""
    return _byte(ram, DEATH_TIMER) > 0


def facing_left(ram: np.ndarray) -> np.ndarray:
    return _byte(ram, FACING) & LEFTWARD_BIT > 0


def at_surface(ram: np.ndarray) -> np.ndarray:
    return _byte(ram, SUBMARINE_Y) == SURFACE_Y


def submarine(ram: np.ndarray) -> Sprites:
    """The player, [...]. It does not count as visible while it explodes."""
    y = _byte(ram, SUBMARINE_Y) - SURFACE_Y + geometry.SURFACE_ROW
    size = geometry.SUBMARINE_WIDTH, geometry.SUBMARINE_HEIGHT
    return Sprites(_byte(ram, SUBMARINE_X), y, ~dying(ram), *size)


def enemy_is_submarine(ram: np.ndarray) -> np.ndarray:
    """Whether each lane, [..., 4], holds enemy submarines and their missile, or else sharks and a diver."""
    return np.isin(_lanes(ram, ENEMY_KIND) % 8, (4, 5, 6))


def enemy_moves_left(ram: np.ndarray) -> np.ndarray:
    """[..., 4]."""
    return _lanes(ram, ENEMY_KIND) & LEFTWARD_BIT > 0


def divers(ram: np.ndarray) -> Sprites:
    """The diver of each lane, [..., 4]."""
    return _divers_or_missiles(ram, ~enemy_is_submarine(ram), geometry.DIVER_TOP, geometry.DIVER_HEIGHT)


def missiles(ram: np.ndarray) -> Sprites:
    """The enemy missile of each lane, [..., 4]."""
    return _divers_or_missiles(ram, enemy_is_submarine(ram), geometry.MISSILE_TOP, geometry.MISSILE_HEIGHT)


def enemies(ram: np.ndarray) -> Sprites:
    """Each lane's three slots from left to right, [..., 4, 3]. Sharks bob a few rows about the given row."""
    slot = np.arange(geometry.SLOTS)
    x = (_lanes(ram, ENEMY_X)[..., None] + slot * geometry.SLOT_SPACING) % 256
    alive = _lanes(ram, ENEMY_SLOTS)[..., None] & (4 >> slot) > 0
    y = np.broadcast_to(np.array(geometry.LANE_ROWS)[:, None], x.shape)
    return Sprites(x, y, alive & _on_screen(x), geometry.SPRITE_WIDTH, 8)


def patrol(ram: np.ndarray) -> Sprites:
    """The enemy submarine at the surface, [...]. It sails from the second rescue on."""
    x = _byte(ram, PATROL_X)
    visible = _on_screen(x) & (_byte(ram, RESCUES) >= 2)
    y = np.full_like(x, geometry.PATROL_TOP)
    return Sprites(x, y, visible, geometry.SPRITE_WIDTH, geometry.PATROL_HEIGHT)


def start_at_level(ale: Any, level: int) -> None:
    """Make a freshly reset `ALEInterface` go on as after `level` rescues: colours, speeds and formations."""
    ale.setRAM(RESCUES, level)
    ale.setRAM(DIFFICULTY, level)


def _byte(ram: np.ndarray, address: int) -> np.ndarray:
    return ram[..., address].astype(np.int64)


def _lanes(ram: np.ndarray, address: int) -> np.ndarray:
    return ram[..., address : address + geometry.LANES].astype(np.int64)


def _divers_or_missiles(ram: np.ndarray, lanes: np.ndarray, top: int, height: int) -> Sprites:
    x = _lanes(ram, DIVER_OR_MISSILE_X)
    y = np.broadcast_to(geometry.LANE_ROWS, x.shape) + top
    return Sprites(x, y, lanes & _on_screen(x), geometry.SPRITE_WIDTH, height)


def _on_screen(x: np.ndarray) -> np.ndarray:
    return (x + geometry.SPRITE_WIDTH > geometry.FIRST_COLUMN) & (x < geometry.WIDTH)
