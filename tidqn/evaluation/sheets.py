"""`episodes.csv`: written for spreadsheets, and read back as they save it."""

import csv
import io
import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tidqn.errors import UserError
from tidqn.evaluation.protocol import MAX_GAMES
from tidqn.evaluation.results import KEY_COLUMNS, Games, Played, join_games
from tidqn.files import atomic_write
from tidqn.files.sheets import Sheet, open_sheet

_REQUIRED = (*KEY_COLUMNS, "score")
_FIRST = ("test_seed", "episode", "steps", "score", "clipped_reward")
_LAST = ("truncated", "fingerprint")
_WHOLE = (*KEY_COLUMNS, "steps")
_MISSING = {"", "na", "n/a", "#n/a", "nan"}
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def as_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain_name(variant: str) -> str:
    """A name as a table holds it: on one line, and with one spelling of each accent."""
    return " ".join(unicodedata.normalize("NFC", variant).split())


def _from_text(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell).strip()


def write_games(path: Path, played: Sequence[Played]) -> None:
    names = dict.fromkeys([*_FIRST, *(name for one in played for name in one.games)])
    columns = sorted(names, key=lambda name: name in _LAST)
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["variant", "train_seed", *map(as_text, columns)])
        for one in played:
            absent = np.full(len(one.games.get("episode", ())), np.nan)
            cells = [_cells(name, one.games.get(name, absent)) for name in columns]
            start = (as_text(plain_name(one.run.variant)), one.run.train_seed)
            writer.writerows((*start, *row) for row in zip(*cells, strict=True))
        text.detach()


def _cells(name: str, column: np.ndarray) -> Iterator[str]:
    for value in column.tolist():
        if math.isnan(value):
            yield ""
        elif name == "fingerprint":
            yield f"g{int(value):012x}"  # The letter keeps a spreadsheet from rounding it as a number.
        else:
            yield str(int(value)) if value.is_integer() else repr(value)


def read_games(path: Path) -> dict[tuple[str, int], Games]:
    """The games of each variant and training seed."""
    with open_sheet(path, _REQUIRED, _column_name) as sheet:
        numbers, faults = _read_rows(path, sheet)
    if not numbers:
        raise UserError(f"{path} holds no games.")
    names = [name for name in sheet.header if name not in ("", "variant")]
    found = {}
    for (variant, seed), values in numbers.items():
        games = dict(zip(names, np.frombuffer(values).reshape(-1, len(names)).T, strict=True))
        del games["train_seed"]
        for name, fault in faults.items():  # A column of text alone holds someone's remarks.
            if not np.isnan(games.pop(name)).all():
                raise UserError(fault)
        found[variant, seed] = join_games([games])
        if len(found[variant, seed]["episode"]) < len(games["episode"]):
            raise UserError(
                f"{path} lists a game of '{variant}' with training seed {seed} twice: two rows have one "
                "test_seed and episode. Drop one."
            )
    return found


def _column_name(cell: str) -> str:
    return re.sub(r"\s+", "_", _from_text(cell).lower())


def _read_rows(path: Path, sheet: Sheet) -> tuple[dict[tuple[str, int], array], dict[str, str]]:
    """Each run's numbers, row after row, and the first fault of each column that has one."""
    header, separator, rows = sheet
    numeric = [(place, name) for place, name in enumerate(header) if name not in ("", "variant")]
    variant, seed = header.index("variant"), [name for _, name in numeric].index("train_seed")
    width = max(place for place, name in enumerate(header) if name) + 1
    numbers: dict[tuple[str, int], array] = defaultdict(lambda: array("d"))
    faults: dict[str, str] = {}
    for count, (line, row) in enumerate(rows):
        if count == MAX_GAMES:
            raise UserError(f"{path} has more than the limit of {MAX_GAMES:,} games.")
        if len(row) < width or "".join(row[len(header) :]).strip():
            raise UserError(f"{path}, line {line}: {len(row)} cells, under a header of {width}.")
        values = []
        for place, name in numeric:
            try:
                values.append(_number(name, row[place], separator))
            except ValueError as error:
                values.append(math.nan)
                faults.setdefault(name, f"{path}, line {line}: {error}")
                if name in (*_REQUIRED, *_FIRST, *_LAST):
                    raise UserError(faults[name]) from None
        if not (name := plain_name(_from_text(row[variant]))):
            raise UserError(f"{path}, line {line}: the variant is empty.")
        numbers[name, int(values[seed])].extend(values)
    return numbers, faults


def _number(name: str, cell: str, separator: str) -> float:
    if name not in _REQUIRED and cell.lower() in _MISSING:
        return math.nan
    if name == "fingerprint":
        if not re.fullmatch("g[0-9a-f]{12}", cell.lower()):
            raise ValueError(f"fingerprint must be as tidqn wrote it, or empty, not {cell[:40]!r}.")
        return float(int(cell[1:], 16))
    try:
        # Spreadsheets separate by semicolons where the comma is the decimal mark.
        value = float((cell.replace(",", ".") if separator == ";" else cell).replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e100 or (name in _WHOLE and not (value.is_integer() and abs(value) < 2**53)):
        kind = "a whole number" if name in _WHOLE else "a number"
        raise ValueError(f"{name} must be {kind}, with no unit or thousands separator, not {cell[:40]!r}.")
    return value
