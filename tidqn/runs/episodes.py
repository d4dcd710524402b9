"""The log of training episodes, which keeps the score, the clipped reward and the shaping apart."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.files import atomic_write
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Percept

MEASURES = ("steps", "score", "clipped_reward", "shaping")
TASK, REWARD = "task.", "reward."
"""The starts of the columns that say whether a task was completed, and what a source of shaping paid."""
RECENT = 50


class EpisodeLog:
    def __init__(self, path: Path, size: int, config: Config) -> None:
        self.path, graph, completable = path, config.graph, config.graph.completable
        self.tallies = tallies = {
            k: v for plugin in config.plugins.values() for k, v in plugin.tallies.items()
        }
        tasks = {TASK + name: column for column, name in enumerate(graph.tasks) if name in completable}
        self._tasks = list(tasks.values())
        self._sources: list[str] = []
        self.columns = ["episode", "total_steps", *MEASURES, *tallies, *tasks]
        self.rows: list[list[float]] = []
        maxima = (
            [False] * len(MEASURES) + [kind == "max" for kind, _ in tallies.values()] + [True] * len(tasks)
        )
        self._maxima = np.array(maxima)[:, None]
        self._running = np.zeros((len(maxima), size))

    def record(self, percept: Percept, counted: np.ndarray, total_steps: int) -> int:
        """Take in one step, and return how many episodes it ended."""
        step, graph, nothing = percept.moment.step, percept.moment.graph, np.zeros(len(counted))
        if new := [source for source in percept.shaping if source not in self._sources]:
            self._add_sources(new)
            self.rewrite()
        measured = [counted, step.reward, step.reward.clip(-1, 1), sum(percept.shaping.values(), nothing)]
        measured += [graph.values[fact] for _, fact in self.tallies.values()]
        measured += [graph.achieved[:, column] for column in self._tasks]
        now = np.array(measured + [percept.shaping.get(source, nothing) for source in self._sources], float)
        grown = np.where(self._maxima, np.maximum(self._running, now), self._running + now)
        self._running = np.where(step.first, now, grown)
        ended = (counted & percept.ended).nonzero()[0]
        if len(ended):
            totals = self._running[:, ended].T.tolist()
            rows = [[len(self.rows) + number, total_steps, *row] for number, row in enumerate(totals)]
            self.rows += rows
            with self.path.open("ab") as file:
                file.write(as_csv(rows))
        return len(ended)

    def _add_sources(self, sources: Sequence[str]) -> None:
        """A plugin names its sources only as it pays. Episodes from before a resume may have no record."""
        self._sources += sources
        self.columns += [REWARD + source for source in sources]
        self._maxima = np.pad(self._maxima, ((0, len(sources)), (0, 0)))
        self._running = np.pad(self._running, ((0, len(sources)), (0, 0)))
        for row in self.rows:
            row += [np.nan if row[2 + MEASURES.index("shaping")] else 0.0] * len(sources)

    def rewrite(self) -> None:
        """Write exactly the rows in memory. After a crash, that drops those past the checkpoint."""
        with atomic_write(self.path) as file:
            file.write(as_csv([self.columns, *self.rows]))

    def recent(self) -> dict[str, float]:
        """Means over the last episodes."""
        means = np.mean(self.rows[-RECENT:], axis=0).tolist() if self.rows else []
        return {name: mean for name, mean in zip(self.columns[2:], means[2:], strict=False) if mean == mean}

    def in_play(self) -> dict[str, float]:
        """Means so far of the episodes in progress. An agent that seldom loses ends too few to log."""
        return dict(zip(self.columns[2:], self._running.mean(axis=1).tolist(), strict=True))

    def is_stale(self) -> bool:
        """Whether the episodes in progress have far outlasted the finished ones."""
        return self.in_play()["steps"] > 2 * self.recent().get("steps", 0)

    def get_state(self) -> dict[str, np.ndarray]:
        return dict(zip(self.columns, np.reshape(self.rows, (-1, len(self.columns))).T, strict=True))

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._add_sources([name.removeprefix(REWARD) for name in state if name.startswith(REWARD)])
        absent = np.full(len(state["episode"]), np.nan)
        self.rows = np.array([state.get(column, absent) for column in self.columns]).T.tolist()


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    cells = ([cell if isinstance(cell, str) else f"{cell:.12g}" for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()
