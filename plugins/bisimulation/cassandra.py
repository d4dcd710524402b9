"""Reads the MDP in a file of Cassandra's `.mdp` or `.pomdp` format.

Later statements overwrite earlier ones. A reward that depends on the next state or on the observation is
replaced by its expectation.
"""

import difflib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from tidqn import UserError, suggest
from tidqn.plugins.bisimulation.mdp import MAX_TRANSITIONS, MDP, check_size

MAX_BYTES = 64 * 2**20
MAX_OBSERVATIONS = 100_000
MAX_WRITES = 5_000_000
"""Rows that a file may write to, counting each that a * stands for."""

_KINDS = ("states", "actions", "observations")
_TABLES = ("t", "o", "r")
_COLUMNS = {"t": "states", "o": "observations"}
_PREAMBLE = ("discount", "values", *_KINDS, "start")
_KEYWORDS = (*_PREAMBLE, "include", "exclude", *_TABLES)
_TOKEN = re.compile(r"[:*]|[^\s:*]+")


@dataclass
class _Statement:
    """`keyword: field : field ... data`, with the line of each token."""

    keyword: str
    line: int
    tokens: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def error(self, message: str, at: int | None = None) -> UserError:
        return UserError(f"line {self.line if at is None else self.lines[at]}: {message}")

    def numbers(self, begin: int, count: int, chances: bool = False, why: str = "") -> np.ndarray:
        values = np.zeros(len(self.tokens) - begin)
        for at, token in enumerate(self.tokens[begin:], begin):
            try:
                value = float(token)
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                mend = " Write decimals with a point, and no commas between numbers." if "," in token else ""
                raise self.error(f"expected a finite number, not '{token[:40]}'.{mend}", at)
            if chances and not 0 <= value <= 1 + 1e-5:
                raise self.error(f"the probability {token} is not from 0 to 1.", at)
            values[at - begin] = value
        if len(values) != count:
            raise self.error(f"this statement needs {count:,} number(s){why}, and has {len(values):,}.")
        return values


@dataclass
class _Row:
    """A distribution: a row that statements with a * may share, and single entries written over it."""

    line: int
    base: tuple[np.ndarray, np.ndarray] = (np.zeros(0, np.int64), np.zeros(0))
    entries: dict[int, float] = field(default_factory=dict)

    def support(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.entries:
            return self.base
        merged = dict(zip(*map(np.ndarray.tolist, self.base), strict=True)) | self.entries
        kept = sorted(column for column, chance in merged.items() if chance)
        return np.array(kept, np.int64), np.array([merged[column] for column in kept])


def read_cassandra(path: Path) -> MDP:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB. Store the MDP as .npz.")
    # Bytes of another encoding can matter only in a name; most are in comments.
    text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    try:
        return _Reader(list(_statements(text))).mdp()
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _statements(text: str) -> Iterator[_Statement]:
    current = _Statement("", 1)
    for number, line in enumerate(text.split("\n"), start=1):
        for token in _TOKEN.findall(line.partition("#")[0]):
            tokens = current.tokens
            # A word before a colon opens a statement, unless a colon before it makes it a field.
            is_field = tokens[-2] == ":" if len(tokens) > 1 else current.keyword in _TABLES
            if token == ":" and tokens and not is_field:
                written, at = tokens.pop(), current.lines.pop()
                word = written.lower()
                if word in ("include", "exclude") and tokens and tokens[-1].lower() == "start":
                    tokens.pop()
                if word not in _KEYWORDS:
                    raise UserError(f"line {at}: {_unknown(written)}")
                yield current
                current = _Statement(word, at)
                continue
            tokens.append(token)
            current.lines.append(number)
    yield current


def _unknown(word: str) -> str:
    """Only a long keyword is offered as what was meant: `OO:` is another table, and no misspelt `O:`."""
    meant = difflib.get_close_matches(word[:40].lower(), _PREAMBLE, n=1, cutoff=0.75)
    known = " ".join(f"{keyword}:" for keyword in (*_PREAMBLE, *map(str.upper, _TABLES)))
    mend = f"Did you mean '{meant[0]}:'?" if meant else f"Only these are read: {known}"
    return f"'{word[:40]}:' is not a statement of Cassandra's format. {mend}"


class _Reader:
    def __init__(self, statements: list[_Statement]) -> None:
        opening, *self.statements = statements
        if opening.tokens:
            word = opening.tokens[0][:40]
            raise opening.error(f"'{word}' is not a statement. A comment starts with #.", 0)
        self.header: dict[str, _Statement] = {}
        for statement in self.statements:
            key = "start" if statement.keyword in ("include", "exclude") else statement.keyword
            if key not in _TABLES and self.header.setdefault(key, statement) is not statement:
                raise statement.error(f"'{key}:' was already given on line {self.header[key].line}.")
        self.names = {kind: self._declared(kind) for kind in _KINDS}
        self.states, self.actions, self.observations = (len(self.names[kind]) for kind in _KINDS)
        check_size(self.states, self.actions)
        self.folded = {kind: _fold(names) for kind, names in self.names.items()}
        self.writes = 0

    def mdp(self) -> MDP:
        transitions = self._distributions("t")
        discount = self.header.get("discount")
        mdp = MDP(
            transitions,
            self._sign() * self._rewards(transitions).reshape(self.states, self.actions),
            gamma=float(discount.numbers(0, 1)[0]) if discount else None,
            state_names=list(self.names["states"]),
            action_names=list(self.names["actions"]),
        )
        if discount:  # It is checked only when used, since a caller may give another.
            mdp._gamma_origin = f"The discount on line {discount.line}"  # noqa: SLF001
        return mdp

    def _declared(self, kind: str) -> dict[str, int]:
        statement = self.header.get(kind)
        if statement is None and kind == "observations":
            return {}
        if statement is None:
            raise UserError(f"there is no '{kind}:' line. Give their number or their names.")
        names = statement.tokens
        if len(names) == 1 and names[0].isdecimal():
            count = int(names[0][:18])
            check_size(*{"states": (count, 1), "actions": (1, count)}.get(kind, (1, 1)))
            if kind == "observations" and count > MAX_OBSERVATIONS:
                raise statement.error(f"the limit is {MAX_OBSERVATIONS:,} observations.")
            names = list(map(str, range(count)))
        numbered: dict[str, int] = {}
        for at, name in enumerate(names):
            if numbered.setdefault(name, at) != at or name in ":*" or name[-1] in ",;":
                raise statement.error(
                    f"'{name[:40]}' is repeated, or is no name. Part names with spaces.", at
                )
        if not numbered:
            raise statement.error(f"there must be one or more {kind}.")
        return numbered

    def _sign(self) -> float:
        statement = self.header.get("values")
        word = " ".join(statement.tokens).lower().removesuffix("s") if statement else "reward"
        if statement and word not in ("reward", "cost"):
            raise statement.error("'values:' must be reward or cost.")
        return 1.0 if word == "reward" else -1.0

    def _index(self, statement: _Statement, at: int, kind: str) -> int | None:
        """None stands for all."""
        token, names = statement.tokens[at], self.names[kind]
        if token == "*":
            return None
        if token in names:
            return names[token]
        if token.isdecimal() and int(token[:18]) < len(names):
            return int(token)
        if token.casefold() in self.folded[kind]:
            return self.folded[kind][token.casefold()]
        mend = f"There are {len(names)}, counted from 0." if token.isdecimal() else suggest(token, names)
        raise statement.error(f"'{token[:40]}' is not one of the {kind}. {mend}", at)

    def _fields(self, statement: _Statement, kinds: list[str]) -> tuple[list[int | None], int]:
        """The indices between the colons, and where the data begins."""
        count = statement.tokens.count(":") + 1
        if count > len(kinds) or len(statement.tokens) < 2 * count:
            form = " : ".join(kind[:-1] for kind in kinds)
            raise statement.error(f"expected '{statement.keyword.upper()}: {form} number', or fewer fields.")
        return [self._index(statement, 2 * at, kinds[at]) for at in range(count)], 2 * count - 1

    def _rows(self, statement: _Statement, fields: list[int | None]) -> Iterator[tuple[int, int]]:
        """The states, and their rows, that the first two fields name."""
        action, state = [*fields, None][:2]
        actions = range(self.actions) if action is None else [action]
        states = range(self.states) if state is None else [state]
        self._count_writes(statement, len(actions) * len(states))
        return ((s, s * self.actions + a) for s in states for a in actions)

    def _count_writes(self, statement: _Statement, rows: int) -> None:
        self.writes += rows
        if self.writes > MAX_WRITES:
            raise statement.error(f"with each * spelt out, the file passes the limit of {MAX_WRITES:,} rows.")

    def _start(self) -> np.ndarray:
        statement = self.header.get("start")
        if statement is None or [token.lower() for token in statement.tokens] == ["uniform"]:
            return np.full(self.states, 1 / self.states)
        if statement.keyword == "start" and (len(statement.tokens) > 1 or self.states == 1):
            return statement.numbers(0, self.states, chances=True)
        listed = np.zeros(self.states, bool)
        for at in range(len(statement.tokens)):
            listed[self._index(statement, at, "states")] = True
        listed ^= statement.keyword == "exclude"
        return listed / max(1, listed.sum())

    def _whole_rows(
        self, statement: _Statement, fields: list[int | None], begin: int, width: int
    ) -> list[_Row]:
        """The rows that a statement sets: one for all its states, or one for each."""
        word = " ".join(statement.tokens[begin : begin + 2]).lower()
        if len(fields) == 3:
            values = np.full(width, statement.numbers(begin, 1, chances=True)[0])
        elif word == "identity" and len(fields) == 1 and width == self.states:
            return [_Row(statement.line, (np.array([state]), np.ones(1))) for state in range(width)]
        elif word == "uniform":
            values = np.full(width, 1 / width)
        elif word == "reset" and statement.keyword == "t":
            values = self._start()
        else:
            rows, kind = self.states if len(fields) == 1 else 1, _COLUMNS[statement.keyword]
            why = f", {rows:,} row(s) of the {width:,} {kind} declared"
            values = statement.numbers(begin, rows * width, chances=True, why=why)
        return [
            _Row(statement.lines[begin + index * width], (np.flatnonzero(row), row[row > 0]))
            for index, row in enumerate(values.reshape(-1, width))
        ]

    def _distributions(self, keyword: str) -> sparse.csr_array:
        """The `T:` or `O:` statements, as rows `state * A + action`."""
        kind = _COLUMNS[keyword]
        width, rows = len(self.names[kind]), dict[int, _Row]()
        for statement in (s for s in self.statements if s.keyword == keyword):
            fields, begin = self._fields(statement, ["actions", "states", kind])
            if len(fields) == 3 and fields[2] is not None:
                chance = float(statement.numbers(begin, 1, chances=True)[0])
                for _, row in self._rows(statement, fields):
                    rows.setdefault(row, _Row(0)).entries[fields[2]] = chance
                    rows[row].line = statement.line
            else:
                written = self._whole_rows(statement, fields, begin, width)
                for state, row in self._rows(statement, fields):
                    source = written[state if len(written) > 1 else 0]
                    rows[row] = _Row(source.line, source.base)
        if sum(len(row.entries) + len(row.base[0]) for row in rows.values()) > MAX_TRANSITIONS:
            raise UserError(f"the file holds over {MAX_TRANSITIONS:,} probabilities, which is the limit.")
        columns, chances = zip(
            *(self._checked(rows, row, keyword) for row in range(self.states * self.actions)), strict=True
        )
        parts = (np.concatenate(chances), np.concatenate(columns), np.cumsum([0, *map(len, columns)]))
        return sparse.csr_array(parts, shape=(self.states * self.actions, width))

    def _checked(self, rows: dict[int, _Row], row: int, keyword: str) -> tuple[np.ndarray, np.ndarray]:
        columns, chances = rows.get(row, _Row(0)).support()
        total = chances.sum()
        if abs(total - 1) > 1e-5 and not abs(total - 1) < _rounding(chances):
            state, action = divmod(row, self.actions)
            place = f"state {list(self.names['states'])[state]}, action {list(self.names['actions'])[action]}"
            if row not in rows:
                raise UserError(f"no '{keyword.upper()}:' statement gives the probabilities of {place}.")
            raise UserError(f"line {rows[row].line}: the probabilities of {place} sum to {total:.9g}, not 1.")
        return columns, chances / total

    def _rewards(self, transitions: sparse.csr_array) -> np.ndarray:
        """Keeps rewards only for possible transitions, and by observation only if they differ by it."""
        kinds, parsed = ["actions", "states", "states", "observations"], []
        for statement in (s for s in self.statements if s.keyword == "r"):
            fields, begin = self._fields(statement, kinds)
            shape = [self.states, self.states, max(1, self.observations)][len(fields) - 1 :]
            values = statement.numbers(begin, math.prod(shape)).reshape([1] * (3 - len(shape)) + shape)
            parsed.append((statement, [*fields, None, None, None][:4], values))
        observed = any(fields[3] is not None or np.ptp(values, axis=2).any() for _, fields, values in parsed)
        if observed and transitions.nnz * self.observations > MAX_TRANSITIONS:
            raise UserError(f"rewards by observation need over the limit of {MAX_TRANSITIONS:,} entries.")
        paid = np.zeros((transitions.nnz, self.observations if observed else 1))
        rows, after = transitions.tocoo().row, transitions.indices
        arrivals = np.bincount(after, minlength=self.states)
        by_arrival = np.split(np.argsort(after, kind="stable"), np.cumsum(arrivals))
        for statement, (action, state, arrival, observation), values in parsed:
            if state is not None:
                first, last = (0, self.actions) if action is None else (action, action + 1)
                entries = np.arange(*transitions.indptr[state * self.actions + np.array([first, last])])
            else:
                entries = np.arange(len(after)) if arrival is None else by_arrival[arrival]
            self._count_writes(statement, len(entries) * paid.shape[1] // 100)
            if action is not None:
                entries = entries[rows[entries] % self.actions == action]
            if arrival is not None:
                entries = entries[after[entries] == arrival]
            table = np.broadcast_to(values, (self.states, self.states, values.shape[2]))
            columns = slice(None) if observation is None else slice(observation, observation + 1)
            paid[entries, columns] = table[rows[entries] // self.actions, after[entries], : paid.shape[1]]
        if observed:
            seen = self._distributions("o")[after * self.actions + rows % self.actions]
            paid = seen.multiply(paid).sum(axis=1)
        # Offsets from a row's first reward keep a constant reward exact.
        paid, opening = paid.ravel(), paid.ravel()[transitions.indptr[:-1]]
        return opening + np.bincount(rows, transitions.data * (paid - opening[rows]))


def _fold(names: dict[str, int]) -> dict[str, int]:
    """Names in lower case, unless that would confuse two."""
    folded = {name.casefold(): index for name, index in names.items()}
    return folded if len(folded) == len(names) else {}


def _rounding(chances: np.ndarray) -> float:
    """How far from 1 rounding may have taken a row's sum. Numbers with one decimal are taken as exact."""
    decimals = next((places for places in range(9) if np.array_equal(chances.round(places), chances)), 9)
    return min(len(chances) * 0.5 * 10.0**-decimals, 0.025) - 1e-12 if decimals > 1 else 0.0
