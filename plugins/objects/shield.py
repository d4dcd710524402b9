"""Which actions leave the player a way out, if everything that it avoids keeps its velocity.

An action lasts one step. Then the player escapes by any move, for one step or to the horizon. Each such plan
is tried three times: as planned, with the last action sticking, and with this one sticking. Its risk is how
far it comes within the margins. The actions whose best plan has the least risk are allowed, so one always is.
"""

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit
from tidqn.plugins.objects.motion import Motion
from tidqn.plugins.objects.tracks import SHOWN, VELOCITY, centre, extent, gap_along, offset

HORIZON = 5
_LOOKS = 2
"""For each step."""
_FADING = 0.93
"""For each look: what lies further ahead is less sure."""
_ON_TIME = 4.0
"""The weight of a plan's risk when no action sticks."""
_NUMBER = 6

Axis = tuple[float, float, float, float]
"""The last action's velocity, the lag, and the room that the player has back and on."""


@cached_njit(nogil=True)
def judge(
    tracks: np.ndarray, avoided: np.ndarray, margins: np.ndarray, going: np.ndarray, motion: Motion
) -> np.ndarray:
    """[N, A]: -1 for an allowed action, and else the place of what it would come too near, in a row's
    flattened tracks. `avoided` [N, K] counts the tracks to avoid, and `going` [N, 2] is the last velocity."""
    velocity, hazards = motion.velocity, np.empty((tracks.shape[1] * tracks.shape[2], 7))
    risks, twins = np.empty(len(velocity)), np.arange(len(velocity))
    for action in range(len(velocity)):
        for earlier in range(action, -1, -1):
            if velocity[earlier, 0] == velocity[action, 0] and velocity[earlier, 1] == velocity[action, 1]:
                twins[action] = earlier
    escapes = velocity[twins == np.arange(len(twins))]
    fastest = max(np.abs(velocity[:, 0])), max(np.abs(velocity[:, 1]))
    causes = np.full((len(tracks), len(velocity)), -1)
    for index in range(len(tracks)):
        player = tracks[index, 0]
        near = hazards[: _gather(tracks[index], avoided[index], margins, fastest, hazards)]
        if len(near) == 0 or not player[0, SHOWN]:
            continue
        axes = _axis(player, going[index], motion, 0), _axis(player, going[index], motion, 1)
        for action in range(len(velocity)):
            if twins[action] == action:
                risks[action], causes[index, action] = _best_plan(near, velocity[action], escapes, axes)
            risks[action], causes[index, action] = risks[twins[action]], causes[index, twins[action]]
        least = min(risks)
        for action in range(len(velocity)):
            if risks[action] <= least + 1e-6:
                causes[index, action] = -1
    return causes


@register_jitable
def _axis(player: np.ndarray, going: np.ndarray, motion: Motion, axis: int) -> Axis:
    place, bounds = centre(player, 0, axis), motion.bounds[axis]
    return going[axis], motion.lag[axis], min(bounds[0] - place, 0.0), max(bounds[1] - place, 0.0)


@register_jitable
def _gather(
    tracks: np.ndarray, avoided: np.ndarray, margins: np.ndarray, fastest: tuple, hazards: np.ndarray
) -> int:
    """Those within reach. Each has its offset, the offset at which its margin begins, and its velocity."""
    count, player = 0, tracks[0]
    for kind in range(1, len(tracks)):
        own = tracks[kind]
        for track in range(avoided[kind]):
            matters = own[track, SHOWN] > 0
            for axis in range(2):
                speed, margin = own[track, VELOCITY + axis], margins[kind, axis]
                reach = margin + HORIZON * (fastest[axis] + abs(speed))
                matters &= gap_along(own, track, player, 0, axis) < reach
                hazards[count, axis] = offset(own, track, player, 0, axis)
                hazards[count, 2 + axis] = (extent(own, track, axis) + extent(player, 0, axis)) / 2 + margin
                hazards[count, 4 + axis] = speed
            hazards[count, _NUMBER] = kind * tracks.shape[1] + track
            count += matters
    return count


@register_jitable
def _best_plan(
    hazards: np.ndarray, move: np.ndarray, escapes: np.ndarray, axes: tuple[Axis, Axis]
) -> tuple[float, int]:
    least, cause = np.inf, -1
    for plan in range(2 * len(escapes)):
        escape, end = plan // 2, float(HORIZON if plan % 2 else 2)
        total, heaviest, culprit = 0.0, 0.0, -1
        for sticking in range(3):
            risk, nearest = 0.0, -1
            for look in range(1, _LOOKS * HORIZON + 1):
                time = look / _LOOKS
                x = _place(time, move[0], escapes[escape, 0], end, sticking, axes[0])
                y = _place(time, move[1], escapes[escape, 1], end, sticking, axes[1])
                for one in range(len(hazards)):
                    across = hazards[one, 2] - abs(hazards[one, 0] + hazards[one, 4] * time - x)
                    depth = min(across, hazards[one, 3] - abs(hazards[one, 1] + hazards[one, 5] * time - y))
                    if depth > risk and depth * _FADING**look > risk:
                        risk, nearest = depth * _FADING**look, int(hazards[one, _NUMBER])
            risk *= 1.0 if sticking else _ON_TIME
            total += risk
            if risk > heaviest:
                heaviest, culprit = risk, nearest
            if total >= least:
                break
        if total < least:
            least, cause = total, culprit
        if least == 0:
            break
    return least, cause


@register_jitable
def _place(time: float, move: float, escape: float, end: float, sticking: int, axis: Axis) -> float:
    """`sticking` is 1 for the last action, and 2 for this one."""
    going, lag, low, high = axis
    begins, late = lag if sticking == 1 else 0.0, lag if sticking == 2 else 0.0
    place = min(max(going * min(time, begins), low), high)
    place = min(max(place + move * max(min(time, 1 + late) - begins, 0.0), low), high)
    return min(max(place + escape * max(min(time - late, end) - 1, 0.0), low), high)
