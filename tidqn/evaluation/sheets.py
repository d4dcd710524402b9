"""`episodes.csv`: written for spreadsheets, and read back as they save it."""

import csv
import io
import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from tidqn.errors import UserError
from tidqn.evaluation.columns import Column, check_numbers
from tidqn.evaluation.protocol import MAX_GAMES
from tidqn.evaluation.results import KEY_COLUMNS, Games, Played, RunRecord, columns_of, join_games
from tidqn.files import atomic_write
from tidqn.files.sheets import Sheet, open_sheet

_REQUIRED = (*KEY_COLUMNS, "score")
_FIRST = ("test_seed", "episode", "steps", "score", "clipped_reward")
_LAST = ("truncated", "fingerprint")
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_TOTAL = re.compile(r"(.+ )?(sub-?)?totals?:?", re.IGNORECASE)
_AGGREGATE = re.compile(
    r"(^| )(total|sum|mean|average|avg|median|overall|all|min|max)($|[ :])", re.IGNORECASE
)


def as_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if _FORMULA.match(text) else text


def plain_name(variant: str) -> str:
    """A name as a table holds it: on one line, and with one spelling of each accent."""
    return " ".join(unicodedata.normalize("NFC", variant).split())


def _from_text(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell).strip()


def write_games(path: Path, played: Sequence[Played]) -> None:
    parts = [((one.run.variant, one.run.train_seed), one.games) for one in played]
    _write(path, ["variant", "train_seed"], parts)


def write_controls(path: Path, runs: Sequence[RunRecord]) -> None:
    parts = [
        ((run.variant, name, run.train_seed), columns_of(control.games))
        for run in runs
        for name, control in run.controls.items()
    ]
    _write(path, ["variant", "control", "train_seed"], parts)


def _write(path: Path, keys: Sequence[str], parts: Sequence[tuple[Sequence[str | int], Games]]) -> None:
    """Each part's rows start with its values of the keys."""
    names = dict.fromkeys([*_FIRST, *(name for _, games in parts for name in games)])
    columns = sorted(names, key=lambda name: name in _LAST)
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*keys, *map(as_text, columns)])
        for values, games in parts:
            absent = np.full(len(games.get("episode", ())), np.nan)
            cells = [_cells(name, games.get(name, absent)) for name in columns]
            start = [as_text(plain_name(one)) if isinstance(one, str) else one for one in values]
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


def read_games(path: Path, evaluated: Collection[str] = ()) -> tuple[dict[tuple[str, int], Games], list[str]]:
    """The games by variant and training seed, and the columns that were left out for holding text.

    `evaluated` are the names that are known to be variants, whatever they look like.
    """
    with open_sheet(path, _REQUIRED, _column_name) as sheet:
        columns = {
            place: Column(name, sheet.separator, name in _REQUIRED, name in (*_FIRST, *_LAST))
            for place, name in enumerate(sheet.header)
            if name not in ("", "variant")
        }
        numbers, lines = _read_rows(path, sheet, columns, evaluated)
    if not numbers:
        raise UserError(f"{path} holds no episodes.")
    for column in columns.values():
        column.check_one_environment(path)
    remarks = [column.name for column in columns.values() if column.holds_remarks]
    check_numbers(path, [column for column in columns.values() if not column.holds_remarks])
    names = [column.name for column in columns.values()]
    found = {}
    for (variant, seed), values in numbers.items():
        table = zip(names, np.frombuffer(values).reshape(-1, len(names)).T, strict=True)
        games = {name: column for name, column in table if name not in ("train_seed", *remarks)}
        found[variant, seed] = join_games([games])
        if len(found[variant, seed]["episode"]) < len(games["episode"]):
            hint = f" If {' or '.join(remarks)} names an environment, give each a table of its own."
            raise UserError(
                f"{path} lists an episode of '{variant}' with training seed {seed} twice: two rows have one "
                f"test_seed and episode. Drop one.{hint * bool(remarks)}"
            )
    _refuse_other_spellings(path, lines, evaluated)
    _refuse_lone_aggregates(path, found, {name: lines[name] for name in lines if name not in evaluated})
    return found, remarks


def _column_name(cell: str) -> str:
    return re.sub(r"\s+", "_", _from_text(cell).lower())


def _read_rows(
    path: Path, sheet: Sheet, columns: Mapping[int, Column], evaluated: Collection[str]
) -> tuple[dict[tuple[str, int], array], dict[str, int]]:
    """Each run's numbers, row after row, and the line where each variant first stands."""
    header, _, rows = sheet
    variant, seed = header.index("variant"), list(columns).index(header.index("train_seed"))
    width = max(place for place, name in enumerate(header) if name) + 1
    numbers: dict[tuple[str, int], array] = defaultdict(lambda: array("d"))
    lines: dict[str, int] = {}
    for count, (line, row) in enumerate(rows):
        if count == MAX_GAMES:
            raise UserError(f"{path} has more than the limit of {MAX_GAMES:,} episodes.")
        if len(row) < width or "".join(row[len(header) :]).strip():
            raise UserError(f"{path}, line {line}: {len(row)} cells, under a header of {width}.")
        if not (name := plain_name(_from_text(row[variant]))):
            raise UserError(f"{path}, line {line}: the variant is empty.")
        if lines.setdefault(name, line) == line and name not in evaluated and _TOTAL.fullmatch(name):
            raise _no_episode(path, line, name)
        try:
            values = [column.read(row[place], line) for place, column in columns.items()]
        except ValueError as error:
            raise UserError(f"{path}, {error}") from None
        numbers[name, int(values[seed])].extend(values)
    return numbers, lines


def _refuse_other_spellings(path: Path, lines: Mapping[str, int], evaluated: Collection[str]) -> None:
    spellings: dict[str, str] = {}
    for name, line in lines.items():
        letters = filter(str.isprintable, unicodedata.normalize("NFKC", name).casefold())
        other = spellings.setdefault("".join(letters).rstrip("."), name)
        if other != name and not (name in evaluated and other in evaluated):
            raise UserError(
                f"{path} has '{other}' on line {lines[other]} and '{name}' on line {line}. Spell them alike "
                "if they are one variant, or rename one."
            )


def _refuse_lone_aggregates(
    path: Path, found: Mapping[tuple[str, int], Games], suspects: Mapping[str, int]
) -> None:
    """Among variants of several rows, a single row that is named like a summary or adds up the others."""
    scores: dict[str, list[float]] = defaultdict(list)
    for (name, _), games in found.items():
        scores[name] += games["score"].tolist()
    total = math.fsum(score for rows in scores.values() if len(rows) > 1 for score in rows)
    if max(map(len, scores.values())) > 1:
        for name, line in suspects.items():
            score, *more = scores[name]
            if not more and (_AGGREGATE.search(name) or (total and math.isclose(score, total))):
                raise _no_episode(path, line, name)


def _no_episode(path: Path, line: int, name: str) -> UserError:
    return UserError(
        f"{path}, line {line}: '{name}' looks like a row of totals, not an episode. Delete the row, or "
        "rename it if it is a variant."
    )
