"""The log of training episodes, which keeps the score, the clipped reward and the shaping apart."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.files import atomic_write
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Percept

MEASURES = ("steps", "score", "clipped_reward", "shaping")
TASK, REWARD = "task.", "reward."
"""The starts of the columns that say whether a task was completed, and what a source of shaping paid."""
PRACTICE = "practice"
"""The column that marks an episode that began from a saved state. Its sums are no scores."""
RECENT = 50


def whole_episodes(log: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """A log's columns, for the episodes that began at the environment's own start."""
    return {name: column[log[PRACTICE] != 1] for name, column in log.items()} if PRACTICE in log else log


class EpisodeLog:
    def __init__(self, path: Path, size: int, config: Config, practises: bool = False) -> None:
        self.path, graph, completable = path, config.graph, config.graph.completable
        self.tallies = tallies = {
            k: v for plugin in config.plugins.values() for k, v in plugin.tallies.items()
        }
        if practises:
            tallies[PRACTICE] = ("max", PRACTICE)
        self._part_way = np.zeros(size, bool)
        tasks = {TASK + name: column for column, name in enumerate(graph.tasks) if name in completable}
        self._tasks = list(tasks.values())
        self._sources: list[str] = []
        self.columns = ["episode", "total_steps", *MEASURES, *tallies, *tasks]
        self.rows: list[list[float]] = []
        self.whole: deque[list[float]] = deque(maxlen=RECENT)
        """The last rows of episodes that began at the environment's own start."""
        maxima = (
            [False] * len(MEASURES) + [kind == "max" for kind, _ in tallies.values()] + [True] * len(tasks)
        )
        self._maxima = np.array(maxima)[:, None]
        self._running = np.zeros((len(maxima), size))

    def record(self, percept: Percept, counted: np.ndarray, total_steps: int, part_way: Any = None) -> int:
        """Take in one step, and return how many episodes it ended. `part_way` marks those of practice."""
        step, graph, nothing = percept.moment.step, percept.moment.graph, np.zeros(len(counted))
        if new := [source for source in percept.shaping if source not in self._sources]:
            self._add_sources(new)
            self.rewrite()
        measured = [counted, step.reward, step.reward.clip(-1, 1), sum(percept.shaping.values(), nothing)]
        values = graph.values
        if part_way is not None:
            self._part_way, values = part_way, {**values, PRACTICE: part_way}
        measured += [values[fact] for _, fact in self.tallies.values()]
        measured += [graph.achieved[:, column] for column in self._tasks]
        now = np.array(measured + [percept.shaping.get(source, nothing) for source in self._sources], float)
        grown = np.where(self._maxima, np.maximum(self._running, now), self._running + now)
        self._running = np.where(step.first, now, grown)
        ended = (counted & percept.ended).nonzero()[0]
        if len(ended):
            totals = self._running[:, ended].T.tolist()
            rows = [[len(self.rows) + number, total_steps, *row] for number, row in enumerate(totals)]
            self.rows += rows
            self.whole += compress(rows, ~self._part_way[ended])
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
        """Means over the last whole episodes, and the share of practice among the last of any kind."""
        means = np.mean(self.whole, axis=0).tolist() if self.whole else []
        if means and PRACTICE in self.columns:
            column = self.columns.index(PRACTICE)
            means[column] = float(np.mean([row[column] for row in self.rows[-RECENT:]]))
        return {name: mean for name, mean in zip(self.columns[2:], means[2:], strict=False) if mean == mean}

    def in_play(self) -> dict[str, float]:
        """Means so far of the whole episodes in progress. An agent that seldom loses ends too few to log."""
        whole = self._running[:, ~self._part_way]
        means = whole.sum(axis=1) / max(whole.shape[1], 1)
        return dict(zip(self.columns[2:], means.tolist(), strict=True))

    def is_stale(self) -> bool:
        """Whether the episodes in progress have far outlasted the finished ones."""
        return self.in_play()["steps"] > 2 * self.recent().get("steps", 0)

    def get_state(self) -> dict[str, np.ndarray]:
        return dict(zip(self.columns, np.reshape(self.rows, (-1, len(self.columns))).T, strict=True))

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        self._add_sources([name.removeprefix(REWARD) for name in state if name.startswith(REWARD)])
        absent = np.full(len(state["episode"]), np.nan)
        self.rows = np.array([state.get(column, absent) for column in self.columns]).T.tolist()
        self.whole += compress(self.rows, state.get(PRACTICE, absent) != 1)


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    cells = ([cell if isinstance(cell, str) else f"{cell:.12g}" for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()
