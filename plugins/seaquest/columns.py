"""The names of the facts and of the network's inputs, in the order in which the kernels write them."""

from tidqn.plugins.seaquest.geometry import LANES

TRACKED = (
    "divers",
    "divers_shown",
    "oxygen",
    "pickup",
    "rescue",
    "death",
    "diver_lost",
    "rescuing",
    "dying",
    "submarine_x",
    "submarine_y",
    "depth",
    "at_surface",
    "divers_visible",
    "enemies_visible",
    "missiles_visible",
    "diver_distance",
)

MOVES = {
    "still": (0, 0),
    "up": (0, -1),
    "down": (0, 1),
    "left": (-1, 0),
    "right": (1, 0),
    "up_left": (-1, -1),
    "up_right": (1, -1),
    "down_left": (-1, 1),
    "down_right": (1, 1),
}

FACTS = (*TRACKED, *(f"clearance_{move}" for move in MOVES), "clearance")

PLAYER_INPUTS = (
    "x",
    "depth",
    "near_surface",
    "at_surface",
    "facing",
    "velocity_x",
    "velocity_y",
    "torpedo",
    "torpedo_dx",
    "patrol",
    "patrol_dx",
    "patrol_dx_fine",
    "oxygen",
    "oxygen_low",
    "divers",
    "empty",
    "full",
    "dying",
    "rescuing",
    "refilling",
    "nearest_diver",
    "nearest_diver_dx",
    "nearest_diver_dy",
    "nearest_diver_near",
)

LANE_INPUTS = (
    "dy",
    "dy_fine",
    "enemies",
    "enemy_is_submarine",
    "enemy_velocity",
    "enemy_dy_fine",
    "enemy_left",
    "enemy_left_fine",
    "enemy_right",
    "enemy_right_fine",
    "enemy_threat",
    "enemy_in_sights",
    "diver",
    "diver_dx",
    "diver_dx_fine",
    "diver_velocity",
    "missile",
    "missile_dx",
    "missile_dx_fine",
    "missile_velocity",
    "missile_threat",
)

INPUTS = PLAYER_INPUTS + tuple(f"lane{rank}_{name}" for rank in range(LANES) for name in LANE_INPUTS)
"""`lane0` is the lane nearest to the submarine, and `lane3` the farthest."""
