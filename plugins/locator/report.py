"""The files of `tidqn locator evaluate`: a summary, tables, and a sheet of each classifier's mistakes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from tidqn.plugins.locator.dataset import Examples
from tidqn.plugins.locator.evaluation import TIMED_BATCH, Outcome, measure, worst_mistakes
from tidqn.plugins.locator.frames import read_frame
from tidqn.plugins.locator.labels import LABELS, decide

FORMAT = 1
_SHEET_ROWS, _SHEET_COLUMNS = 3, 6


def write_report(
    folder: Path, outcomes: Sequence[Outcome], examples: Examples, folds: Sequence[np.ndarray]
) -> str:
    """Write the report, and return its Markdown."""
    results = {outcome.classifier: measure(outcome, examples, folds) for outcome in outcomes}
    summary: dict[str, Any] = {
        "format": FORMAT,
        "frames": len(examples.labels),
        "frames_with_divers": int((~examples.labels[:, 0]).sum()),
        "games": len(set(examples.game)),
        "folds": len(folds),
        "classifiers": results,
    }
    for outcome in outcomes:
        _draw_mistakes(folder / f"mistakes-{outcome.classifier}.png", outcome, examples)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["rate"] = lambda value: "n/a" if value is None else f"{value:.4f}"
    markdown = templates.get_template("report.md.j2").render(summary, timed_batch=TIMED_BATCH)
    (folder / "summary.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    (folder / "report.md").write_text(markdown, encoding="utf-8")
    return markdown


def _draw_mistakes(path: Path, outcome: Outcome, examples: Examples) -> None:
    from matplotlib.figure import Figure

    rows = worst_mistakes(outcome, examples, _SHEET_ROWS * _SHEET_COLUMNS)
    height = max(1, -(-len(rows) // _SHEET_COLUMNS))
    figure = Figure(figsize=(2.3 * _SHEET_COLUMNS, 3.3 * height + 0.3), layout="constrained")
    figure.suptitle(f"{outcome.classifier}: {'the worst' if len(rows) else 'no'} mistakes")
    said = decide(outcome.scores[rows])
    for place, row in enumerate(rows):
        axes = figure.add_subplot(height, _SHEET_COLUMNS, place + 1)
        axes.imshow(read_frame(examples.path[row]), interpolation="nearest")
        axes.set_axis_off()
        name = "/".join(examples.path[row].parts[-2:])[-36:]
        title = f"{name}\nis: {_names(examples.labels[row])}\nsaid: {_names(said[place])}"
        axes.set_title(title, fontsize=7, loc="left", parse_math=False)
    figure.savefig(path, dpi=90)


def _names(labels: np.ndarray) -> str:
    return " ".join(name for name, holds in zip(LABELS, labels, strict=True) if holds)
