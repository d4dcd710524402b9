"""Reads Freeway's screen. It works installed, or as a file: `--plugins path/to/freeway.py`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np

from tidqn import Context, Plugin, Step, UserError, hookimpl

CHICKEN_RED = 252
CHICKEN_COLUMNS = slice(44, 52)
CHICKEN_X = 48
CENTRE_LINES = [102, 104]
"""These rows have the chicken's colour."""
START_ROW, GOAL_ROW = 191, 19
ROAD_RED = 142
LANE_ROWS = np.arange(175, 30, -16)
"""The middle of each lane, from the bottom."""
LANE_SPEEDS = np.array([1 / 5, 1 / 4, 1 / 3, 1 / 2, 1, -1, -1 / 2, -1 / 3, -1 / 4, -1 / 5]) * 4
"""Pixels to the right in a step."""
WIDTH, MARGIN = 160, 8


def find_chicken(frames: np.ndarray) -> np.ndarray:
    """[N]: the row of the chicken's middle. A game's first frame does not show it yet."""
    rows = (frames[:, :, CHICKEN_COLUMNS, 0] == CHICKEN_RED).any(axis=2)
    rows[:, CENTRE_LINES] = False
    middle = rows @ np.arange(rows.shape[1]) / np.maximum(rows.sum(axis=1), 1)
    return np.where(rows.any(axis=1), middle, START_ROW)


def find_cars(frames: np.ndarray) -> np.ndarray:
    """[N, 10]: the column of each lane's car. One that is hidden in the black margin reads 0."""
    red = frames[..., 0][:, LANE_ROWS, MARGIN:]
    car = (red != ROAD_RED) & (red != CHICKEN_RED)
    return car @ np.arange(MARGIN, WIDTH) / np.maximum(car.sum(axis=2), 1)


class Freeway(Plugin):
    """Reads Freeway's screen: the chicken and the ten cars."""

    supplies = ("height",)
    environments = ("ALE/Freeway-v*",)
    graphs: ClassVar[Mapping[str, Path]] = {"freeway": Path(__file__).with_name("graph.yaml")}

    @hookimpl
    def setup(self, context: Context) -> None:
        if context.env.game != "freeway":
            raise UserError(f"The freeway plugin cannot read {context.env.id}. Give --env ALE/Freeway-v5.")

    @hookimpl
    def extract_facts(self, step: Step) -> Mapping[str, np.ndarray]:
        """`height` runs from 0 at the near kerb to 1 at the far one."""
        return {"height": (START_ROW - find_chicken(step.observation)) / (START_ROW - GOAL_ROW)}

    @hookimpl
    def extract_objects(self, step: Step, facts: Mapping[str, np.ndarray]) -> np.ndarray:
        """The height; and for four lanes by the chicken, how far each is and how soon its car comes."""
        row, cars = find_chicken(step.observation), find_cars(step.observation)
        nearest = np.abs(LANE_ROWS - row[:, None]).argmin(axis=1)
        lanes = np.clip(nearest[:, None] + np.arange(-1, 3), 0, len(LANE_ROWS) - 1)
        speeds = LANE_SPEEDS[lanes]
        gaps = (CHICKEN_X - np.take_along_axis(cars, lanes, axis=1)) * np.sign(speeds)
        # A car that has only just passed still blocks the way.
        gaps = (gaps + 2 * MARGIN) % WIDTH - 2 * MARGIN
        ahead = (row[:, None] - LANE_ROWS[lanes]) / 32
        return np.column_stack([facts["height"], ahead, np.tanh(gaps / 16), np.tanh(gaps / abs(speeds) / 16)])

    @hookimpl
    def locate_objects(self, frame: np.ndarray) -> Mapping[str, list[tuple[float, ...]]]:
        """Boxes for `tidqn explain`."""
        row, cars = find_chicken(frame[None])[0], find_cars(frame[None])[0]
        return {
            "chicken": [(CHICKEN_COLUMNS.start, row - 4, 8, 9)],
            "cars": [(x - 4, y - 4, 8, 10) for x, y in zip(cars, LANE_ROWS, strict=True) if x],
        }
