"""Tables and text in each format. Whatever a user named stays text."""

import csv
import html
import io
import math
import re
from collections.abc import Callable, Sequence
from numbers import Integral, Real

from tabulate import tabulate

from tidqn.evaluation.sheets import as_text
from tidqn.teaching.report_parts import Cell, Table

MISSING = "n/a"
_MOST_DECIMALS = 12

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    # After the `\\` that ends a row, LaTeX would take `[` and `*` for that command's own.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?!\d)")


def one_line(text: str) -> str:
    """Without line breaks or control characters, which would end a row or command a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def latex_text(text: str) -> str:
    escaped = one_line(text).translate(str.maketrans(_LATEX))
    if re.fullmatch(r"-[0-9][0-9,.]*(e[-+][0-9]+)?", escaped):
        return f"$-${escaped[1:]}"
    return re.sub(r"-(?=-)", "-{}", escaped)  # Two hyphens would be set as a dash.


def markdown_text(text: str) -> str:
    return html.escape(_MARKDOWN.sub(r"\\\g<0>", one_line(text).strip()), quote=False)


def number(value: float, decimals: int | None = None) -> str:
    if math.isnan(value):
        return MISSING
    decimals = decimals_for([value]) if decimals is None else decimals
    return f"{value:.1e}" if 0 < abs(value) < 10**-decimals / 2 else f"{value + 0.0:,.{decimals}f}"


def decimals_for(values: Sequence[float]) -> int:
    """Enough for three digits of the largest value, and to tell the lowest from the highest."""
    known = [value for value in values if math.isfinite(value)] or [0]
    largest, gap = max(map(abs, known)), max(known) - min(known)
    wanted = [1 if largest >= 100 else 2 if largest >= 10 else 3]
    if 0 < largest < 0.01:
        wanted.append(2 - math.floor(math.log10(largest)))
    if gap > 1e-11 * largest:  # Any less is rounding.
        wanted.append(1 - math.floor(math.log10(gap)))
    return min(max(wanted), _MOST_DECIMALS)


def p_value(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:#.2g}" if value < 1 else "1"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    """`'a', 'b' and 'c'`"""
    *others, last = (f"'{name}'" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def numeric_columns(table: Table) -> list[bool]:
    return [
        not any(isinstance(row[n], str) and row[n] for row in table.rows) for n in range(len(table.header))
    ]


def shown_cells(table: Table) -> list[list[str]]:
    """Each cell as people read it."""
    fractions = [
        [float(cell) for cell in column if isinstance(cell, Real) and not isinstance(cell, Integral)]
        for column in zip(*table.rows, strict=True)
    ]
    places = [decimals_for(column) if table.decimals is None else table.decimals for column in fractions]

    def show(cell: Cell, decimals: int) -> str:
        if cell is None or isinstance(cell, str):
            return MISSING if cell is None else one_line(cell)
        return f"{cell:,}" if isinstance(cell, Integral) else number(cell, decimals)

    return [list(map(show, row, places)) for row in table.rows]


def _marked(table: Table, escape: Callable[[str], str], italic: str) -> list[list[str]]:
    """The header, and then the rows."""

    def mark(cell: str, place: tuple[int, int]) -> str:
        return italic % escape(cell) if place in table.italics and cell else escape(cell)

    rows = [[mark(cell, (r, c)) for c, cell in enumerate(row)] for r, row in enumerate(shown_cells(table))]
    return [list(map(escape, table.header)), *rows]


def as_csv(table: Table) -> str:
    """Numbers in full, and an empty cell for what is missing."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_stored, row) for row in (table.header, *table.rows))
    return text.getvalue()


def _stored(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return as_text(one_line(cell))
    return "" if cell is None or math.isnan(cell) else cell


def as_markdown(table: Table) -> str:
    return _laid_out(table, _marked(table, markdown_text, "*%s*"), "pipe")


def as_latex(table: Table, label: str) -> str:
    """A float for `\\input`. It needs the packages booktabs and graphicx, and shrinks if it is too wide."""
    header, *body = (" & ".join(row) + r" \\" for row in _marked(table, latex_text, r"\textit{%s}"))
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{latex_text(f'{table.title}. {table.note}'.strip())}}}",
        rf"\label{{tab:{label}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        *[r"\toprule", header, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def as_plain(table: Table) -> str:
    """For a terminal."""
    return _laid_out(table, _marked(table, one_line, "%s"), "plain")


def _laid_out(table: Table, rows: list[list[str]], form: str) -> str:
    sides = ["right" if numeric else "left" for numeric in numeric_columns(table)]
    # Or a variant called 1e3 would be shown as 1000.
    return tabulate(rows[1:], rows[0], form, colalign=sides, disable_numparse=True)
