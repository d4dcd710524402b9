"""A data set: a folder with `labels.csv`, `dataset.json` and the frames as PNG files."""

import csv
import io
import json
import math
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from tidqn import UserError, atomic_write, new_output, unknown_format
from tidqn.plugins.locator import sheet
from tidqn.plugins.locator.frames import encode_png, read_water
from tidqn.plugins.locator.labels import LABELS, Positions

FORMAT = 1
TABLE, MANIFEST = "labels.csv", "dataset.json"


@dataclass(frozen=True)
class Row:
    file_name: str
    game: str
    labels: tuple[bool, ...] | None = None
    nearest: int | None = None
    source: str = ""
    """Who labelled it: `emulator`, `import`, or `manual` for the labelling page."""
    level: str = ""
    positions: tuple[float, ...] = (math.nan,) * len(sheet.POSITIONS)
    others: dict[str, str] = field(default_factory=dict)
    """Columns that a user added."""


class Examples(NamedTuple):
    """Labelled frames, as arrays of N rows."""

    water: np.ndarray
    labels: np.ndarray
    nearest: np.ndarray
    submarine: np.ndarray
    """NaN where a frame has only labels."""
    divers: np.ndarray
    corrected: np.ndarray
    game: np.ndarray
    level: np.ndarray
    path: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder that becomes `path` only once it is whole."""
    with new_output(path) as folder:
        folder.mkdir()
        yield folder


def command(*words: str | Path) -> str:
    """A `tidqn locator` command, to paste into a shell."""
    # A path that starts with a dash would be taken for an option.
    texts = (f"./{word}" if isinstance(word, Path) and str(word)[0] == "-" else str(word) for word in words)
    return shlex.join(["tidqn", "locator", *texts])


def write_frame(folder: Path, file_name: str, frame: np.ndarray) -> None:
    path = folder / file_name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_png(frame))


def write_manifest(folder: Path, games: Sequence[dict[str, Any]] = ()) -> None:
    manifest = {"format": FORMAT, "games": list(games)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not (folder / TABLE).is_file():
        raise UserError(
            f"There is no locator data set at {folder}. Make one with `tidqn locator collect`, or with "
            "`tidqn locator import` from your own images."
        )
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
        newer = manifest["format"] > FORMAT
    except (ValueError, TypeError, KeyError, RecursionError, FileNotFoundError):
        whole = folder if folder.name not in ("", "..") else folder.resolve()
        rescue = command("import", folder / TABLE, "--out", whole.with_name(f"{whole.name}-imported"))
        state = "damaged" if path.exists() else "missing"
        raise UserError(f"{path} is {state}. This makes a data set of all the labels: {rescue}") from None
    if newer:
        raise unknown_format(folder, manifest["format"], FORMAT)
    return manifest


def write_rows(folder: Path, rows: Sequence[Row]) -> None:
    others = list(dict.fromkeys(name for row in rows for name in row.others))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*sheet.COLUMNS, *others])
    for row in rows:
        nearest = "" if row.nearest is None else LABELS[row.nearest]
        labels = map(int, row.labels) if row.labels else [""] * len(LABELS)
        positions = ("" if math.isnan(value) else f"{value:g}" for value in row.positions)
        own = (row.others.get(name, "") for name in others)
        writer.writerow([row.file_name, nearest, *labels, row.game, row.level, row.source, *positions, *own])
    with atomic_write(folder / TABLE) as file:
        file.write(text.getvalue().encode())


def read_rows(folder: Path) -> list[Row]:
    return list(read_rows_by_line(folder).values())


def read_rows_by_line(folder: Path) -> dict[int, Row]:
    read_manifest(folder)
    rows, problems = {}, list[tuple[int, str]]()
    for line in sheet.read_sheet(folder / TABLE, problems):
        name = PureWindowsPath(line.file_name)
        try:
            if name.anchor or ".." in name.parts:
                raise UserError(f"{line.file_name} is outside the data set. Use `tidqn locator import`.")
            rows[line.number] = row_of(line, name.as_posix())
        except UserError as problem:
            problems.append((line.number, str(problem)))
    sheet.refuse(folder / TABLE, problems)
    if not rows:
        raise UserError(f"{folder / TABLE} lists no frames.")
    return rows


def row_of(line: sheet.Line, file_name: str) -> Row:
    cells = dict(line.others)
    try:
        positions = tuple(float(cells.pop(key, "").replace(",", ".") or "nan") for key in sheet.POSITIONS)
        if any(abs(value) > 1000 for value in positions):
            raise ValueError
    except ValueError:
        raise UserError("a position is not a number of pixels. Mend it, or clear all six.") from None
    game, level, source = (cells.pop(name, "") for name in ("game", "level", "source"))
    level = re.sub(r"[.,]0+$", "", level)
    return Row(file_name, game, line.labels, line.nearest, source.casefold(), level, positions, cells)


def paths_of(folder: Path, rows: Sequence[Row]) -> list[Path]:
    if rows and not (folder / "frames").exists() and read_manifest(folder).get("games"):
        raise UserError(
            f"{folder} has labels but not their frames. Regenerate them with "
            f"`{command('collect', '--replay', folder, '--out', 'FOLDER')}`, and use FOLDER."
        )
    return [folder / row.file_name for row in rows]


def load_examples(folders: Sequence[Path]) -> Examples:
    """The labelled frames of some data sets.

    Labels outrank positions: where the two disagree, someone has corrected the labels, and the positions
    are dropped.
    """
    rows, paths = list[Row](), list[Path]()
    for folder in folders:
        labelled = [row for row in read_rows(folder) if row.labels]
        rows += labelled
        paths += paths_of(folder, labelled)
    if not rows:
        raise UserError(f"No frame has labels yet. Give them some with `{command('label', folders[0])}`.")
    labels = np.array([row.labels for row in rows])
    positions = np.array([row.positions for row in rows], np.float32)
    located = ~np.isnan(positions[:, :2]).any(axis=1)
    overruled = located & (Positions(positions[:, :2], positions[:, 2:]).labels() != labels).any(axis=1)
    positions[overruled | ~located] = np.nan
    nearest = np.array([-1 if row.nearest is None else row.nearest for row in rows])
    return Examples(
        water=read_water(paths),
        labels=labels,
        nearest=np.where(nearest < 0, labels.argmax(axis=1), nearest),
        submarine=positions[:, :2],
        divers=positions[:, 2:],
        corrected=overruled | np.array([row.source == "manual" for row in rows]),
        game=np.array([row.game for row in rows], object),
        level=np.array([row.level for row in rows], object),
        path=np.array(paths, object),
    )
