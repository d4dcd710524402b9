"""The files of `tidqn locator evaluate`: `summary.json`, and a page with each classifier's mistakes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tidqn import Chart, Section, Table, write_page
from tidqn.plugins.locator.dataset import Examples
from tidqn.plugins.locator.evaluation import TIMED_BATCH, Outcome, measure, worst_mistakes
from tidqn.plugins.locator.frames import read_frame
from tidqn.plugins.locator.labels import LABELS, decide

FORMAT = 1
_SHEET_ROWS, _SHEET_COLUMNS = 3, 6
_MEASURES = {
    "subset_accuracy": "Subset accuracy",
    "accuracy_with_divers": "On frames with divers",
    "hamming_loss": "Hamming loss",
}
_NOTE = (
    "The thesis (Rajagopal 2021, table A.2) has a subset accuracy of 0.569 and a Hamming loss of 0.157. "
    "Those come from its own unpublished data, not from these frames. Times are processor time from RGB "
    f"frames to labels, in batches of {TIMED_BATCH} on one thread."
)


def write_report(
    folder: Path, outcomes: Sequence[Outcome], examples: Examples, folds: Sequence[np.ndarray]
) -> str:
    """Write the report, and return its Markdown."""
    results = {outcome.classifier: measure(outcome, examples, folds) for outcome in outcomes}
    frames, shown, games = len(examples.labels), int((~examples.labels[:, 0]).sum()), len(set(examples.game))
    counts = {"frames": frames, "frames_with_divers": shown, "games": games, "folds": len(folds)}
    summary = json.dumps({"format": FORMAT, **counts, "classifiers": results}, indent=1)
    (folder / "summary.json").write_text(summary + "\n", encoding="utf-8")

    header = ["Classifier", *_MEASURES.values(), "Microseconds a frame", "Method"]
    rows = [
        [name, *map(result.get, _MEASURES), round(result["microseconds_per_frame"]), result["method"]]
        for name, result in results.items()
    ]
    sections = [Section("Classifiers", [Table("classifiers", "Accuracy", header, rows, _NOTE, decimals=4)])]
    for outcome, (name, result) in zip(outcomes, results.items(), strict=True):
        sections.append(Section(name, [*_details(name, result), _mistakes(outcome, examples)]))
    scope = f"{frames:,} frames from {games} games; {shown:,} show a diver. "
    scope += f"Each game lies whole in one of {len(folds)} folds."
    return write_page(folder, "Diver locator", sections, scope=scope)


def _details(name: str, result: Mapping[str, Any]) -> Iterator[str | Table]:
    if "nearest_diver_accuracy" in result:
        yield (
            "It names one quadrant, so it fails every frame that has two. On its own task, the nearest "
            f"diver, its accuracy is {result['nearest_diver_accuracy']:.4f}."
        )
    header = ["Label", "True positive rate", "True negative rate", "F1"]
    rows = [[label, *rates.values()] for label, rates in result["labels"].items()]
    yield Table(f"{name}-labels", "Table A.1: each label, pooled over the folds", header, rows, decimals=4)
    header = ["Measure", "Mean", "Standard deviation", "Minimum", "Maximum"]
    rows = [[_MEASURES[key], *spread.values()] for key, spread in result["folds"].items()]
    yield Table(f"{name}-folds", "Table A.2: the spread over the folds", header, rows, decimals=4)
    if levels := result["subset_accuracy_by_level"]:
        yield Table(f"{name}-levels", "Subset accuracy by level", [*levels], [[*levels.values()]], decimals=4)


def _mistakes(outcome: Outcome, examples: Examples) -> Chart | str:
    rows = worst_mistakes(outcome, examples, _SHEET_ROWS * _SHEET_COLUMNS)
    if not len(rows):
        return "It made no mistakes on these frames."
    height = -(-len(rows) // _SHEET_COLUMNS)
    figure = Figure(figsize=(1.7 * _SHEET_COLUMNS, 2.7 * height), layout="constrained")
    for place, (row, said) in enumerate(zip(rows, decide(outcome.scores[rows]), strict=True), 1):
        axes = figure.add_subplot(height, _SHEET_COLUMNS, place)
        axes.imshow(read_frame(examples.path[row]), interpolation="none")
        axes.set_axis_off()
        name = "/".join(examples.path[row].parts[-2:])[-30:]
        title = f"{name}\nis: {_names(examples.labels[row])}\nsaid: {_names(said)}"
        axes.set_title(title, fontsize=6, loc="left", parse_math=False)
    return Chart(f"mistakes-{outcome.classifier}", "The worst mistakes", figure)


def _names(labels: np.ndarray) -> str:
    return " ".join(name for name, holds in zip(LABELS, labels, strict=True) if holds)
