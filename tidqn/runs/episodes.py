"""The log of training episodes, which keeps the score, the clipped reward and the shaping apart."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.files import atomic_write
from tidqn.teaching.pipeline import Percept

MEASURES = ("steps", "score", "clipped_reward", "shaping")
RECENT = 50


class EpisodeLog:
    def __init__(self, path: Path, size: int, tallies: Mapping[str, tuple[str, str]]) -> None:
        self.path = path
        self.tallies = tallies
        self.columns = ("episode", "total_steps", *MEASURES, *tallies)
        self.rows: list[list[float]] = []
        self._running = np.zeros((len(MEASURES) + len(tallies), size))
        self._maxima = np.array([False] * len(MEASURES) + [kind == "max" for kind, _ in tallies.values()])[
            :, None
        ]

    def record(self, percept: Percept, counted: np.ndarray, total_steps: int) -> int:
        """Take in one step, and return how many episodes it ended."""
        step, facts = percept.moment.step, percept.moment.graph.values
        shaping = sum(percept.shaping.values(), np.zeros(len(counted)))
        tallied = [facts[fact] for _, fact in self.tallies.values()]
        now = np.array([counted, step.reward, np.clip(step.reward, -1, 1), shaping, *tallied], dtype=float)
        grown = np.where(self._maxima, np.maximum(self._running, now), self._running + now)
        self._running = np.where(step.first, now, grown)
        ended = np.flatnonzero(counted & percept.ended)
        if len(ended):
            totals = self._running[:, ended].T.tolist()
            rows = [[len(self.rows) + number, total_steps, *row] for number, row in enumerate(totals)]
            self.rows += rows
            with self.path.open("ab") as file:
                file.write(_as_csv(rows))
        return len(ended)

    def rewrite(self) -> None:
        """Write exactly the rows in memory. After a crash, that drops those past the checkpoint."""
        with atomic_write(self.path) as file:
            file.write(_as_csv([self.columns, *self.rows]))

    def recent(self) -> dict[str, float]:
        """Means over the last episodes."""
        means = np.mean(self.rows[-RECENT:], axis=0).tolist() if self.rows else []
        return dict(zip(self.columns[2:], means[2:], strict=False))

    def in_play(self) -> dict[str, float]:
        """Means so far of the episodes in progress. An agent that seldom loses ends too few to log."""
        return dict(zip(self.columns[2:], self._running.mean(axis=1).tolist(), strict=True))

    def get_state(self) -> dict[str, np.ndarray]:
        return dict(zip(self.columns, np.reshape(self.rows, (-1, len(self.columns))).T, strict=True))

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        absent = np.full(len(state["episode"]), np.nan)
        self.rows = np.array([state.get(column, absent) for column in self.columns]).T.tolist()


def _as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    cells = ([cell if isinstance(cell, str) else f"{cell:.12g}" for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()
