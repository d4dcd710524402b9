"""The frames that the labelling page goes through, and the changes that it makes to them."""

import hashlib
import itertools
import time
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
    """A data set's frames, those already checked on the page and then the rest, the least certain first.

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
        self._changed: dict[str, float] = {}
        """When the page last changed each row."""
        self.started = time.time()
        self.refresh()
        self._checked_before = self.counts()["checked"]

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

    def place(self, file_name: str) -> int:
        if file_name not in self._table.rows:
            raise UserError(f"{dataset.TABLE} no longer lists {file_name}.")
        return self._places[file_name]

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

    def neighbour(self, place: int | None, step: int, show: str, since: float) -> int | None:
        """The next (1) or previous (-1) frame that passes a filter. None is the end, and before the start.

        A frame that was changed after the time `since` stays in the filter, so that one can go back to it.
        """
        first = (0 if step > 0 else len(self) - 1) if place is None else place + step
        for other in range(first, len(self) if step > 0 else -1, step):
            row = self._table.rows.get(self._entries[other].file_name)
            if row and (FILTERS[show](row) or self._changed.get(row.file_name, 0) > since):
                return other
        return None

    def first(self, show: str, since: float) -> int | None:
        """Where work on a filter starts, which is past the frames that were checked in earlier sittings."""
        return self.neighbour(self._checked_before - 1 if show == "all" else None, 1, show, since)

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

    def save(self, file_name: str, labels: tuple[bool, ...], version: str) -> str:
        """Mark a frame as checked, with these labels, unless it has changed since `version`.

        Like `restore`, it gives the frame's new version.
        """
        if problem := sheet.contradiction(labels):
            raise UserError(problem)
        with self._table.locked():
            row = self._fresh_row(file_name)
            if _is_checked(row) and row.labels == labels:
                return self._version(row)
            first, label = self._untouched.setdefault(file_name, (row, self._table.cells(file_name)["label"]))
            cells = {name: str(int(on)) for name, on in zip(LABELS, labels, strict=True)}
            return self._write(
                row, cells | {"label": _label(first, label, labels), "source": "manual"}, version
            )

    def restore(self, file_name: str, cells: Mapping[str, str], version: str) -> str:
        """Undo: put back the `cells` that `describe` once gave."""
        with self._table.locked():
            row = self._fresh_row(file_name)
            if self._table.cells(file_name) == cells:
                return self._version(row)
            return self._write(row, cells, version)

    def _admit(self, rows: list[Row]) -> None:
        water = read_water(dataset.paths_of(self.folder, rows))
        scores = classify(self._weights, water)
        centres = np.array([row.positions[:2] for row in rows])
        if not all(map(_is_located, rows)):
            # A submarine's centre lies between two columns, and in the middle of a row.
            centres = np.round(classify(load_weights(), water, "submarine") - (0, 0.5)) + np.array([0, 0.5])
        shown = np.array([row.labels or guess for row, guess in zip(rows, decide(scores), strict=True)])
        certainty = np.where(shown, scores, 1 - scores).min(axis=1)
        for index in np.lexsort((certainty, [not _is_checked(row) for row in rows])):
            self._places[rows[index].file_name] = len(self)
            self._entries.append(_Entry(rows[index].file_name, scores[index], centres[index]))

    def _row(self, place: int) -> Row:
        name = self._entries[place].file_name
        self.place(name)
        return self._table.rows[name]

    def _fresh_row(self, file_name: str) -> Row:
        self.refresh()
        return self._row(self.place(file_name))

    def _write(self, row: Row, cells: Mapping[str, str], version: str) -> str:
        if version != self._version(row):
            now = " and ".join(itertools.compress(LABELS, row.labels or ())) or "no labels"
            raise ConflictError(f"Another tab or program changed {row.file_name} to {now}.")
        self._table.write(row.file_name, cells)
        self._changed[row.file_name] = time.time()
        return self._version(self._table.rows[row.file_name])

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
