"""What it takes several frames to know: the steady count of divers, events, and how things move."""

import math

import numpy as np
from numba.extending import register_jitable

from tidqn.models.compiling import cached_njit
from tidqn.plugins.seaquest import geometry as g
from tidqn.plugins.seaquest.screen import ABSENT

TRACK = np.dtype(
    [
        ("divers", "i8"),
        ("oxygen_bar", "i8"),
        ("dying", "i8"),
        ("rescuing", "i8"),
        ("x", "i8"),
        ("y", "i8"),
        ("velocity_x", "i8"),
        ("velocity_y", "i8"),
        ("diver_lane", "i8"),
        ("diver_distance", "f8"),
        ("enemies", "i8", (g.LANES,)),
        ("enemy_x", "i8", (g.LANES, g.SLOTS)),
        ("enemy_speed", "f8"),
        ("enemy_velocity", "f8", (g.LANES,)),
        ("diver_x", "i8", (g.LANES,)),
        ("diver_velocity", "f8", (g.LANES,)),
        ("missile_x", "i8", (g.LANES,)),
        ("missile_speed", "f8"),
        ("missile_velocity", "f8", (g.LANES,)),
        ("patrol_x", "i8"),
        ("patrol_speed", "f8"),
    ]
)
"""One game's memory. `x` and `y` are where the submarine was last seen, and `diver_lane` holds the nearest
diver. Velocities are in pixels a step; each speed is the latest of any lane, as a guess for a newcomer."""

_START_X = 76
_FIRST_ENEMY_SPEED, _FIRST_MISSILE_SPEED, _FIRST_DIVER_SPEED = 1.5, 4.0, 0.75
_LONGEST_MOVE = 32
"""A longer jump in one step is a new object."""
_LARGEST_SURPRISE = 12
"""An enemy this far from where it was expected is another member of its formation, or a newcomer."""
_MOST_PICKUPS = 2
"""The submarine can touch two lanes at once."""
_FARTHEST = math.hypot(g.WIDTH, g.BOTTOM_ROW - g.SURFACE_ROW)


@cached_njit(nogil=True)
def advance(scenes: np.ndarray, first: np.ndarray, tracks: np.ndarray, facts: np.ndarray) -> None:
    """Bring `tracks`, [N] of `TRACK`, up to `scenes`, and fill `facts`, [len(columns.TRACKED), N]."""
    for index in range(len(scenes)):
        scene, track = scenes[index], tracks[index]
        if first[index]:
            _open_game(scene, track)
        pickup, rescue, death, diver_lost = _follow_player(scene, track)
        divers = enemies = missiles = 0
        for lane in range(g.LANES):
            _follow_missile(scene, track, lane)
            _follow_enemies(scene, track, lane)
            _follow_diver(scene, track, lane)
            divers += scene["diver_x"][lane] != ABSENT
            enemies += scene["enemies"][lane]
            missiles += scene["missile_x"][lane] != ABSENT
        _follow_patrol(scene, track)
        _find_nearest_diver(track)
        values = (
            np.float64(track["divers"]),
            np.float64(scene["divers_shown"]),
            oxygen(track),
            np.float64(pickup),
            np.float64(rescue),
            np.float64(death),
            np.float64(diver_lost),
            np.float64(track["rescuing"]),
            np.float64(track["dying"]),
            np.float64(track["x"]),
            np.float64(track["y"]),
            depth(track),
            np.float64(track["y"] == g.SURFACE_ROW),
            np.float64(divers),
            np.float64(enemies + (scene["patrol_x"] != ABSENT)),
            np.float64(missiles),
            track["diver_distance"],
        )
        for row in range(len(values)):
            facts[row, index] = values[row]


@register_jitable
def oxygen(track: np.void) -> float:
    """The share of a full tank. The bar cannot show the last unit, which is there at the surface."""
    topped_up = track["oxygen_bar"] == g.OXYGEN_WIDTH and track["y"] == g.SURFACE_ROW
    return 1.0 if topped_up else track["oxygen_bar"] / g.FULL_OXYGEN


@register_jitable
def depth(track: np.void) -> float:
    return (track["y"] - g.SURFACE_ROW) / (g.BOTTOM_ROW - g.SURFACE_ROW)


@register_jitable
def offset_x(track: np.void, left: int) -> float:
    """From the submarine's centre to that of a sprite with this left column."""
    return left + g.SPRITE_WIDTH / 2 - track["x"] - g.SUBMARINE_WIDTH / 2


@register_jitable
def offset_y(track: np.void, lane: int) -> float:
    """From the submarine's centre down to a lane's, which is also that of its diver."""
    centre = g.BOTTOM_LANE_ROW - lane * g.LANE_SPACING + g.DIVER_TOP + g.DIVER_HEIGHT / 2
    return centre - track["y"] - g.SUBMARINE_HEIGHT / 2


@register_jitable
def _open_game(scene: np.void, track: np.void) -> None:
    """Remember a past just like the present, so that an opening frame raises no event."""
    dying = scene["submarine_x"] == ABSENT
    track["x"] = _START_X if dying else scene["submarine_x"]
    track["y"] = g.SURFACE_ROW if dying else scene["submarine_y"]
    track["dying"], track["rescuing"] = dying, False
    track["divers"] = scene["divers_shown"]
    track["oxygen_bar"] = scene["oxygen_bar"]
    track["enemy_speed"], track["missile_speed"] = _FIRST_ENEMY_SPEED, _FIRST_MISSILE_SPEED
    track["patrol_x"], track["patrol_speed"] = ABSENT, 0.0
    for lane in range(g.LANES):
        track["enemies"][lane], track["enemy_velocity"][lane] = 0, 0.0
        track["diver_x"][lane] = track["missile_x"][lane] = ABSENT


@register_jitable
def _follow_player(scene: np.void, track: np.void) -> tuple[int, bool, bool, bool]:
    """Returns the divers picked up, and whether there was a rescue, a death and the loss of a diver."""
    # The submarine leaves its own colour on the frame of the hit, whatever the cause, until it respawns.
    dying = scene["submarine_x"] == ABSENT
    death = dying and not track["dying"]

    # Only a full load blinks, and the count falls one at a time, so a row that goes blank is a full one.
    divers = scene["divers_shown"]
    if divers == 0 and track["divers"] >= g.FULL_LOAD - _MOST_PICKUPS:
        divers = g.FULL_LOAD
    gained = divers - track["divers"]
    pickup = gained if 0 < gained <= _MOST_PICKUPS else 0

    # Surfacing with a full tank pays nothing, and the patrol can strike on arrival. The payout is certain
    # once the tank drains faster than it does under water, or drains at all on a second step there.
    drained = track["oxygen_bar"] - scene["oxygen_bar"]
    stayed = track["y"] == g.SURFACE_ROW and drained > 0
    emptied = track["y"] == g.SURFACE_ROW and gained < 0
    loaded = track["divers"] == g.FULL_LOAD and not track["dying"] and not track["rescuing"]
    rescue = loaded and scene["submarine_y"] == g.SURFACE_ROW and (drained > 1 or stayed or emptied)
    rescuing = rescue or track["rescuing"] > 0
    diver_lost = gained < 0 and not rescuing

    moved = not dying and not track["dying"]
    track["velocity_x"] = scene["submarine_x"] - track["x"] if moved else 0
    track["velocity_y"] = scene["submarine_y"] - track["y"] if moved else 0
    if not dying:
        track["x"], track["y"] = scene["submarine_x"], scene["submarine_y"]
    track["divers"], track["oxygen_bar"] = divers, scene["oxygen_bar"]
    track["dying"], track["rescuing"] = dying, rescuing and divers > 0
    return pickup, rescue, death, diver_lost


@register_jitable
def _follow_enemies(scene: np.void, track: np.void, lane: int) -> None:
    count, velocity = scene["enemies"][lane], track["enemy_velocity"][lane]
    # The members of a formation look alike, so the true move is the one nearest to the expected.
    move = math.inf
    for now in range(count):
        for before in range(track["enemies"][lane]):
            candidate = scene["enemy_x"][lane, now] - track["enemy_x"][lane, before]
            if abs(candidate - velocity) < abs(move - velocity):
                move = candidate
    if abs(move - velocity) <= _LARGEST_SURPRISE:
        track["enemy_velocity"][lane] = _smooth(velocity, move)
        if move != 0:
            track["enemy_speed"] = abs(track["enemy_velocity"][lane])
    elif count > 0:
        track["enemy_velocity"][lane] = _inwards(scene["enemy_x"][lane, 0]) * track["enemy_speed"]
    track["enemies"][lane] = count
    for slot in range(count):
        track["enemy_x"][lane, slot] = scene["enemy_x"][lane, slot]


@register_jitable
def _follow_diver(scene: np.void, track: np.void, lane: int) -> None:
    x, before = scene["diver_x"][lane], track["diver_x"][lane]
    if before != ABSENT and abs(x - before) <= _LONGEST_MOVE:
        track["diver_velocity"][lane] = _smooth(track["diver_velocity"][lane], np.float64(x - before))
    else:
        track["diver_velocity"][lane] = _inwards(x) * _FIRST_DIVER_SPEED
    track["diver_x"][lane] = x


@register_jitable
def _follow_missile(scene: np.void, track: np.void, lane: int) -> None:
    x, before = scene["missile_x"][lane], track["missile_x"][lane]
    velocity = track["missile_velocity"][lane]
    if x == ABSENT and before != ABSENT:
        # A missile passes behind the submarines ahead of the one that fired it.
        expected = before + round(velocity)
        for slot in range(scene["enemies"][lane]):
            near = abs(expected - scene["enemy_x"][lane, slot]) <= g.SPRITE_WIDTH // 2
            if near and scene["enemy_is_submarine"][lane] and 0 < expected < g.WIDTH:
                x = expected
    elif x != ABSENT:
        heading = track["enemy_velocity"][lane]
        direction = math.copysign(1.0, heading) if heading != 0 else _inwards(x)
        if before != ABSENT and 0 < (x - before) * direction <= _LONGEST_MOVE:
            track["missile_speed"] = _smooth(track["missile_speed"], np.float64(abs(x - before)))
        track["missile_velocity"][lane] = direction * track["missile_speed"]
    track["missile_x"][lane] = x


@register_jitable
def _follow_patrol(scene: np.void, track: np.void) -> None:
    """It always sails left. Its speed is 0 until a game has shown it."""
    move = track["patrol_x"] - scene["patrol_x"]
    if scene["patrol_x"] != ABSENT and 0 < move <= _LARGEST_SURPRISE:
        track["patrol_speed"] = _smooth(track["patrol_speed"], np.float64(move))
    track["patrol_x"] = scene["patrol_x"]


@register_jitable
def _find_nearest_diver(track: np.void) -> None:
    track["diver_lane"], track["diver_distance"] = ABSENT, 1.0
    for lane in range(g.LANES):
        if track["diver_x"][lane] != ABSENT:
            distance = math.hypot(offset_x(track, track["diver_x"][lane]), offset_y(track, lane)) / _FARTHEST
            if distance < track["diver_distance"]:
                track["diver_lane"], track["diver_distance"] = lane, distance


@register_jitable
def _smooth(velocity: float, move: float) -> float:
    """Moves are whole pixels and speeds are not, so moves are averaged. A turn counts at once."""
    return move if move * velocity < 0 else (velocity + move) / 2


@register_jitable
def _inwards(x: int) -> float:
    """The direction of something that has just come in by the nearer edge."""
    return 1.0 if x < g.WIDTH // 2 else -1.0
