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
MARKS = PRACTICE, STOPPED = "practice", "stopped"
"""The columns that mark an episode that is not whole: it began from a saved state, or a plugin ended it."""
RECENT = 50


def whole_episodes(log: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """A log's other columns, for the episodes that ran from the environment's own start to its own end."""
    return {name: column[_are_whole(log)] for name, column in log.items() if name not in MARKS}


def _are_whole(log: Mapping[str, np.ndarray]) -> np.ndarray:
    marked = (log[mark] == 1 for mark in MARKS if mark in log)
    return sum(marked, np.zeros(len(log["total_steps"]))) == 0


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
        self._added: list[str] = []
        self.columns = ["episode", "total_steps", *MEASURES, *tallies, *tasks]
        self.rows: list[list[float]] = []
        self.whole: deque[list[float]] = deque(maxlen=RECENT)
        """The last rows of whole episodes."""
        maxima = (
            [False] * len(MEASURES) + [kind == "max" for kind, _ in tallies.values()] + [True] * len(tasks)
        )
        self._maxima = np.array(maxima)[:, None]
        self._running = np.zeros((len(maxima), size))

    def record(self, percept: Percept, counted: np.ndarray, total_steps: int, part_way: Any = None) -> int:
        """Take in one step, and return how many episodes it ended. `part_way` marks those of practice."""
        step, graph, nothing = percept.moment.step, percept.moment.graph, np.zeros(len(counted))
        added = {REWARD + source: paid for source, paid in percept.shaping.items()}
        if (stopped := percept.stopped & ~(step.terminated | step.truncated)).any():
            added[STOPPED] = stopped
        if new := [name for name in added if name not in self._added]:
            self._add(new)
            self.rewrite()
        measured = [counted, step.reward, step.reward.clip(-1, 1), sum(percept.shaping.values(), nothing)]
        values = graph.values
        if part_way is not None:
            self._part_way, values = part_way, {**values, PRACTICE: part_way}
        measured += [values[fact] for _, fact in self.tallies.values()]
        measured += [graph.achieved[:, column] for column in self._tasks]
        now = np.array(measured + [added.get(name, nothing) for name in self._added], float)
        grown = np.where(self._maxima, np.maximum(self._running, now), self._running + now)
        self._running = np.where(step.first, now, grown)
        ended = (counted & percept.ended).nonzero()[0]
        if len(ended):
            totals = self._running[:, ended].T.tolist()
            rows = [[len(self.rows) + number, total_steps, *row] for number, row in enumerate(totals)]
            self.rows += rows
            self.whole += compress(rows, ~(self._part_way | stopped)[ended])
            with self.path.open("ab") as file:
                file.write(as_csv(rows))
        return len(ended)

    def _add(self, columns: Sequence[str]) -> None:
        """These appear as they are first needed. What was paid before a resume may have no record."""
        self._added += columns
        self.columns += columns
        self._maxima = np.pad(self._maxima, ((0, len(columns)), (0, 0)))
        self._running = np.pad(self._running, ((0, len(columns)), (0, 0)))
        for row in self.rows:
            paid = row[2 + MEASURES.index("shaping")]
            row += [np.nan if paid and name != STOPPED else 0.0 for name in columns]

    def rewrite(self) -> None:
        """Write exactly the rows in memory. After a crash, that drops those past the checkpoint."""
        with atomic_write(self.path) as file:
            file.write(as_csv([self.columns, *self.rows]))

    def recent(self) -> dict[str, float]:
        """Means over the last whole episodes, and the share of each mark among the last of any kind."""
        means = (
            dict(zip(self.columns[2:], np.mean(self.whole, axis=0)[2:], strict=True)) if self.whole else {}
        )
        for column, name in enumerate(self.columns):
            if name in MARKS and self.rows:
                means[name] = np.mean([row[column] for row in self.rows[-RECENT:]])
        return {name: float(mean) for name, mean in means.items() if mean == mean}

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
        self._add([name for name in state if name.startswith(REWARD) or name == STOPPED])
        absent = np.full(len(state["episode"]), np.nan)
        self.rows = np.array([state.get(column, absent) for column in self.columns]).T.tolist()
        self.whole += compress(self.rows, _are_whole(state))


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    cells = ([cell if isinstance(cell, str) else f"{cell:.12g}" for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()
