"""Turns sections into `report.html`, `report.md`, and a file for each table and figure."""

import base64
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.text import Text

from tidqn.errors import UserError
from tidqn.files import atomic_write
from tidqn.reports import formats
from tidqn.reports.charts import STYLE
from tidqn.reports.headline import Headline
from tidqn.reports.lettering import reletter
from tidqn.teaching.report_parts import Chart, Section, Table
from tidqn.version import __version__

_LETTERS_IN_HALF_A_PAGE = 62
_LETTERS_IN_PRINT = 122
"""Across an A4 page, in the template's type."""
_LONGEST_WORD = 18
"""The template breaks longer ones."""
_BRIEF = 10
"""A first column of so few letters needs no room to wrap in, on a phone."""
_NARROW_INCHES = 3.8
_FILES = {"table": ("tables", ("csv", "tex")), "chart": ("figures", ("svg", "pdf"))}


def write_page(
    folder: Path | str, title: str, sections: Iterable[Section], *, answer: str = "", scope: str = ""
) -> str:
    """Write `report.html`, which needs no other file, and `report.md`, and return the Markdown.

    `scope` is a line under the title, and `answer` is set in a box below it. Each table and chart also gets
    its own files. If `sections` is a generator, the figures that it makes get the style of tidqn's reports.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE):
        heading = {"title": title, "scope": scope, "answer": answer, "missing": (), "warnings": ()}
        return write_pages(Path(folder), None, sections, None, **heading)


def write_pages(
    folder: Path,
    headline: Headline | None,
    sections: Iterable[Section],
    controls: Table | None = None,
    **heading: Any,
) -> str:
    """An evaluation's page opens with its `headline` and `controls`."""
    before = _files_of(folder)
    taken: set[str] = set()
    heading |= {"headline": headline, "effects": None, "version": __version__}
    if headline and headline.comparisons:
        heading["effects"] = _save(headline.chart(), folder, taken) | headline.plot()
    heading["controls"] = controls and _save(controls, folder, taken)
    heading["sections"] = [
        {"title": section.title, "parts": [_save(part, folder, taken) for part in section.parts]}
        for section in sections
    ]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"md": formats.markdown_text, "data_uri": _data_uri}
    html = templates.get_template("report.html").render(heading)
    markdown = templates.get_template("report.md.j2").render(heading)
    _write(folder / "report.html", html.encode(errors="replace"))
    _write(folder / "report.md", markdown.encode(errors="replace"))
    for path in before - _files_of(folder):
        path.unlink(missing_ok=True)
    return markdown


def _files_of(folder: Path) -> set[Path]:
    """The tables and figures of the page that is there. Any other file is the user's own."""
    page = folder / "report.html"
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    return {
        folder / _FILES[kind][0] / f"{name}.{suffix}"
        for kind, name in re.findall('<figure id="(table|chart)-([a-z0-9_-]+)"', text)
        for suffix in _FILES[kind][1]
    }


def _save(part: str | Table | Chart, folder: Path, taken: set[str]) -> dict[str, Any]:
    """Write a part's own files, and return what the templates need of it."""
    if isinstance(part, str):
        return {"kind": "text", "text": part}
    stem = re.sub("[^a-z0-9_]+", "-", part.name.lower())[:80].strip("-") or "unnamed"
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    name = next(name for name in itertools.chain([stem], numbered) if name not in taken)
    taken.add(name)
    common = {"name": name, "title": part.title, "note": part.note.strip()}
    if isinstance(part, Chart):
        svg, pdf, small, key = _draw(part)
        common["note"] = f"{common['note']} {key}".strip()
        _write(folder / "figures" / f"{name}.svg", svg)
        _write(folder / "figures" / f"{name}.pdf", pdf)
        return common | {"kind": "chart", "svg": svg, "pdf": pdf, "small": small, "narrow": False}
    if any(len(row) != len(part.header) for row in part.rows):
        raise UserError(f"A row of the table '{part.name}' is not as long as its header.")
    files = {"csv": formats.as_csv(part).encode(), "tex": formats.as_latex(part, name).encode()}
    for suffix, content in files.items():
        _write(folder / "tables" / f"{name}.{suffix}", content)
    cells = formats.shown_cells(part)
    letters = sum(max(map(len, column)) + 2 for column in zip(part.header, *cells, strict=True))
    return common | {
        "kind": "table",
        "narrow": letters <= _LETTERS_IN_HALF_A_PAGE and not part.note,
        "brief": all(len(text) <= _BRIEF for row in (part.header, *cells) for text in row[:1]),
        "header": part.header,
        "cells": cells,
        "blocks": _blocks(part.header, cells),
        "longest_word": _LONGEST_WORD,
        "numeric": formats.numeric_columns(part),
        "italics": part.italics,
        "markdown": formats.as_markdown(part),
        "files": files,
    }


def _blocks(header: Sequence[str], cells: Sequence[Sequence[str]]) -> list[list[int]]:
    """The columns, in runs that each fit a printed page and start with the first."""
    widths = [
        1.5 + min(_LONGEST_WORD, max(map(len, " ".join(column).split()), default=0))
        for column in zip(header, *cells, strict=True)
    ]
    blocks = [[0]] if header else []
    for column in range(1, len(header)):
        if sum(widths[n] for n in (*blocks[-1], column)) > _LETTERS_IN_PRINT:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks


def _draw(chart: Chart) -> tuple[bytes, bytes, bytes, str]:
    """As SVG, as PDF, as SVG for a narrow window if it is one plain panel, and the key to the PDF's names."""
    figure, size = chart.figure, chart.figure.get_size_inches()

    def drawn(kind: str, **metadata: str | None) -> bytes:
        file = io.BytesIO()
        figure.savefig(file, format=kind, metadata=metadata)
        return file.getvalue()

    # With no date in them, so that the same episodes give the same bytes.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A browser finds its own font for the SVG.
        small = b""
        if len(figure.axes) == 1 and not figure.legends:
            figure.set_size_inches(_NARROW_INCHES, size[1])
            with warnings.catch_warnings(action="ignore"):  # Very wide names leave it no room, which shows.
                small = drawn("svg", Date=None, Creator=None)
            figure.set_size_inches(*size)
        svg = drawn("svg", Date=None, Creator=None)
    figure.set_layout_engine("none")
    key = reletter(figure)
    # A borrowed font may be OpenType, which can be embedded only as outlines.
    borrows = any(len(text.get_fontfamily()) > 1 for text in figure.findobj(Text))
    with matplotlib.rc_context({"pdf.fonttype": 3} if borrows else {}):
        return svg, drawn("pdf", CreationDate=None, Subject=key or None), small, key


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as file:
        file.write(content)
