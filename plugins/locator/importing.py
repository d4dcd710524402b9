"""Making a data set from a folder of images, and a CSV with the thesis's columns if there is one."""

import re
import unicodedata
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePath, PureWindowsPath

from tidqn import UserError
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.dataset import Row
from tidqn.plugins.locator.frames import read_frame, read_screenshot

_IMAGE_SUFFIX = re.compile(
    r"\.(png|jpe?g|jfif|bmp|tiff?|gif|webp|p[pgn]m|hei[cf]|avif|jxl|tga)", re.IGNORECASE
)
_SOURCES = ("", "emulator", "import", "manual")
_SHOWN = 10


def import_images(source: Path, out: Path, table: Path | None = None) -> list[Row]:
    """Copy a folder's images, with all that a CSV says of them. Nothing is written unless every row is sound.

    `source` is the folder of images, or a CSV in it. Without `table`, the folder may hold one CSV. The images
    that it does not list come without labels.
    """
    images, table = _locate(source, table)
    problems: list[tuple[int, str]] = []
    lines = sheet.read_sheet(table, problems) if table else []
    files = _Files(images)
    first_lines: dict[PurePath, sheet.Line] = {}
    rows: dict[PurePath, Row] = {}
    with dataset.new_folder(out) as folder:
        for line in lines:
            try:
                image = files.find(line.file_name)
                first = first_lines.setdefault(image, line)
                if first.labels != line.labels:
                    raise UserError(f"its labels for {image} contradict line {first.number}. Delete one.")
                if first is line:
                    row = _row(line, image, files.copy_name(image))
                    read = read_frame if _is_a_data_sets(line) else read_screenshot
                    dataset.write_frame(folder, row.file_name, read(images / image))
                    rows[image] = row
                else:
                    _add_notes(rows[image].others, _row(line, image, "").others)
            except UserError as problem:
                problems.append((line.number, str(problem)))
        if table:
            sheet.refuse(table, problems)
        listed, left_out = len(rows), []
        for image in (image for image in files.images if image not in rows):
            try:
                frame = read_screenshot(images / image)
                rows[image] = Row(files.copy_name(image), f"import:{_game(image)}")
                dataset.write_frame(folder, rows[image].file_name, frame)
            except UserError as problem:
                left_out.append(str(problem))
        reasons = "".join(f"\n{reason}" for reason in left_out[:_SHOWN])
        if not rows:
            raise UserError(f"{images} holds no image of Seaquest.{reasons}")
        dataset.write_rows(folder, list(rows.values()))
        dataset.write_manifest(folder)
    if table and len(rows) > listed:
        unlisted = f"{len(rows) - listed:,} image(s), such as {list(rows)[listed]}"
        warnings.warn(f"{table} does not list {unlisted}. They come without labels.", stacklevel=2)
    if left_out:
        warnings.warn(f"Left out {len(left_out):,} image(s), among them:{reasons}", stacklevel=2)
    for other in files.data_sets:
        warnings.warn(f"Left out the unlisted images of {images / other}, a data set already.", stacklevel=2)
    return list(rows.values())


def _is_a_data_sets(line: sheet.Line) -> bool:
    """As when a data set has lost its `dataset.json`. Its frames and games stay as they are."""
    return line.others.keys() >= {"game", "source", *sheet.POSITIONS}


def _row(line: sheet.Line, image: PurePath, file_name: str) -> Row:
    row = dataset.row_of(line, file_name)
    if not (row.game and _is_a_data_sets(line)):
        row = replace(row, game=f"import:{row.game or _game(image)}")
    # The labelling page writes to `source`, so a user's own column of that name moves aside.
    if row.source not in _SOURCES:
        row = replace(row, source="", others={**row.others, "own_source": line.others["source"]})
    return replace(row, source=row.source or ("import" if row.labels else ""))


def _add_notes(kept: dict[str, str], more: dict[str, str]) -> None:
    """An image that is listed twice keeps the user's own cells of both rows."""
    for name, cell in more.items():
        kept[name] = "; ".join(filter(None, dict.fromkeys((kept.get(name), cell))))


def _locate(source: Path, table: Path | None) -> tuple[Path, Path | None]:
    if table is None and source.is_file():
        return source.parent, source
    if not source.is_dir():
        raise UserError(f"There is no folder of images at {source}.")
    if table is not None:
        if not table.is_file():
            raise UserError(f"There is no CSV file at {table}.")
        return source, table
    tables = sorted(path for path in source.glob("[!.]*") if path.suffix.lower() in (".csv", ".tsv"))
    if len(tables) > 1:
        found = ", ".join(path.name for path in tables)
        raise UserError(f"{source} holds {found}. Name the one with the labels: --labels FILE.")
    return source, tables[0] if tables else None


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
        paths = sorted(path.relative_to(folder) for path in folder.rglob("*"))
        for relative in paths:
            parts = _folded(relative)
            self._by_path[parts].append(relative)
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(relative)
        shown = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
        self.data_sets = [
            path.parent for path in shown if path.name == dataset.MANIFEST and path.parent.parts
        ]
        self.images = [
            path
            for path in shown
            if _IMAGE_SUFFIX.fullmatch(path.suffix) and not any(map(path.is_relative_to, self.data_sets))
        ]
        self._taken: set[tuple[str, ...]] = set()

    def copy_name(self, image: PurePath) -> str:
        """A PNG file under `frames/` that no other image has."""
        name = image.as_posix() if image.parts[0] == "frames" else f"frames/{image.as_posix()}"
        while not name.endswith(".png") or _folded(PurePath(name)) in self._taken:
            name += ".png"
        self._taken.add(_folded(PurePath(name)))
        return name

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
