"""Turns sections into `report.html`, `report.md`, and a file for each table and figure."""

import base64
import io
import itertools
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from tidqn.errors import UserError
from tidqn.files import atomic_write
from tidqn.reports import formats
from tidqn.teaching.report_parts import Chart, Section, Table
from tidqn.version import __version__

_LETTERS_IN_HALF_A_PAGE = 62


def write_pages(folder: Path, sections: Sequence[Section], **heading: Any) -> None:
    taken: set[str] = set()
    shown = [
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
    for name, template in (("report.html", "report.html"), ("report.md", "report.md.j2")):
        page = templates.get_template(template).render(sections=shown, version=__version__, **heading)
        _write(folder / name, page.encode(errors="replace"))


def _save(part: str | Table | Chart, folder: Path, taken: set[str]) -> dict[str, Any]:
    """Write a part's own files, and return what the templates need of it."""
    if isinstance(part, str):
        return {"kind": "text", "text": part}
    stem = name = re.sub("[^a-z0-9_]+", "-", part.name.lower())[:80].strip("-") or "unnamed"
    for number in itertools.count(2):
        if name not in taken:
            break
        name = f"{stem}-{number}"
    taken.add(name)
    common = {"name": name, "title": part.title, "note": part.note.strip()}
    if isinstance(part, Chart):
        svg, pdf = _draw(part)
        _write(folder / "figures" / f"{name}.svg", svg)
        _write(folder / "figures" / f"{name}.pdf", pdf)
        return common | {"kind": "chart", "svg": svg, "pdf": pdf, "narrow": False}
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
        "header": part.header,
        "cells": cells,
        "numeric": formats.numeric_columns(part),
        "italics": part.italics,
        "markdown": formats.as_markdown(part),
        "files": files,
    }


def _draw(chart: Chart) -> tuple[bytes, bytes]:
    """With no date in them, so that the same games give the same bytes."""
    svg, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A browser finds its own font for the SVG.
        chart.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        chart.figure.set_layout_engine("none")
        chart.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as file:
        file.write(content)
