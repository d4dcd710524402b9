"""`labels.csv` as a file that others edit too: a change rewrites one row, and leaves every other byte."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import filelock

from tidqn import UserError, atomic_write, open_sheet
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.dataset import Row
from tidqn.plugins.locator.labels import LABELS

EDITABLE = ("label", *LABELS, "source")
_LOCK = ".labels.lock"
_SECONDS_TO_WAIT = 5


class Table:
    def __init__(self, folder: Path) -> None:
        dataset.read_manifest(folder)
        self._path = folder / dataset.TABLE
        self._content: bytes | None = None
        self.rows: dict[str, Row] = {}
        """By file name, as of the last `refresh`."""

    def refresh(self) -> bool:
        """Read the file again if anything else has changed it, and say whether it had."""
        sheet.check_size(self._path)
        content = self._path.read_bytes()
        if content == self._content:
            return False
        rows = dataset.read_rows_by_line(self._path.parent)
        numbers: dict[str, int] = {}
        problems = [
            (number, f"{row.file_name} is on line {first} too. Delete one.")
            for number, row in rows.items()
            if (first := numbers.setdefault(row.file_name, number)) != number
        ]
        sheet.refuse(self._path, problems)
        with open_sheet(self._path, sheet.REQUIRED, sheet.column_named) as opened:
            self._header, self._separator = opened.header, opened.separator
        self._lines = io.StringIO(content.decode(errors="surrogateescape"), newline="").readlines()
        self._content, self._numbers = content, numbers
        self.rows = {row.file_name: row for row in rows.values()}
        return True

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out another server of the same data set."""
        try:
            with filelock.FileLock(self._path.with_name(_LOCK), _SECONDS_TO_WAIT):
                yield
        except filelock.Timeout:
            raise UserError(f"Another `tidqn locator label` is holding {self._path}. Stop it.") from None

    def cells(self, file_name: str) -> dict[str, str]:
        """The `EDITABLE` cells of a row, as they are written."""
        row = dict(zip(self._header, self._record(self._numbers[file_name] - 1)[0], strict=False))
        return {name: row.get(name, "") for name in EDITABLE}

    def write(self, file_name: str, changes: Mapping[str, str]) -> None:
        """Set a row's `EDITABLE` cells. A table gains a missing `source` column, but no `label`."""
        lines, header, number = self._lines.copy(), self._header, self._numbers[file_name]
        if "source" not in header:
            start = next(start for start in range(number) if self._names_in(start) == header)
            text = lines[start].rstrip("\r\n")
            lines[start] = f"{text}{self._separator}source{lines[start][len(text) :]}"
            header = [*header, "source"]

        cells, span = self._record(number - 1)
        cells += [""] * (len(header) - len(cells))
        for name in set(EDITABLE) & set(header):
            cells[header.index(name)] = changes.get(name, "")
        try:
            line = sheet.read_line(number, header, [cell.strip() for cell in cells])
        except ValueError as problem:
            raise UserError(f"{file_name}: {problem}") from None
        record, last = io.StringIO(), lines[number + span - 2]
        csv.writer(record, delimiter=self._separator).writerow(cells)
        text = record.getvalue().removesuffix("\r\n") + last[len(last.rstrip("\r\n")) :]
        # A cell may span lines. Empty ones in their stead keep the numbers of the rows below.
        lines[number - 1 : number - 1 + span] = [text, *[""] * (span - 1)]

        content = "".join(lines).encode(errors="surrogateescape")
        with atomic_write(self._path) as file:
            file.write(content)
            if self._path.read_bytes() != self._content:
                raise UserError(f"Something else is writing {self._path}.")
        self._content, self._lines, self._header = content, lines, header
        row, source = self.rows[file_name], line.others["source"].casefold()
        self.rows[file_name] = replace(row, labels=line.labels, nearest=line.nearest, source=source)

    def _record(self, start: int) -> tuple[list[str], int]:
        """The cells of the row that starts at an index of the lines, and how many lines it takes."""
        reader = csv.reader(self._lines[start:], delimiter=self._separator, skipinitialspace=True)
        return next(reader), reader.line_num

    def _names_in(self, start: int) -> list[str]:
        text = self._lines[start].removeprefix("\ufeff")
        cells = next(csv.reader([text], delimiter=self._separator, skipinitialspace=True), [])
        return [sheet.column_named(cell.strip()) for cell in cells]
