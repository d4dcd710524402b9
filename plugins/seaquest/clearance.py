"""How near each move brings the submarine to a hit, if all that it must avoid keeps its velocity.

A move lasts one step, and then the submarine escapes by the best straight line. Its clearance is the smallest
gap on the way, in pixels, and is negative for a hit. Torpedoes are left out.
"""

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit
from tidqn.plugins.seaquest import geometry as g
from tidqn.plugins.seaquest.columns import MOVES
from tidqn.plugins.seaquest.screen import ABSENT
from tidqn.plugins.seaquest.tracking import oxygen

AMPLE = 8.0
"""A wider gap is given as this."""
_ESCAPE_STEPS = 4
_LOOKS = 2
"""For each step."""
_DIRECTIONS = np.array(list(MOVES.values()))
_HULL_TOP, _TOWER_INDENT = 5, 4
_BOB = 1
"""The rows by which a shark may rise or sink."""


@cached_njit(nogil=True)
def measure(scenes: np.ndarray, tracks: np.ndarray, facts: np.ndarray) -> None:
    """Fill `facts`, [len(MOVES) + 1, N], with each move's clearance and then the best."""
    hazards = np.empty((g.LANES * (g.SLOTS + 1) + 1, 5))
    for index in range(len(scenes)):
        track = tracks[index]
        near = hazards[: 0 if track["dying"] else _gather(scenes[index], track, hazards)]
        for move in range(len(_DIRECTIONS)):
            best = -np.inf
            for escape in range(len(_DIRECTIONS)):
                best = max(best, _smallest_gap(track, near, move, escape, best))
                if best >= AMPLE:
                    break
            facts[move, index] = best
        facts[-1, index] = max(facts[:-1, index])


@register_jitable
def _gather(scene: np.void, track: np.void, hazards: np.ndarray) -> int:
    """Write the left, right, velocity, top and bottom of what is within reach, and return their number."""
    count = 0
    for lane in range(g.LANES):
        bob = 0 if scene["enemy_is_submarine"][lane] else _BOB
        top, bottom = scene["enemy_top"][lane] - bob, scene["enemy_bottom"][lane] + 1 + bob
        for left in scene["enemy_x"][lane, : scene["enemies"][lane]]:
            count += _add(track, hazards[count], left, track["enemy_velocity"][lane], top, bottom)
        top = g.LANE_ROWS[lane] + g.MISSILE_TOP
        left, velocity = track["missile_x"][lane], track["missile_velocity"][lane]
        count += _add(track, hazards[count], left, velocity, top, top + g.MISSILE_HEIGHT)
    speed = track["patrol_speed"]
    if scene["patrol_x"] == ABSENT and speed == 0:
        return count
    # A patrol that has left can come back from the right at any time. And the submarine cannot move while its
    # tank fills, so the patrol counts as being as long as its way in that time.
    x = g.WIDTH if scene["patrol_x"] == ABSENT else scene["patrol_x"]
    way = speed * g.REFILL_STEPS * (1 - oxygen(track))
    _put(hazards[count], x - way, x + g.SPRITE_WIDTH, -speed, g.PATROL_TOP, g.PATROL_TOP + g.PATROL_HEIGHT)
    return count + 1


@register_jitable
def _put(hazard: np.ndarray, left: float, right: float, velocity: float, top: int, bottom: int) -> None:
    # numba takes three seconds to compile the assignment of a slice.
    hazard[0], hazard[1], hazard[2], hazard[3], hazard[4] = left, right, velocity, top, bottom


@register_jitable
def _add(track: np.void, hazard: np.ndarray, left: int, velocity: float, top: int, bottom: int) -> int:
    _put(hazard, left, left + g.SPRITE_WIDTH, velocity, top, bottom)
    reach = AMPLE + (g.SUBMARINE_SPEED + abs(velocity)) * (1 + _ESCAPE_STEPS)
    return int(left != ABSENT and _gap(track["x"], track["y"], hazard, 0.0) < reach)


@register_jitable
def _smallest_gap(track: np.void, hazards: np.ndarray, move: int, escape: int, to_beat: float) -> float:
    x, y, smallest = float(track["x"]), float(track["y"]), AMPLE
    for look in range(_LOOKS * (1 + _ESCAPE_STEPS)):
        heading = move if look < _LOOKS else escape
        x = min(max(x + _DIRECTIONS[heading, 0] * g.SUBMARINE_SPEED / _LOOKS, g.LEFTMOST), g.RIGHTMOST)
        y = min(max(y + _DIRECTIONS[heading, 1] * g.SUBMARINE_SPEED / _LOOKS, g.SURFACE_ROW), g.BOTTOM_ROW)
        for hazard in hazards:
            smallest = min(smallest, _gap(x, y, hazard, (look + 1) / _LOOKS))
        if smallest <= to_beat:
            break
    return smallest


@register_jitable
def _gap(x: float, y: float, hazard: np.ndarray, steps: float) -> float:
    """Between a hazard, some steps from now, and the nearer of the submarine's hull and its tower."""
    x -= hazard[2] * steps
    across = max(hazard[0] - x - g.SUBMARINE_WIDTH, x - hazard[1])
    below, above = hazard[3] - y - g.SUBMARINE_HEIGHT, y - hazard[4]
    return max(below, min(max(across, above + _HULL_TOP), max(across + _TOWER_INDENT, above)))
