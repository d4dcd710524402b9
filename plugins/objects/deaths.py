"""The moment at which a life is lost. A game's count of lives may fall only some 30 steps later."""

import numpy as np

from tidqn.models.compiling import cached_njit
from tidqn.plugins.objects.tracks import CHANGE, MISSED, SHOWN, VELOCITY, gap_along

TOUCHED, WAITING, LIVES, FIELDS = range(4)
_AFTER_TOUCH = 3
LONGEST_WAIT = 64
"""Steps from a hit within which a fall in lives is the same death."""


@cached_njit(nogil=True)
def notice(
    tracks: np.ndarray, held: np.ndarray, harmful: np.ndarray, lives: np.ndarray, state: np.ndarray
) -> np.ndarray:
    """A death is a touch of a `harmful` kind after which the player vanishes or all else stops dead, or a
    fall in lives that no such touch announced."""
    deaths = np.empty(len(tracks))
    for index in range(len(tracks)):
        own, player = state[index], tracks[index, 0]
        moved = stopped = False
        for kind in range(1, tracks.shape[1]):
            others = tracks[index, kind]
            for track in range(held[index, kind]):
                moved, stopped = moved or others[track, CHANGE] > 0, stopped or others[track, CHANGE] < 0
                touches = harmful[kind] and others[track, SHOWN] > 0 and player[0, MISSED] == 0
                for axis in range(2):
                    closing = abs(others[track, VELOCITY + axis] - player[0, VELOCITY + axis])
                    touches &= gap_along(others, track, player, 0, axis) <= min(closing, 4.0)
                if touches:
                    own[TOUCHED] = _AFTER_TOUCH
        hit = own[TOUCHED] > 0 and lives[index] > 0 and (player[0, SHOWN] == 0 or (stopped and not moved))
        fell = lives[index] < own[LIVES]
        deaths[index] = (hit or fell) and own[WAITING] == 0
        own[WAITING] = 0 if fell else LONGEST_WAIT if deaths[index] else max(own[WAITING] - 1, 0)
        own[TOUCHED], own[LIVES] = 0 if fell else max(own[TOUCHED] - 1, 0), lives[index]
    return deaths
