"""The map of `novelty`: cells of observations, and an edge for each action that was tried in one.

Most actions are never tried in most cells, so a table of cells by actions would be nearly empty.
"""

from collections.abc import Mapping

import numpy as np

from tidqn.models.compiling import cached_njit

DISCOUNT = np.float32(0.97)
"""Of novelty, for each step that it takes to reach."""
NOWHERE = 0
"""The cell after an episode or a stage, and of any observation that a full map lacks."""
_COLUMNS = ("cell", "action", "tries", "next", "allowed")
_CELL, _ACTION, _TRIES, _NEXT, _ALLOWED, _EARLIER = range(len(_COLUMNS) + 1)
"""`_EARLIER` links the edges of one cell. Edge 0 ends each such list."""

compiled = cached_njit(nogil=True, boundscheck=True)


class Map:
    def __init__(self, capacity: int, actions: int) -> None:
        self._cells: dict[int, int] = {}
        self._actions, self._count = actions, 1
        self._edges = np.zeros((1, _EARLIER + 1), np.int32)
        # Zeros take no memory until they are written.
        self._newest = np.zeros(capacity, np.int32)
        self._untried = np.zeros(capacity, bool)
        """Whether the cell's latest mask allows an action that has no edge."""
        self._value = np.zeros(capacity, np.float32)

    def __len__(self) -> int:
        return len(self._cells) + 1

    def find(self, keys: np.ndarray) -> np.ndarray:
        found = []
        for key in keys.tolist():
            if key not in self._cells and len(self) < len(self._value):
                self._value[len(self)] = 1
                self._cells[key] = len(self)
            found.append(self._cells.get(key, NOWHERE))
        return np.array(found)

    def record(
        self, cells: np.ndarray, actions: np.ndarray, landing: np.ndarray, taken: np.ndarray, left: np.ndarray
    ) -> None:
        """The actions that were `taken` in `cells`. Those that `left` an episode or a stage lead nowhere."""
        if self._count + len(cells) > len(self._edges):
            self._edges = np.pad(self._edges, ((0, self._count + len(cells)), (0, 0)))
        cells, landing = np.where(taken, cells, NOWHERE), np.where(left, NOWHERE, landing)
        self._count = _record(self._edges, self._newest, self._count, cells, actions.astype(int), landing)

    def allow(self, cells: np.ndarray, allowed: np.ndarray) -> None:
        """Note these masks, in order. A cell that has gained an edge needs its mask again."""
        _allow(self._edges, self._newest, self._untried, cells, allowed)

    def novelty(self, cells: np.ndarray) -> np.ndarray:
        """[cells, A]: 1 / (1 + tries) of each action, or if more, that of what it leads to, discounted."""
        return _novelty(self._edges, self._newest, self._value, cells, self._actions)

    def back_up(self, cells: np.ndarray) -> None:
        self._value[cells] = _best(self._edges, self._newest, self._value, self._untried, cells)
        self._value[NOWHERE] = 0

    def get_state(self) -> dict[str, np.ndarray]:
        edges = self._edges[1 : self._count]
        edges = edges[np.lexsort((edges[:, _ACTION], edges[:, _CELL]))]
        cells = {"untried": self._untried[: len(self)], "value": self._value[: len(self)]}
        return (
            {"keys": np.fromiter(self._cells, np.int64)} | cells | dict(zip(_COLUMNS, edges.T, strict=False))
        )

    def set_state(self, state: Mapping[str, np.ndarray]) -> None:
        state = _from_tables(state) if state["tries"].ndim == 2 else state
        self._cells = {key: cell for cell, key in enumerate(state["keys"].tolist(), 1)}
        self._untried[: len(self)], self._value[: len(self)] = state["untried"], state["value"]
        cell, self._count = state["cell"], len(state["cell"]) + 1
        earlier = np.where(np.diff(cell, prepend=NOWHERE) == 0, np.arange(len(cell)), 0)
        self._edges = np.zeros((self._count, _EARLIER + 1), np.int32)
        self._edges[1:] = np.column_stack([*(state[name] for name in _COLUMNS), earlier])
        self._newest[:] = 0
        np.maximum.at(self._newest, cell, np.arange(1, self._count))


def _from_tables(state: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Earlier checkpoints hold tables of cells by actions."""
    cell, action = np.nonzero(state["tries"])
    edges = {name: state[name][cell, action] for name in ("tries", "next", "allowed")}
    untried = (state["allowed"] & (state["tries"] == 0)).any(axis=1)
    return {**state, **edges, "cell": cell, "action": action, "untried": untried}


@compiled
def _record(
    edges: np.ndarray, newest: np.ndarray, count: int, cells: np.ndarray, actions: np.ndarray, to: np.ndarray
) -> int:
    for row, cell in enumerate(cells):
        if cell == NOWHERE:
            continue
        edge = newest[cell]
        while edge and edges[edge, _ACTION] != actions[row]:
            edge = edges[edge, _EARLIER]
        if not edge:
            edge, count = count, count + 1
            edges[edge, _CELL], edges[edge, _ACTION], edges[edge, _EARLIER] = cell, actions[row], newest[cell]
            newest[cell] = edge
        edges[edge, _TRIES] += 1
        edges[edge, _NEXT] = to[row]
    return count


@compiled
def _allow(
    edges: np.ndarray, newest: np.ndarray, untried: np.ndarray, cells: np.ndarray, allowed: np.ndarray
) -> None:
    for row, cell in enumerate(cells):
        left, edge = allowed[row].sum(), newest[cell]
        while edge:
            edges[edge, _ALLOWED] = allowed[row, edges[edge, _ACTION]]
            left -= edges[edge, _ALLOWED]
            edge = edges[edge, _EARLIER]
        untried[cell] = left > 0


@compiled
def _worth(edges: np.ndarray, value: np.ndarray, edge: int) -> np.float32:
    return max(np.float32(1) / np.float32(1 + edges[edge, _TRIES]), DISCOUNT * value[edges[edge, _NEXT]])


@compiled
def _novelty(
    edges: np.ndarray, newest: np.ndarray, value: np.ndarray, cells: np.ndarray, actions: int
) -> np.ndarray:
    found = np.ones((len(cells), actions), np.float32)
    for row, cell in enumerate(cells):
        edge = newest[cell]
        while edge:
            found[row, edges[edge, _ACTION]] = _worth(edges, value, edge)
            edge = edges[edge, _EARLIER]
    return found


@compiled
def _best(
    edges: np.ndarray, newest: np.ndarray, value: np.ndarray, untried: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """Of each cell's allowed actions. None is more novel than an untried one."""
    found = np.empty(len(cells), np.float32)
    for row, cell in enumerate(cells):
        found[row], edge = untried[cell], newest[cell]
        while edge and not untried[cell]:
            if edges[edge, _ALLOWED]:
                found[row] = max(found[row], _worth(edges, value, edge))
            edge = edges[edge, _EARLIER]
    return found
