"""Tracks as facts for the graph, and as the network's input."""

import math

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit
from tidqn.plugins.objects.tracks import SHOWN, VELOCITY, centre, distance, extent, gap_along, offset

PLAYER_INPUTS, OBJECT_INPUTS = 15, 14
_COARSE, _FINE = (80.0, 48.0), (16.0, 8.0)
"""Scales of offsets, in pixels of an image whose longer side is `_SIDE`."""
_SIDE = 210


@cached_njit(nogil=True)
def describe(
    tracks: np.ndarray, held: np.ndarray, keep: np.ndarray, size: np.ndarray, headings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The facts [K, len(scene.FACTS), N] and the inputs."""
    inputs = np.zeros((len(tracks), PLAYER_INPUTS + OBJECT_INPUTS * keep.sum()), np.float32)
    side = max(size[0], size[1])
    absent = (0.0, -1.0, -1.0, 0.0, 0.0, 0.0, 0.0, math.hypot(size[0], size[1]), side, 0.0, 0.0)
    facts = np.empty((tracks.shape[1], len(absent), len(tracks)))
    distances, unit = np.empty(tracks.shape[2]), side / _SIDE
    for index in range(len(tracks)):
        player, column = tracks[index, 0], PLAYER_INPUTS
        _encode_player(player, size, unit, headings[index], inputs[index])
        for kind in range(tracks.shape[1]):
            own, count, values = tracks[index, kind], 0, absent
            for track in range(held[index, kind]):
                distances[track] = distance(own, track, player) if own[track, SHOWN] else np.inf
                count += own[track, SHOWN] > 0
            for rank in range(min(count, max(keep[kind], 1)) if kind else 1):
                track = int(distances[: held[index, kind]].argmin())
                distances[track] = np.inf
                if rank == 0:
                    values = _facts(own, track, player, count)
                if rank < keep[kind]:
                    _encode(own, track, player, unit, inputs[index, column + rank * OBJECT_INPUTS :])
            for fact in range(len(values)):
                facts[kind, fact, index] = values[fact]
            column += keep[kind] * OBJECT_INPUTS
    return facts, inputs


@register_jitable
def _facts(own: np.ndarray, track: int, player: np.ndarray, count: int) -> tuple[float, ...]:
    x, y = centre(own, track, 0), centre(own, track, 1)
    dx, dy = x - centre(player, 0, 0), y - centre(player, 0, 1)
    # Rounding errors would give a sign to the velocity of what stands still.
    vx, vy = round(own[track, VELOCITY], 9) + 0.0, round(own[track, VELOCITY + 1], 9) + 0.0
    gap = max(gap_along(own, track, player, 0, 0), gap_along(own, track, player, 0, 1))
    width, height = extent(own, track, 0), extent(own, track, 1)
    return float(count), x, y, dx, dy, vx, vy, math.hypot(dx, dy), gap, width, height


@register_jitable
def _speed(pixels: float) -> float:
    return 2 * math.tanh(pixels / 6)


@register_jitable
def _encode_player(
    player: np.ndarray, size: np.ndarray, unit: float, heading: np.ndarray, out: np.ndarray
) -> None:
    """For each axis: its place, also as two waves; its velocity; and the way that it last moved."""
    for axis in range(2):
        place, velocity = 2 * centre(player, 0, axis) / size[axis] - 1, player[0, VELOCITY + axis] / unit
        if abs(velocity) >= 1:
            heading[axis] = math.copysign(1.0, velocity)
        slow, fast = 2 * math.pi * place, 6 * math.pi * place
        waves = math.sin(slow) / 2, math.cos(slow) / 2, math.sin(fast) / 2, math.cos(fast) / 2
        values = (2 * place, _speed(velocity), heading[axis], *waves)
        for number in range(len(values)):
            out[len(values) * axis + number] = values[number]
    out[PLAYER_INPUTS - 1] = player[0, SHOWN]


@register_jitable
def _encode(own: np.ndarray, track: int, player: np.ndarray, unit: float, out: np.ndarray) -> None:
    """For each axis: its offset at two scales, and its velocity; its side and nearness if it is in line with
    the player; and if it approaches, how soon it will draw level, and by how much it will then miss."""
    gap = -np.inf
    for axis in range(2):
        along = offset(own, track, player, 0, axis) / unit
        aside = offset(own, track, player, 0, 1 - axis) / unit
        speed, drift = own[track, VELOCITY + axis] / unit, own[track, VELOCITY + 1 - axis] / unit
        apart = gap_along(own, track, player, 0, axis) / unit
        beside = gap_along(own, track, player, 0, 1 - axis) / unit
        in_line = math.copysign(math.exp(-abs(along) / 80 - max(beside + 2, 0.0) / 3), along)
        soon = miss = 0.0
        if along * speed < 0 and abs(speed) > 0.5:
            steps = max(apart, 0.0) / abs(speed)
            soon, miss = math.exp(-steps / 10), math.tanh((aside + drift * steps) / _FINE[0])
        values = along / _COARSE[axis], math.tanh(along / _FINE[axis]), _speed(speed), in_line, soon, miss
        for number in range(len(values)):
            out[len(values) * axis + number] = values[number]
        gap = max(gap, apart)
    out[OBJECT_INPUTS - 2], out[OBJECT_INPUTS - 1] = 1.0, math.exp(-max(gap, 0.0) / 12)
