"""Event tables for replay (Kompella et al., 2022): where rare events lie, for batches to dwell on."""

from collections import defaultdict, deque

import numpy as np

KEPT = 1000
"""The newest events of each kind."""


class EventTables:
    def __init__(self, share: float, reach: float) -> None:
        self._share, self._reach = share, reach
        self._cells: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=KEPT))

    def add(self, first_cell: int, kinds: np.ndarray) -> None:
        """One row of replay. 0 is no event."""
        for column in np.flatnonzero(kinds).tolist():
            self._cells[int(kinds[column])].append(first_cell + column)

    def forget_before(self, cell: int) -> None:
        for kind, cells in list(self._cells.items()):
            while cells and cells[0] < cell:
                cells.popleft()
            if not cells:
                del self._cells[kind]

    def draw(self, batch: float, envs: int, random: np.random.Generator) -> np.ndarray:
        """Cells for their share of a batch: each kind as often, and a geometric number of steps back."""
        tables = [cells for _, cells in sorted(self._cells.items())]
        size = round(self._share * batch) if tables else 0
        draws = random.random((size, 2)).tolist()
        events = [(table := tables[int(kind * len(tables))])[int(one * len(table))] for kind, one in draws]
        return np.array(events, int) - envs * random.geometric(1 / self._reach, size)
