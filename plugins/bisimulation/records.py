"""The table and the figure that the plugin leaves in a run's folder."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tidqn import atomic_write

TABLE, FIGURE = "bisimulation.csv", "bisimulation.png"
COEFFICIENTS = ("c_K(d_fix)", "c_Rew", "c_TV", "c_d'fix", "c_E", "c_Q*", "c_K")
COLUMNS = ("step", "episode", *COEFFICIENTS, "l1_error", "optimal_actions")
_COUNTS = ("step", "episode", "optimal_actions")


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())


def write_table(folder: Path, layers: Sequence[str], records: Sequence[np.ndarray]) -> None:
    """Each record is [layers, COLUMNS]."""
    rows = (row for record in records for row in _rows(layers, record))
    write_rows(folder / TABLE, [[*COLUMNS[:2], "layer", *COLUMNS[2:]], *rows])


def append_record(folder: Path, layers: Sequence[str], record: np.ndarray) -> None:
    with (folder / TABLE).open("a", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(_rows(layers, record))


def draw_records(folder: Path, layers: Sequence[str], records: Sequence[np.ndarray]) -> None:
    from matplotlib.figure import Figure

    columns = dict(zip(COLUMNS, np.array(records).T, strict=True))  # Each [layers, records].
    episodes, rows = columns["episode"][0], -(-(len(layers) + 2) // 3)
    figure = Figure(figsize=(12, 3 * rows + 0.5), layout="constrained")
    for place, title in enumerate([*layers, *COLUMNS[-2:]]):
        axes = figure.add_subplot(rows, 3, place + 1, title=title, xlabel="episode", xscale="symlog")
        if place < len(layers):
            lines = [axes.plot(episodes, columns[name][place])[0] for name in COEFFICIENTS]
        else:
            axes.plot(episodes, columns[title][0], color="black")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
    figure.legend(lines, COEFFICIENTS, loc="outside upper center", ncols=len(lines), frameon=False)
    with atomic_write(folder / FIGURE) as file:
        figure.savefig(file, format="png", dpi=90)


def _rows(layers: Sequence[str], record: np.ndarray) -> Iterator[list[str]]:
    for layer, row in zip(layers, record, strict=True):
        cells = [
            format(value, ".0f" if name in _COUNTS else ".6g") if np.isfinite(value) else "undefined"
            for name, value in zip(COLUMNS, row, strict=True)
        ]
        yield [*cells[:2], layer, *cells[2:]]
