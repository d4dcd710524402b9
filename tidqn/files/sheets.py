"""Reading a CSV table as spreadsheets and people save it."""

import csv
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from tidqn.errors import UserError

_HEADER_WITHIN = 100
_LONGEST_HEADER = 100_000


class Sheet(NamedTuple):
    header: list[str]
    separator: str
    rows: Iterator[tuple[int, list[str]]]
    """Each row's line number and cells, without empty rows and repeats of the header."""


@contextmanager
def open_sheet(
    path: Path, required: Sequence[str], column: Callable[[str], str] = str.lower
) -> Iterator[Sheet]:
    """The table whose header has the `required` columns, with any separator and below any title.

    `column` gives the name that a cell of the header stands for.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            line, separator, header = _find_header(path, file, required, column)
            places = {header.index(name): name for name in required}

            def has_data(cells: list[str]) -> bool:
                named = (at < len(cells) and column(cells[at]) == name for at, name in places.items())
                return any(cells) and not all(named)

            rows = _rows(path, file, line, separator)
            yield Sheet(header, separator, (row for row in rows if has_data(row[1])))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def _find_header(
    path: Path, file: TextIO, required: Sequence[str], column: Callable[[str], str]
) -> tuple[int, str, list[str]]:
    missing = list(required)
    for number, line in enumerate(itertools.islice(file, _HEADER_WITHIN), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
            header = [column(cell.strip()) for cell in cells]
            missing = min(missing, [name for name in required if name not in header], key=len)
            if not missing:
                name, count = max(Counter(filter(None, header)).items(), key=lambda pair: pair[1])
                if count > 1:
                    raise UserError(f"{path}, line {number}: there are two '{name}' columns. Delete one.")
                return number, separator, header
    raise UserError(f"{path} has no column {', '.join(missing)}. Its header needs {', '.join(required)}.")


def _rows(path: Path, file: TextIO, above: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader, number = csv.reader(file, delimiter=separator, skipinitialspace=True), above + 1
    try:
        for row in reader:
            yield number, [cell.strip() for cell in row]
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {number}: {error}. Look for an unclosed quote.") from None
