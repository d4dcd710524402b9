"""The frames that the labelling page goes through, and the changes that it makes to them."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tidqn import UserError
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.classifiers import classify
from tidqn.plugins.locator.dataset import Row
from tidqn.plugins.locator.frames import WATER_ROWS, encode_png, read_frame, read_water
from tidqn.plugins.locator.labels import LABELS, LANE_CENTRES, decide
from tidqn.plugins.locator.table import Table
from tidqn.plugins.locator.weights import Weights, load_weights


def _is_checked(row: Row) -> bool:
    return row.source == "manual" and row.labels is not None


FILTERS: dict[str, Callable[[Row], bool]] = {
    "all": lambda row: True,
    "unlabelled": lambda row: row.labels is None,
    "unchecked": lambda row: not _is_checked(row),
    "checked": _is_checked,
}


class ConflictError(UserError):
    """A frame's labels are no longer those that the page showed."""


class _Entry(NamedTuple):
    file_name: str
    scores: np.ndarray
    submarine: np.ndarray
    """The column and row of its centre, for a row that has no positions."""


class Queue:
    """A data set's frames, the least certain first, and those already checked on the page last.

    A frame's certainty is the lowest probability that the classifier gives to any of its five labels, so
    frames where it disputes the stored labels come before all others. A frame keeps its place, whatever
    happens to the table.
    """

    def __init__(self, folder: Path, weights: Weights | None) -> None:
        self.folder = folder
        self._table = Table(folder)
        self._weights = weights
        self._entries: list[_Entry] = []
        self._places: dict[str, int] = {}
        self._untouched: dict[str, tuple[Row, str]] = {}
        """Rows as they were before the page changed them, with their `label` cells."""
        self.refresh()

    def __len__(self) -> int:
        return len(self._entries)

    def refresh(self) -> None:
        """Take in what others have written to the table. New rows join the end of the queue."""
        if self._table.refresh():
            self._untouched.clear()
        if new := [row for name, row in self._table.rows.items() if name not in self._places]:
            self._admit(new)

    def counts(self) -> dict[str, int]:
        return {name: sum(map(passes, self._table.rows.values())) for name, passes in FILTERS.items()}

    def find(self, text: str) -> int:
        """The place of a frame, by its file name, its number from 1, or a part that only its name has."""
        if text in self._places:
            return self._places[text]
        if text.isdecimal():
            if not 1 <= int(text[:18]) <= len(self):
                raise UserError(f"There is no frame {text[:18]}. They go from 1 to {len(self):,}.")
            return int(text[:18]) - 1
        found = [name for name in self._table.rows if text in name]
        if len(found) > 1:
            raise UserError(f"'{text}' could be {found[0]} or {found[1]}. Write more of the name.")
        if not found:
            raise UserError(f"{dataset.TABLE} has no frame '{text}'.")
        return self._places[found[0]]

    def neighbour(self, place: int | None, step: int, show: str) -> int | None:
        """The next (1) or previous (-1) frame that passes a filter. None is the end, and before the start."""
        first = (0 if step > 0 else len(self) - 1) if place is None else place + step
        for other in range(first, len(self) if step > 0 else -1, step):
            row = self._table.rows.get(self._entries[other].file_name)
            if row and FILTERS[show](row):
                return other
        return None

    def describe(self, place: int) -> dict[str, Any]:
        entry, row = self._entries[place], self._row(place)
        estimated = not _is_located(row)
        x, y = entry.submarine.tolist() if estimated else row.positions[:2]
        lanes = zip(row.positions[2:], LANE_CENTRES.tolist(), strict=True)
        return {
            "number": place + 1,
            "total": len(self),
            "file_name": row.file_name,
            "version": self._version(row),
            "cells": self._table.cells(row.file_name),
            "source": row.source if row.labels else None,
            "labels": dict(zip(LABELS, row.labels or decide(entry.scores[None])[0].tolist(), strict=True)),
            "scores": dict(zip(LABELS, entry.scores.tolist(), strict=True)),
            # In pixels of `picture`.
            "submarine": [x, y - WATER_ROWS.start],
            "estimated": estimated,
            "divers": [[column, lane - WATER_ROWS.start] for column, lane in lanes if not np.isnan(column)],
        }

    def picture(self, place: int) -> bytes:
        """The water, which is all that the classifiers see, as a PNG."""
        return encode_png(read_frame(self.folder / self._entries[place].file_name)[WATER_ROWS])

    def save(self, place: int, labels: tuple[bool, ...], version: str) -> None:
        """Mark a frame as checked, with these labels, unless it has changed since `version`."""
        if problem := sheet.contradiction(labels):
            raise UserError(problem)
        file_name = self._entries[place].file_name
        with self._table.locked():
            row = self._unchanged_row(place, version)
            first, label = self._untouched.setdefault(file_name, (row, self._table.cells(file_name)["label"]))
            cells = {name: str(int(on)) for name, on in zip(LABELS, labels, strict=True)}
            self._table.write(file_name, cells | {"label": _label(first, label, labels), "source": "manual"})

    def restore(self, place: int, cells: Mapping[str, str], version: str) -> None:
        """Undo: put back the `cells` that `describe` once gave."""
        with self._table.locked():
            self._table.write(self._unchanged_row(place, version).file_name, cells)

    def _admit(self, rows: list[Row]) -> None:
        water = read_water(dataset.paths_of(self.folder, rows))
        scores = classify(self._weights, water)
        centres = np.array([row.positions[:2] for row in rows])
        if not all(map(_is_located, rows)):
            # A submarine's centre lies between two columns, and in the middle of a row.
            centres = np.round(classify(load_weights(), water, "submarine") - (0, 0.5)) + np.array([0, 0.5])
        shown = np.array([row.labels or guess for row, guess in zip(rows, decide(scores), strict=True)])
        certainty = np.where(shown, scores, 1 - scores).min(axis=1)
        for index in np.lexsort((certainty, list(map(_is_checked, rows)))):
            self._places[rows[index].file_name] = len(self)
            self._entries.append(_Entry(rows[index].file_name, scores[index], centres[index]))

    def _row(self, place: int) -> Row:
        name = self._entries[place].file_name
        if name not in self._table.rows:
            raise UserError(f"{dataset.TABLE} no longer lists {name}.")
        return self._table.rows[name]

    def _unchanged_row(self, place: int, version: str) -> Row:
        self.refresh()
        row = self._row(place)
        if version != self._version(row):
            raise ConflictError(f"Another tab or program changed {row.file_name}. These are its labels now.")
        return row

    def _version(self, row: Row) -> str:
        """With the folder, since data sets share file names and the next server may have the same port."""
        state = (self.folder.resolve(), row.file_name, row.labels, row.nearest, row.source)
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _is_located(row: Row) -> bool:
    return not np.isnan(row.positions[:2]).any()


def _label(first: Row, cell: str, labels: tuple[bool, ...]) -> str:
    """The `label` cell for new labels. It stays while it still holds, and so does a remark written there."""
    stays = (labels == first.labels or cell.strip()) if first.nearest is None else labels[first.nearest]
    if stays:
        return cell
    return LABELS[labels.index(True)] if sum(labels) == 1 else ""
