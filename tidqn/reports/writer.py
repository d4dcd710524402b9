"""Writes an evaluation's reports."""

import html
from pathlib import Path

from tidqn.evaluation import storage
from tidqn.evaluation.results import Evaluation


def write_report(evaluation: Evaluation, folder: Path) -> str:
    """Returns a few lines for a terminal."""
    means = [
        {
            "variant": one.run.variant,
            "train_seed": one.run.train_seed,
            **{name: float(one.games[name].mean()) for name in ("score", "clipped_reward", "steps")},
        }
        for one in evaluation.played
    ]
    text = "\n".join("{variant}, seed {train_seed}: score {score:,.1f}".format(**row) for row in means)
    storage.write_summary(evaluation, folder, {"means": means})
    (folder / "report.md").write_text(f"```\n{text}\n```\n", encoding="utf-8")
    (folder / "report.html").write_text(f"<!doctype html><pre>{html.escape(text)}</pre>", encoding="utf-8")
    return f"{text}\nReport: {folder / 'report.html'}"
