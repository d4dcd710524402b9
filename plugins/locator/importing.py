"""Making a data set from a folder of images and a CSV with the thesis's columns."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePath, PureWindowsPath

from tidqn import UserError
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.dataset import Row
from tidqn.plugins.locator.frames import read_frame


def import_images(source: Path, out: Path, table: Path | None = None) -> list[Row]:
    """Copy the images that a CSV lists, with their labels. Nothing is written unless every row is sound.

    `source` is the folder of images, or a CSV in it. Without `table`, the folder must hold one CSV.
    """
    images, table = _locate(source, table)
    problems: list[tuple[int, str]] = []
    lines = sheet.read_sheet(table, problems)
    files = _Files(images)
    first_lines: dict[PurePath, sheet.Line] = {}
    rows = []
    with dataset.new_folder(out) as folder:
        for line in lines:
            try:
                image = files.find(line.file_name)
                first = first_lines.setdefault(image, line)
                if first.labels != line.labels:
                    raise UserError(f"its labels for {image} contradict line {first.number}. Delete one.")
                if first is line:
                    name = f"frames/{image.as_posix()}{'' if image.suffix == '.png' else '.png'}"
                    dataset.write_frame(folder, name, read_frame(images / image))
                    game = f"import:{line.others.get('game') or _game(image)}"
                    rows.append(Row(name, game, line.labels, line.nearest, "import" if line.labels else ""))
            except UserError as problem:
                problems.append((line.number, str(problem)))
        sheet.refuse(table, problems)
        if not rows:
            raise UserError(f"{table} lists no images below its header.")
        dataset.write_rows(folder, rows)
        dataset.write_manifest(folder)
    return rows


def _locate(source: Path, table: Path | None) -> tuple[Path, Path]:
    if table is None and source.is_file():
        return source.parent, source
    if not source.is_dir():
        raise UserError(f"There is no folder of images at {source}.")
    if table is not None:
        if not table.is_file():
            raise UserError(f"There is no CSV file at {table}.")
        return source, table
    tables = sorted(path for path in source.glob("[!.]*") if path.suffix.lower() in (".csv", ".tsv"))
    if len(tables) != 1:
        found = ", ".join(path.name for path in tables) or "no CSV file"
        raise UserError(f"{source} holds {found}. Name the one with the labels: --labels FILE.")
    return source, tables[0]


def _game(image: PurePath) -> str:
    """The path without the frame's number, and without folders that only sort frames by label."""
    folders = [part for part in image.parent.parts if not sheet.label_named(part)]
    return "/".join([*folders, re.sub(r"[\W_]*\d+$", "", image.stem)])


class _Files:
    """Finds a folder's files by paths that were written on another machine."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_path: dict[tuple[str, ...], list[PurePath]] = defaultdict(list)
        self._by_ending: dict[tuple[str, ...], list[PurePath]] = defaultdict(list)
        for path in folder.rglob("*"):
            relative = path.relative_to(folder)
            parts = _folded(relative)
            self._by_path[parts].append(relative)
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(relative)

    def find(self, file_name: str) -> PurePath:
        written = PureWindowsPath(file_name)
        parts = _folded(written)
        # The written path may start above the folder or below it. A relative one must match to the end of
        # one of the two, or a missing `game1/7.png` would be taken for `game2/7.png`.
        for start in range(len(parts)):
            found = self._by_path.get(parts[start:])
            if not found and (start == 0 or written.anchor):
                found = self._by_ending.get(parts[start:])
            if found:
                found = [path for path in found if path.name == written.name] or found
                if len(found) > 1:
                    raise UserError(f"{file_name} could be {found[0]} or {found[1]}. Write its folder too.")
                return found[0]
        raise UserError(f"the image {file_name} is missing from {self._folder}. Add it, or delete the row.")


def _folded(path: PurePath) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)
