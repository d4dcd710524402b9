"""Follows boxes from frame to frame, to know their velocities and where they are while hidden.

A track is a row of numbers. Those that come in pairs are across and then down.
"""

import math

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit

LOW, HIGH, VELOCITY, SIGHTINGS, MISSED, SHOWN, CHANGE, FIELDS = 0, 2, 4, 6, 7, 8, 9, 10
"""`SHOWN` is 1 if the object counts as being there. `CHANGE` is 1 if it moved, and -1 if it stopped dead."""
MEMORY = 4
"""Steps for which a lost object can be known again, unless its kind flickers for longer."""
LONGEST_MERGE = 8
JUMP = 0.25
"""A longer step than this share of the image is not a move."""
_JITTER, _SMOOTHING = 1.5, 0.35
_NONE, _MERGED = -1, -2


@cached_njit(nogil=True)
def follow(
    boxes: np.ndarray,
    counts: np.ndarray,
    habits: np.ndarray,
    size: np.ndarray,
    tracks: np.ndarray,
    held: np.ndarray,
) -> None:
    """Update `tracks` [N, K, M, FIELDS], of which `held` [N, K] are in use. `habits` has each kind's speed
    and flicker."""
    for index in range(len(tracks)):
        _follow_player(tracks[index, 0], boxes[index, 0, : counts[index, 0]], habits[0, 1], size)
        held[index, 0] = 1
        for kind in range(1, tracks.shape[1]):
            found, own = boxes[index, kind, : counts[index, kind]], tracks[index, kind]
            if len(found) > len(own):
                found = _nearest(found, tracks[index, 0], len(own))
            held[index, kind] = _renew(own, held[index, kind], found, habits[kind], size)
        _show_covered(tracks[index], held[index])


@register_jitable
def centre(rows: np.ndarray, row: int, axis: int) -> float:
    return (rows[row, LOW + axis] + rows[row, HIGH + axis]) / 2


@register_jitable
def extent(rows: np.ndarray, row: int, axis: int) -> float:
    return rows[row, HIGH + axis] - rows[row, LOW + axis]


@register_jitable
def offset(rows: np.ndarray, row: int, others: np.ndarray, other: int, axis: int) -> float:
    """Of the first box's centre from the other's."""
    return centre(rows, row, axis) - centre(others, other, axis)


@register_jitable
def distance(rows: np.ndarray, row: int, player: np.ndarray) -> float:
    return math.hypot(offset(rows, row, player, 0, 0), offset(rows, row, player, 0, 1))


@register_jitable
def gap_along(rows: np.ndarray, row: int, others: np.ndarray, other: int, axis: int) -> float:
    """Between two boxes. It is negative where they overlap."""
    after = rows[row, LOW + axis] - others[other, HIGH + axis]
    return max(after, others[other, LOW + axis] - rows[row, HIGH + axis])


@register_jitable
def _put(own: np.ndarray, track: int, found: np.ndarray, box: int) -> None:
    for edge in range(VELOCITY):  # numba takes three seconds to compile the assignment of a slice.
        own[track, edge] = found[box, edge]


@register_jitable
def _nearest(found: np.ndarray, player: np.ndarray, most: int) -> np.ndarray:
    distances, nearest = np.empty(len(found)), np.empty((most, VELOCITY))
    for box in range(len(found)):
        distances[box] = distance(found, box, player)
    for rank in range(most):
        box = int(distances.argmin())
        distances[box] = np.inf
        _put(nearest, rank, found, box)
    return nearest


@register_jitable
def _follow_player(own: np.ndarray, found: np.ndarray, flicker: float, size: np.ndarray) -> None:
    """Of several boxes it is one nearby with many pixels. While it is lost, it stays where it was."""
    chosen, best = -1, 0.0
    for box in range(len(found)):
        away = abs(offset(found, box, own, 0, 0)) + abs(offset(found, box, own, 0, 1))
        worth = found[box, 4] / (JUMP * size[0] + away * (own[0, SIGHTINGS] > 0))
        if worth > best:
            chosen, best = box, worth
    known = chosen >= 0 and own[0, SIGHTINGS] > 0 and own[0, MISSED] == 0
    for axis in range(2):
        move = 0.0
        if known:
            speed = own[0, VELOCITY + axis]
            low, high = found[chosen, axis] - own[0, axis], found[chosen, HIGH + axis] - own[0, HIGH + axis]
            move = speed + _shift(low - speed, high - speed, False)
        own[0, VELOCITY + axis] = move if abs(move) <= JUMP * size[axis] else 0.0
    if chosen >= 0:
        _put(own, 0, found, chosen)
    own[0, SIGHTINGS] += chosen >= 0
    own[0, MISSED] = 0 if chosen >= 0 else own[0, MISSED] + 1
    own[0, SHOWN] = own[0, SIGHTINGS] > 0 and own[0, MISSED] <= flicker


@register_jitable
def _shift(low: float, high: float, is_new: bool) -> float:
    """From how far each edge is from where it was expected. When something hides a part of an object, only
    one edge is true: the expected one, or for an object that is coming into view, the one that moves."""
    if abs(low - high) <= 1:
        return (low + high) / 2
    return low if (abs(low) < abs(high)) != is_new else high


@register_jitable
def _match(own: np.ndarray, found: np.ndarray, speed: float, size: np.ndarray) -> tuple[np.ndarray, ...]:
    """Move each track on, and pair it with its nearest box, unless another track is nearer to that.

    Returns each track's box and each box's track."""
    matches, claims = np.empty(len(own), np.int64), np.empty(len(found), np.int64)
    for track in range(len(own)):
        matches[track] = _NONE
        for edge in range(4):
            own[track, edge] += own[track, VELOCITY + edge % 2]
    for box in range(len(found)):
        claims[box], inside = _NONE, 0
        for track in range(len(own)):
            inside += _is_part(own, track, found, box)
        for track in range(len(own) * (inside > 1)):
            if _is_part(own, track, found, box):
                matches[track] = claims[box] = _MERGED
    alone = len(own) == len(found) == 1 and own[0, MISSED] == 0
    reach = max(speed, JUMP * size[0] / 2) if alone else speed
    for track in range(len(own)):
        nearest, least = _NONE, np.inf
        for box in range(len(found) * (matches[track] == _NONE)):
            cost = _cost(own, track, found, box, reach, size)
            if cost < least and claims[box] != _MERGED:
                nearest, least = box, cost
        if nearest >= 0:
            rival = claims[nearest]
            if rival == _NONE or least < _cost(own, rival, found, nearest, reach, size):
                if rival != _NONE:
                    matches[rival] = _NONE
                matches[track], claims[nearest] = nearest, track
    return matches, claims


@register_jitable
def _is_part(own: np.ndarray, track: int, found: np.ndarray, box: int) -> bool:
    return (
        found[box, LOW] <= centre(own, track, 0) <= found[box, HIGH]
        and found[box, LOW + 1] <= centre(own, track, 1) <= found[box, HIGH + 1]
        and own[track, SIGHTINGS] > 2
        and own[track, MISSED] < LONGEST_MERGE
    )


@register_jitable
def _cost(own: np.ndarray, track: int, found: np.ndarray, box: int, reach: float, size: np.ndarray) -> float:
    """Within reach is also where a bounce would have taken it, and what lies round the image's edge."""
    total = 0.0
    for axis in range(2):
        away = abs(offset(found, box, own, track, axis))
        away = min(away, abs(size[axis] - away))
        if away > reach + 2 * abs(own[track, VELOCITY + axis]):
            return np.inf
        total += away
    return total + own[track, MISSED]


@register_jitable
def _renew(own: np.ndarray, held: int, found: np.ndarray, habit: np.ndarray, size: np.ndarray) -> int:
    """Correct the tracks that were seen, drop those long lost, and start new ones. Returns their number."""
    matches, claims = _match(own[:held], found, habit[0], size)
    kept, room, flicker = 0, len(own) - len(found), habit[1]
    for track in range(held):
        if matches[track] >= 0:
            _correct(own, track, found, matches[track], size)
        else:
            own[track, MISSED], own[track, CHANGE], room = own[track, MISSED] + 1, 0, room - 1
            own[track, SHOWN] = matches[track] == _MERGED or own[track, MISSED] <= flicker
            if room < 0 or not (own[track, SHOWN] or own[track, MISSED] <= MEMORY):
                room += 1
                continue
        for field in range(FIELDS):
            own[kept, field] = own[track, field]
        kept += 1
    for box in range(len(found)):
        if claims[box] == _NONE:
            own[kept] = 0
            _put(own, kept, found, box)
            own[kept, SIGHTINGS] = own[kept, SHOWN] = 1
            kept += 1
    return kept


@register_jitable
def _correct(own: np.ndarray, track: int, found: np.ndarray, box: int, size: np.ndarray) -> None:
    is_new, was, now = own[track, SIGHTINGS] == 1, 0.0, 0.0
    for axis in range(2):
        low, high = found[box, axis] - own[track, axis], found[box, HIGH + axis] - own[track, HIGH + axis]
        error = 0.0 if abs(low) > size[axis] / 2 else _shift(low, high, is_new) / (1 + own[track, MISSED])
        velocity = own[track, VELOCITY + axis]
        was, now = max(was, abs(velocity)), max(now, abs(velocity + error))
        own[track, VELOCITY + axis] += error * (1.0 if is_new or abs(error) > _JITTER else _SMOOTHING)
    _put(own, track, found, box)
    own[track, CHANGE] = 1 if now > 0.75 else -1 if was > 0.9 else 0
    own[track, SIGHTINGS], own[track, MISSED], own[track, SHOWN] = own[track, SIGHTINGS] + 1, 0, 1


@register_jitable
def _show_covered(tracks: np.ndarray, held: np.ndarray) -> None:
    """A lost object is still there if another kind's, which was just seen, would hide it."""
    for kind in range(1, len(tracks)):
        for track in range(held[kind]):
            for other in range(len(tracks) * (tracks[kind, track, SHOWN] == 0)):
                for cover in range(held[other] * (other != kind)):
                    hides = tracks[other, cover, MISSED] == 0
                    for axis in range(2):
                        hides &= tracks[other, cover, LOW + axis] <= tracks[kind, track, LOW + axis] + 1
                        hides &= tracks[other, cover, HIGH + axis] >= tracks[kind, track, HIGH + axis] - 1
                    tracks[kind, track, SHOWN] = max(tracks[kind, track, SHOWN], hides)
