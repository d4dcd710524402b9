"""Many small transport problems whose costs change, solved exactly by a network simplex that keeps its bases.

A library's solver takes about 100 microseconds a call and starts afresh each time. Here a coupling that is
still optimal costs one pass over its cost matrix, and most are.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tidqn.models.compiling import cached_njit


class Couplings(NamedTuple):
    """A basic coupling for each problem, as a spanning tree over its sources and then its sinks.

    Problem `k` owns the nodes from `start[k]` to `start[k + 1]`, of which the first is the root.
    """

    start: np.ndarray
    sources: np.ndarray
    """How many of a problem's nodes are sources."""
    state: np.ndarray
    parent: np.ndarray
    """Counted from the problem's first node."""
    flow: np.ndarray
    """The mass on the arc between a node and its parent."""


def couple(rows: sparse.csr_array, first: np.ndarray, second: np.ndarray) -> Couplings:
    """Feasible couplings of the distributions `rows[first[k]]` and `rows[second[k]]`, for each k.

    Mass that the two share stays where it is, which is optimal whenever the cost is a pseudometric.
    """
    lengths = np.diff(rows.indptr)
    room = int(np.minimum(lengths[first] + lengths[second], rows.shape[1]).sum())
    couplings = Couplings(
        np.zeros(len(first) + 1, np.int64),
        np.zeros(len(first), np.int16),
        np.zeros(room, np.int16),
        np.zeros(room, np.int16),
        np.zeros(room),
    )
    table = (rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data)
    _northwest_corners(table, first, second, couplings, rows.shape[1])
    return couplings


@cached_njit()
def _northwest_corners(
    rows: tuple[np.ndarray, ...], first: np.ndarray, second: np.ndarray, couplings: Couplings, states: int
) -> None:
    indptr, indices, chances = rows
    start, sources, state, parent, flow = couplings
    excess = np.zeros(states)
    mass = np.zeros(states)
    for problem in range(len(first)):
        base = start[problem]
        for row, sign in ((first[problem], 1.0), (second[problem], -1.0)):
            for entry in range(indptr[row], indptr[row + 1]):
                excess[indices[entry]] += sign * chances[entry]
        nodes = 0
        for row, sign in ((first[problem], 1.0), (second[problem], -1.0)):
            sources[problem] = nodes
            for entry in range(indptr[row], indptr[row + 1]):
                if sign * excess[indices[entry]] > 0:
                    state[base + nodes] = indices[entry]
                    mass[nodes] = sign * excess[indices[entry]]
                    excess[indices[entry]] = 0
                    nodes += 1
        source, sink = 0, int(sources[problem])
        if sink == 0 or sink == nodes:  # Equal but for rounding.
            start[problem + 1] = base
            continue
        start[problem + 1] = base + nodes
        node, other = sink, source
        for _ in range(nodes - 1):
            moved = min(mass[source], mass[sink])
            parent[base + node], flow[base + node] = other, moved
            mass[source] -= moved
            mass[sink] -= moved
            if sink == nodes - 1 or (mass[source] == 0 and source < sources[problem] - 1):
                source += 1
                node, other = source, sink
            else:
                sink += 1
                node, other = sink, source


@cached_njit()
def transport_costs(couplings: Couplings, distance: np.ndarray, out: np.ndarray) -> None:
    """The cost of each coupling as it stands."""
    start, _, state, parent, flow = couplings
    for problem in range(len(out)):
        base, total = start[problem], 0.0
        for node in range(base + 1, start[problem + 1]):
            total += flow[node] * distance[state[node], state[base + parent[node]]]
        out[problem] = total


@cached_njit()
def optimise(couplings: Couplings, distance: np.ndarray, slack: float) -> None:
    """Pivot each coupling until its cost is within `slack` of the least."""
    start, sources, state, parent, flow = couplings
    potential = np.zeros(len(distance))
    depth = np.zeros(len(distance), np.int64)
    path = np.zeros(len(distance), np.int64)
    for problem in range(len(sources)):
        begin, end, split = start[problem], start[problem + 1], int(sources[problem])
        if split < 2 or end - begin - split < 2:
            continue
        states, parents, flows = state[begin:end], parent[begin:end], flow[begin:end]
        stalled = source = 0
        while True:
            _price_nodes(states, parents, distance, potential, depth, path)
            # After a run of pivots that move nothing, Bland's rule takes over, since it cannot cycle.
            bland = stalled > end - begin
            source, sink = _entering_arc(states, split, distance, potential, slack, source, bland)
            if sink < 0:
                break
            stalled = 0 if _pivot(parents, flows, depth, split, source, sink) > 0 else stalled + 1


@cached_njit()
def _price_nodes(
    state: np.ndarray,
    parent: np.ndarray,
    distance: np.ndarray,
    potential: np.ndarray,
    depth: np.ndarray,
    path: np.ndarray,
) -> None:
    """Depths, and potentials that sum to the cost on each arc of the tree."""
    for node in range(1, len(state)):
        depth[node] = -1
    for leaf in range(1, len(state)):
        node, length = leaf, 0
        while depth[node] < 0:
            path[length] = node
            node, length = parent[node], length + 1
        for step in range(length - 1, -1, -1):
            child = path[step]
            potential[child] = distance[state[child], state[node]] - potential[node]
            depth[child] = depth[node] + 1
            node = child


@cached_njit()
def _entering_arc(
    state: np.ndarray,
    split: int,
    distance: np.ndarray,
    potential: np.ndarray,
    slack: float,
    last: int,
    bland: bool,
) -> tuple[int, int]:
    """An arc that lowers the cost: the best of the next source that has one. Its sink is -1 if none does."""
    for turn in range(split):
        source = turn if bland else (last + 1 + turn) % split
        best, least = -1, potential[source] - slack
        for sink in range(split, len(state)):
            reduced = distance[state[source], state[sink]] - potential[sink]
            if reduced < least:
                best, least = sink, reduced
                if bland:
                    break
        if best >= 0:
            return source, best
    return 0, -1


@cached_njit()
def _pivot(
    parent: np.ndarray, flow: np.ndarray, depth: np.ndarray, split: int, source: int, sink: int
) -> float:
    """Bring an arc into the tree, and return the mass that moves round its cycle."""
    left, right = source, sink
    while left != right:
        if depth[left] > depth[right]:
            left = parent[left]
        else:
            right = parent[right]
    apex = left
    # On the way up from either end, the arcs that lose mass are those above nodes of that end's kind.
    moved, leaving, rank, lower = np.inf, 0, 0, source
    for end in (source, sink):
        node = end
        while node != apex:
            order = min(node, parent[node]) * len(parent) + max(node, parent[node])
            if (node < split) == (end < split) and (flow[node], order) < (moved, rank):
                moved, leaving, rank, lower = flow[node], node, order, end
            node = parent[node]
    for end in (source, sink):
        node = end
        while node != apex:
            flow[node] += -moved if (node < split) == (end < split) else moved
            node = parent[node]
    node, above, carried = lower, source + sink - lower, moved
    while True:
        old_parent, old_flow = parent[node], flow[node]
        parent[node], flow[node] = above, carried
        if node == leaving:
            return moved
        node, above, carried = old_parent, node, old_flow
