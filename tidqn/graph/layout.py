"""Places a graph's nodes in rows, so that every edge points down: the method of Sugiyama et al. (1981)."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression

from tidqn.graph.nodes import TaskGraph

FONT_SIZE, LINE_HEIGHT, LETTER_WIDTH = 12, 15, 7.2
LINE_LETTERS, MOST_LINES = 9, 8
GAP, ROW_GAP, MARGIN = 16, 48, 12
MOST_BENDS = 20_000
"""Past this, long edges are drawn straight: steering them round the nodes takes quadratic time."""
SWEEPS = 4

Point = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    key: Hashable
    """The node in `TaskGraph.dag`."""
    kind: str
    lines: tuple[str, ...]
    width: float
    height: float
    x: float = 0.0
    y: float = 0.0

    @property
    def corners(self) -> list[Point]:
        """Of any shape but a task's circle."""
        square, diamond = ((-1, -1), (1, -1), (1, 1), (-1, 1)), ((0, -1), (1, 0), (0, 1), (-1, 0))
        units = diamond if self.kind == "auxiliary" else square
        return [(self.x + across * self.width / 2, self.y + down * self.height / 2) for across, down in units]

    def placed_lines(self) -> Iterator[tuple[str, float]]:
        """Each line of the label, with the height of its baseline."""
        for number, line in enumerate(self.lines):
            yield line, self.y + (number - (len(self.lines) - 1) / 2) * LINE_HEIGHT + FONT_SIZE * 0.35


@dataclass(frozen=True)
class Link:
    kind: str
    label: str
    points: list[Point]

    @property
    def arrowhead(self) -> list[Point]:
        tail, tip = (complex(*point) for point in self.points[-2:])
        along = (tip - tail) / abs(tip - tail)
        corners = tip, tip - along * (9 + 4j), tip - along * (9 - 4j)
        return [(corner.real, corner.imag) for corner in corners]

    @property
    def middle(self) -> Point:
        """Of the last stretch, where a label fits between the rows."""
        (x0, y0), (x1, y1) = self.points[-2:]
        return (x0 + x1) / 2, (y0 + y1) / 2


@dataclass(frozen=True)
class Layout:
    shapes: list[Shape]
    links: list[Link]
    width: float
    height: float


def printable(text: str) -> str:
    """Control characters, which no drawing format can hold, become U+FFFD."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def edge_label(kind: str, negated: bool) -> str:
    return " ".join(["or"] * (kind == "either") + ["not"] * negated)


def label_of(graph: TaskGraph, key: Hashable) -> str:
    """A condition that was written in `needs` is its expression, without the brackets of its name."""
    label = graph.dag.nodes[key]["label"]
    if key in graph.conditions and label == f"({graph.conditions[label].when.text})":
        label = label[1:-1]
    return printable(label)


def caption_of(graph: TaskGraph, key: Hashable) -> str:
    """The label in a drawing, which also says how often a task is done."""
    task = graph.tasks.get(key) if isinstance(key, str) else None
    words = [] if task is None else [f"{task.times} times"] * (task.times > 1) + ["once"] * task.once
    return label_of(graph, key) + (f" ({', '.join(words)})" if words else "")


def wrap(label: str, letters: int) -> tuple[str, ...]:
    """Lines that break at spaces and after underscores."""
    lines = [""]
    for word in re.findall(r"[^ _]*[ _]?", label[: 4 * letters * MOST_LINES]):
        for piece in textwrap.wrap(word, 2 * LINE_LETTERS, drop_whitespace=False):
            if lines[-1] and len(lines[-1] + piece.rstrip()) > letters:
                lines.append("")
            lines[-1] += piece
    if len(lines) > MOST_LINES:
        lines[MOST_LINES - 1 :] = ["…"]
    return tuple(line.strip() for line in lines)


def lay_out(graph: TaskGraph) -> Layout:
    """Linked parts stand side by side, and nodes with no link fill a grid to their right."""
    sized = {key: _sized(key, kind, caption_of(graph, key)) for key, kind in graph.dag.nodes(data="kind")}
    loose = list(nx.isolates(graph.dag))
    dag = nx.restricted_view(graph.dag, loose, []).copy()
    level = _levels(dag)
    bent = sum(level[b] - level[a] - 1 for a, b in dag.edges) <= MOST_BENDS
    # A long edge gets a place of its own in each row that it crosses.
    ladder, paths = nx.create_empty_copy(dag), {}
    for source, target in dag.edges:
        crossed = range(level[source] + 1, level[target]) if bent else ()
        bends: dict[Hashable, int] = {object(): row for row in crossed}
        level |= bends
        paths[source, target] = list(bends)
        nx.add_path(ladder, [source, *bends, target])

    widths = {key: sized[key].width if key in sized else 0.0 for key in ladder}
    x, right = _side_by_side(ladder, level, widths)
    heights = [0.0] * (max(level.values(), default=-1) + 1)
    for key in dag:
        heights[level[key]] = max(heights[level[key]], sized[key].height)
    tops = np.cumsum([MARGIN, *(height + ROW_GAP for height in heights)]).tolist()
    shapes = {key: replace(sized[key], x=x[key], y=tops[level[key]] + heights[level[key]] / 2) for key in dag}
    links = []
    for (source, target), path in paths.items():
        start, end = shapes[source], shapes[target]
        points = [(start.x, start.y + start.height / 2), (start.x, tops[level[source] + 1] - ROW_GAP)]
        for bend in path:
            points += [(x[bend], tops[level[bend]]), (x[bend], tops[level[bend] + 1] - ROW_GAP)]
        points.append(_entry(end, points[-1][0]))
        edge = dag.edges[source, target]
        links.append(Link(edge["kind"], edge_label(**edge), points))

    cell = max((sized[key].width for key in loose), default=0.0) + GAP
    down = max(int(tops[-1] // cell), math.isqrt(len(loose)), 1)
    for number, key in enumerate(loose):
        column, row = divmod(number, down)
        across, below = (column + 0.5) * cell, (row + 0.5) * cell
        shapes[key] = replace(sized[key], x=right + across, y=MARGIN + below - GAP / 2)
    width = max((shape.x + shape.width / 2 for shape in shapes.values()), default=0.0)
    height = max((shape.y + shape.height / 2 for shape in shapes.values()), default=0.0)
    return Layout([shapes[key] for key in graph.dag], links, max(width + MARGIN, right), height + MARGIN)


def _sized(key: Hashable, kind: str, label: str) -> Shape:
    lines = wrap(label, 2 * LINE_LETTERS if kind == "effect" else LINE_LETTERS)
    letters = max(sum(map(_letter_width, line)) for line in lines)
    width, height = letters * LETTER_WIDTH, len(lines) * LINE_HEIGHT
    if kind == "effect":
        return Shape(key, kind, lines, max(width + 24, 2 * (height + 12)), height + 12)
    sides = {"task": math.hypot(width, height) + 10, "auxiliary": width + height + 8}
    side = max(sides.get(kind, max(width, height) + 10), 64)
    return Shape(key, kind, lines, side, side)


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.7
    return 1.6 if letter in "mwMW@%" else 1.2 if letter.isupper() else 1.0


def _levels(dag: nx.DiGraph) -> dict[Hashable, int]:
    """Each node goes below all that it needs; one that needs nothing sinks to just above its first use."""
    level = {key: row for row, keys in enumerate(nx.topological_generations(dag)) for key in keys}
    for key in dag:
        if not dag.pred[key]:
            level[key] = min(level[later] for later in dag.succ[key]) - 1
    return level


def _side_by_side(
    ladder: nx.DiGraph, level: dict[Hashable, int], widths: dict[Hashable, float]
) -> tuple[dict[Hashable, float], float]:
    """Where each node stands, and where the free room begins."""
    number = {key: index for index, key in enumerate(ladder)}
    x: dict[Hashable, float] = {}
    right = float(MARGIN)
    for part in nx.weakly_connected_components(ladder):
        keys = sorted(part, key=lambda key: (level[key], number[key]))
        spread = _spread(ladder, [list(row) for _, row in groupby(keys, level.get)], widths)
        shift = right - min(spread[key] - widths[key] / 2 for key in keys)
        x |= {key: spread[key] + shift for key in keys}
        right = max(x[key] + widths[key] / 2 for key in keys) + GAP
    return x, right


def _spread(
    ladder: nx.DiGraph, rows: list[list[Hashable]], widths: dict[Hashable, float]
) -> dict[Hashable, float]:
    """Sweep down and up, and put each node as near to the mean of its neighbours as its row has room for."""
    x: dict[Hashable, float] = {}

    def place(row: list[Hashable], wanted: dict[Hashable, float]) -> None:
        row.sort(key=wanted.__getitem__)
        packed = np.cumsum([0.0, *((widths[a] + widths[b]) / 2 + GAP for a, b in pairwise(row))])
        # The nearest positions that keep the order and the gaps are an isotonic regression.
        slack = isotonic_regression([wanted[key] for key in row] - packed).x
        x.update(zip(row, (packed + slack).tolist(), strict=True))

    for row in rows:
        place(row, dict.fromkeys(row, 0.0))
    for sweep in range(2 * SWEEPS + 1):
        neighbours = ladder.succ if sweep % 2 else ladder.pred
        for row in reversed(rows) if sweep % 2 else rows:
            near = {key: list(neighbours[key]) or [key] for key in row}
            place(row, {key: sum(x[other] for other in near[key]) / len(near[key]) for key in row})
    return x


def _entry(shape: Shape, from_x: float) -> Point:
    """Edges arrive along a node's top, each a little towards where it comes from."""
    lean = math.tanh((from_x - shape.x) / (2 * shape.width)) * 0.7
    rise = math.sqrt(1 - lean**2) if shape.kind == "task" else 1.0
    return shape.x + lean * shape.width / 2, shape.y - rise * shape.height / 2
