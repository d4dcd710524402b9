"""The rows of a table of labels, as people fill them in."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tidqn import UserError, open_sheet
from tidqn.plugins.locator.labels import LABELS

MOST_BYTES = 200_000_000
POSITIONS = ("submarine_x", "submarine_y", "diver_0", "diver_1", "diver_2", "diver_3")
COLUMNS = ("file_name", "label", *LABELS, "game", "level", "source", *POSITIONS)
_SHOWN = 10
REQUIRED = ("file_name", *LABELS)
_NAMES = {name.replace("_", ""): name for name in COLUMNS} | {"nodivers": "no_diver", "file": "file_name"}
# Spreadsheets write TRUE and FALSE in the language of their user.
_TRUE = {"true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
_FALSE = {"false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"}


class Line(NamedTuple):
    number: int
    file_name: str
    labels: tuple[bool, ...] | None
    """None where the frame has no labels yet."""
    nearest: int | None
    """The `label` column as an index in `LABELS`, where it names one."""
    others: dict[str, str]
    """The remaining columns, by name. Text in `label` that names no label is under `label_remark`."""


def check_size(path: Path) -> None:
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is larger than {MOST_BYTES // 10**6} MB. Split it.")


def read_sheet(path: Path, problems: list[tuple[int, str]]) -> list[Line]:
    """The sound lines of a file. What is wrong with each of the others is added to `problems`."""
    check_size(path)
    lines = []
    with open_sheet(path, REQUIRED, column_named) as sheet:
        for number, cells in sheet.rows:
            try:
                lines.append(read_line(number, sheet.header, cells))
            except ValueError as problem:
                problems.append((number, str(problem)))
    return lines


def refuse(path: Path, problems: Sequence[tuple[int, str]]) -> None:
    """Raise one error that names the problems by line, if there are any."""
    if problems:
        listed = [f"{path}, line {number}: {problem}" for number, problem in sorted(problems)[:_SHOWN]]
        more = [f"and {len(problems) - _SHOWN} more."] if len(problems) > _SHOWN else []
        raise UserError("\n".join(listed + more))


def label_named(text: str) -> str | None:
    name = _NAMES.get(re.sub(r"[\W_]", "", text.casefold()))
    return name if name in LABELS else None


def column_named(cell: str) -> str:
    return _NAMES.get(re.sub(r"[\W_]", "", cell.casefold()), cell)


def read_line(number: int, header: list[str], cells: list[str]) -> Line:
    named_cells = enumerate(zip(header, cells, strict=False), 1)
    row = {name or f"column {place}": cell for place, (name, cell) in named_cells if name or cell}
    if any(cells[len(header) :]) or any(name not in row for name in REQUIRED):
        raise ValueError(f"it has {len(cells)} cells, and the header {len(header)}. Mend or delete the row.")
    file_name = row.pop("file_name")
    if not file_name:
        raise ValueError("file_name is empty. Name an image, or delete the row.")
    values = [_truth(name, row.pop(name)) for name in LABELS]
    named = label_named(remark := row.pop("label", ""))
    if remark and not named:
        row["label_remark"] = "; ".join(filter(None, (row.get("label_remark"), remark)))
    nearest = LABELS.index(named) if named else None
    if all(value is None for value in values):
        labels = tuple(name == named for name in LABELS) if named else None
        return Line(number, file_name, labels, nearest, row)
    if None in values and False in values:
        raise ValueError(f"{LABELS[values.index(None)]} is empty. Write 1 or 0.")
    labels = tuple(bool(value) for value in values)
    if problem := contradiction(labels):
        raise ValueError(problem)
    if nearest is not None and not labels[nearest]:
        raise ValueError(f"label is {named}, which contradicts the {named} column. Mend one of them.")
    return Line(number, file_name, labels, nearest, row)


def contradiction(labels: Sequence[bool]) -> str | None:
    if labels[0] and any(labels[1:]):
        return f"no_diver contradicts {LABELS[list(labels).index(True, 1)]}: both are true. Clear one."
    if not any(labels):
        return "no_diver is false, which contradicts four false quadrants. Set one of the five."
    return None


def _truth(column: str, cell: str) -> bool | None:
    if not cell:
        return None
    with contextlib.suppress(ValueError, KeyError):
        return {0.0: False, 1.0: True}[float(cell.replace(",", "."))]
    if cell.casefold() not in _TRUE | _FALSE:
        raise ValueError(f"{column} is {cell[:40]!r}. Write 1 or 0, or TRUE or FALSE.")
    return cell.casefold() in _TRUE
