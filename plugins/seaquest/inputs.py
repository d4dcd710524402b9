"""The network's input: what is on the screen, relative to the submarine.

Offsets come at a coarse scale, linear across the screen, and at a fine one that saturates within a few
steps' travel. Whatever is absent gives zeros. The tuples below follow the order of `columns.INPUTS`.
"""

import math

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit
from tidqn.plugins.seaquest import geometry as g
from tidqn.plugins.seaquest.columns import LANE_INPUTS, PLAYER_INPUTS
from tidqn.plugins.seaquest.screen import ABSENT
from tidqn.plugins.seaquest.tracking import depth, offset_x, offset_y, oxygen

_PLAYER_SIZE, _LANE_SIZE = len(PLAYER_INPUTS), len(LANE_INPUTS)
_COARSE_X, _COARSE_Y = 80.0, 48.0
_FINE_X, _FINE_Y = 16.0, 8.0
_CONTACT = (g.SUBMARINE_WIDTH + g.SPRITE_WIDTH) / 2
"""The offset at which a sprite touches the submarine."""
_THREAT_STEPS = 8.0
_LOW_OXYGEN = 0.375


@cached_njit(nogil=True)
def encode(scenes: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    inputs = np.zeros((len(scenes), _PLAYER_SIZE + g.LANES * _LANE_SIZE), np.float32)
    for index in range(len(scenes)):
        scene, track = scenes[index], tracks[index]
        player = _player(scene, track)
        for column in range(_PLAYER_SIZE):
            inputs[index, column] = player[column]
        # Nothing in the water can be touched until the respawn, which clears it.
        if track["dying"]:
            continue
        for lane in range(g.LANES):
            values = _lane(scene, track, lane)
            start = _PLAYER_SIZE + _rank(track, lane) * _LANE_SIZE
            for column in range(_LANE_SIZE):
                inputs[index, start + column] = values[column]
    return inputs


@register_jitable
def _player(scene: np.void, track: np.void) -> tuple[float, ...]:
    at_surface = track["y"] == g.SURFACE_ROW
    busy = track["dying"] or track["rescuing"]
    torpedo, torpedo_dx = _sighting(track, scene["torpedo_x"])
    patrol, patrol_dx = _sighting(track, scene["patrol_x"])
    lane = track["diver_lane"]
    diver, diver_dx = _sighting(track, ABSENT if lane == ABSENT else track["diver_x"][lane])
    return (
        (track["x"] + g.SUBMARINE_WIDTH / 2 - g.WIDTH / 2) / (g.WIDTH / 3),
        2 * depth(track) - 1,
        math.exp((g.SURFACE_ROW - track["y"]) / (2 * _FINE_Y)),
        np.float64(at_surface),
        np.float64(scene["facing"]),
        _velocity(np.float64(track["velocity_x"])),
        _velocity(np.float64(track["velocity_y"])),
        torpedo,
        torpedo_dx / _COARSE_X,
        patrol,
        patrol_dx / _COARSE_X,
        patrol * _bump(patrol_dx),
        2 * oxygen(track) - 1,
        max(0.0, 1 - oxygen(track) / _LOW_OXYGEN),
        track["divers"] / g.FULL_LOAD,
        np.float64(track["divers"] == 0),
        np.float64(track["divers"] == g.FULL_LOAD),
        np.float64(track["dying"]),
        np.float64(track["rescuing"]),
        np.float64(at_surface and not busy and oxygen(track) < 1),
        diver,
        diver_dx / _COARSE_X,
        diver * offset_y(track, lane) / _COARSE_Y,
        diver * math.exp(-4 * track["diver_distance"]),
    )


@register_jitable
def _lane(scene: np.void, track: np.void, lane: int) -> tuple[float, ...]:
    enemy = np.float64(scene["enemies"][lane] > 0)
    velocity = track["enemy_velocity"][lane]
    left = right = math.inf
    threat = 0.0
    for slot in range(scene["enemies"][lane]):
        dx = offset_x(track, scene["enemy_x"][lane, slot])
        left, right = (min(left, -dx), right) if dx < 0 else (left, min(right, dx))
        threat = max(threat, _threat(dx, velocity))
    top, bottom = scene["enemy_top"][lane], scene["enemy_bottom"][lane]
    torpedo_row = track["y"] + g.TORPEDO_TOP
    ahead = right if scene["facing"] > 0 else left
    diver, diver_dx = _sighting(track, track["diver_x"][lane])
    missile, missile_dx = _sighting(track, track["missile_x"][lane])
    return (
        offset_y(track, lane) / _COARSE_Y,
        math.tanh(offset_y(track, lane) / _FINE_Y),
        scene["enemies"][lane] / 2,
        np.float64(scene["enemy_is_submarine"][lane]),
        enemy * _velocity(velocity),
        enemy * math.tanh(((top + bottom) / 2 - torpedo_row) / _FINE_Y),
        max(0.0, 1 - left / g.WIDTH),
        _nearness(left),
        max(0.0, 1 - right / g.WIDTH),
        _nearness(right),
        threat,
        np.float64(ahead < math.inf and top <= torpedo_row <= bottom),
        diver,
        diver_dx / _COARSE_X,
        math.tanh(diver_dx / _FINE_X),
        diver * _velocity(track["diver_velocity"][lane]),
        missile,
        missile_dx / _COARSE_X,
        missile * _bump(missile_dx),
        missile * _velocity(track["missile_velocity"][lane] / 2),
        missile * _threat(missile_dx, track["missile_velocity"][lane]),
    )


@register_jitable
def _rank(track: np.void, lane: int) -> int:
    """The number of lanes that are nearer. Offsets end in a half and lanes do not, so there is no tie."""
    rank = 0
    for other in range(g.LANES):
        rank += abs(offset_y(track, other)) < abs(offset_y(track, lane))
    return rank


@register_jitable
def _sighting(track: np.void, left: int) -> tuple[float, float]:
    """1 and the sprite's offset, or zeros when it is absent."""
    return (0.0, 0.0) if left == ABSENT else (1.0, offset_x(track, left))


@register_jitable
def _velocity(pixels: float) -> float:
    """Nearly linear at the first levels' speeds, and bounded at the last's."""
    return 2 * math.tanh(pixels / (1.5 * g.SUBMARINE_SPEED))


@register_jitable
def _nearness(distance: float) -> float:
    """1 at contact and 0 far off. It goes on rising while a sprite passes above or below the submarine."""
    return math.exp((_CONTACT - distance) / (1.5 * _FINE_X))


@register_jitable
def _bump(dx: float) -> float:
    """Nearness, signed by the side."""
    return math.copysign(_nearness(abs(dx)), dx)


@register_jitable
def _threat(dx: float, velocity: float) -> float:
    """1 for a sprite in the submarine's columns, less the more steps it is from them, 0 if it recedes."""
    gap = abs(dx) - _CONTACT
    if gap <= 0:
        return 1.0
    return math.exp(-gap / abs(velocity) / _THREAT_STEPS) if dx * velocity < 0 else 0.0
