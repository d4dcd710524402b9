"""How actions move the player, from counts of what they did."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit
from tidqn.plugins.objects.tracks import FIELDS, JUMP, MISSED, SIGHTINGS, VELOCITY, centre

_LAGS = 4
"""A lag is counted in these parts of a step."""
_COVERED = 0.97
"""The share of changes of action that the lag allows for."""
_FULL_SPEED = 0.8
"""The quantile of an action's moves that counts as its speed. Shorter ones began late, or met a wall."""
_FEWEST = 4
_LIVE_STEPS = 4
"""A player that has stood for longer may be stuck, or the game paused, so it tells nothing."""


class Counts(NamedTuple):
    starts: np.ndarray
    """[A, 2, 3]: how often an action moved a player that was still on an axis back, not at all, or on."""
    lengths: np.ndarray
    """[A, 2, 2 R + 1]: the moves under each action, by length."""
    lags: np.ndarray
    """[2, _LAGS + 1]: how long a move went on after its action had ended."""
    places: np.ndarray
    """[2, pixels]: where moves took the player's centre."""
    walls: np.ndarray
    """[2, 2, pixels]: for each axis and side, the pushes that a place stopped, less twice those it let by."""


class Motion(NamedTuple):
    velocity: np.ndarray
    """[A, 2]: pixels a step."""
    lag: np.ndarray
    """[2]: the share of a step for which an earlier action may go on."""
    bounds: np.ndarray
    """[2, 2]: the lowest and the highest place of the centre, on each axis."""


class MotionLearner:
    def __init__(self, size: int, actions: int, image: np.ndarray) -> None:
        reach, side = int(JUMP * image.max()) + 1, int(image.max()) + 1
        shapes = (actions, 2, 3), (actions, 2, 2 * reach + 1), (2, _LAGS + 1), (2, side), (2, 2, side)
        self._counts = Counts(*(np.zeros(shape, np.int64) for shape in shapes))
        self.motion = Motion(np.zeros((actions, 2)), np.zeros(2), np.zeros((2, 2)))
        self._before = np.zeros((size, 1, FIELDS))
        self._history = np.zeros((size, 2), np.int64)
        """Each row's last action, and the steps for which its controls still count as live."""

    def learn(self, players: np.ndarray, action: np.ndarray, usable: np.ndarray) -> None:
        """`players` are the tracks [N, 1, FIELDS] that `action` led to."""
        action = action.astype(np.int64)
        _count(players, action, usable, self._before, self._history, self.motion, self._counts)
        self._before[:] = players
        _summarise(self._counts, self.motion)

    def get_state(self) -> dict[str, Any]:
        return {name: table.copy() for name, table in self._counts._asdict().items()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        for name, table in self._counts._asdict().items():
            table[...] = state[name]
        _summarise(self._counts, self.motion)


@cached_njit(nogil=True)
def _count(
    players: np.ndarray,
    actions: np.ndarray,
    usable: np.ndarray,
    before: np.ndarray,
    history: np.ndarray,
    motion: Motion,
    counts: Counts,
) -> None:
    reach = counts.lengths.shape[2] // 2
    for index in range(len(players)):
        now, then, action = players[index], before[index], actions[index]
        seen = usable[index] and now[0, MISSED] == 0 and now[0, SIGHTINGS] > 1
        moved = max(abs(now[0, VELOCITY]), abs(now[0, VELOCITY + 1])) >= 1
        live = _LIVE_STEPS if moved and seen else max(history[index, 1] - 1, 0) * seen
        for axis in range(2 * (live > 0)):
            move, last = int(now[0, VELOCITY + axis]), int(then[0, VELOCITY + axis])
            place = centre(now, 0, axis)
            blocked = not motion.bounds[axis, 0] + 1 < place < motion.bounds[axis, 1] - 1
            if last == 0 and (move or not blocked):
                counts.starts[action, axis, 1 + np.sign(move)] += 1
            counts.lengths[action, axis, reach + move] += 1
            wanted, earlier = motion.velocity[action, axis], motion.velocity[history[index, 0], axis]
            counts.places[axis, int(place)] += move * wanted > 0
            if wanted and move * wanted >= 0:
                counts.walls[axis, int(wanted > 0), int(centre(then, 0, axis))] += -2 if move else 1
            if earlier == last != 0 and wanted != earlier and not blocked:
                share = min(max((move - wanted) / (earlier - wanted), 0.0), 1.0)
                counts.lags[axis, round(share * _LAGS)] += 1
        history[index, 0], history[index, 1] = action, live


@cached_njit(nogil=True)
def _summarise(counts: Counts, motion: Motion) -> None:
    reach = counts.lengths.shape[2] // 2
    for axis in range(2):
        for action in range(len(motion.velocity)):
            back, still, on = counts.starts[action, axis]
            motion.velocity[action, axis] = 0
            if abs(on - back) >= max(_FEWEST, 0.3 * (back + still + on)):
                lengths = counts.lengths[action, axis]
                that_way = lengths[reach + 1 :] if on > back else lengths[reach - 1 :: -1]
                motion.velocity[action, axis] = (1 + _quantile(that_way, _FULL_SPEED)) * np.sign(on - back)
        motion.lag[axis] = _quantile(counts.lags[axis], _COVERED) / _LAGS
        reached = np.flatnonzero(counts.places[axis] > 1)
        if len(reached):
            motion.bounds[axis, 0], motion.bounds[axis, 1] = reached[0], reached[-1] + 0.5
        for side in range(2):  # One misreading can widen the places for good, but cannot move a wall.
            wall = counts.walls[axis, side].argmax()
            if counts.walls[axis, side, wall] >= 2 * _FEWEST:
                motion.bounds[axis, side] = wall + side / 2


@register_jitable
def _quantile(histogram: np.ndarray, share: float) -> int:
    left, place = share * histogram.sum(), 0
    while left > histogram[place]:
        left, place = left - histogram[place], place + 1
    return place
