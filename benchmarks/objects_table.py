"""One table of the games that are taught from a graph's objects, beside BBF's published scores."""

import csv
from pathlib import Path

import numpy as np
from suite_report import table

GAMES = {
    "asterix": ("Asterix", 13_133),
    "seaquest-objects": ("Seaquest", 2063),
    "montezuma": ("MontezumaRevenge", 0),
    "breakout": ("Breakout", 344.5),
    "space-invaders": ("SpaceInvaders", 995),
    "pong": ("Pong", 12.3),
    "freeway": ("Freeway", 20.8),
}
"""Each graph's game, and BBF's score (Schwarzer et al., 2023): the mean of the first six seeds in its
repository's RR2_BBF+sticky_500k.csv."""
COLUMNS = {
    "Untaught": "baseline-*/default",
    "Taught": "taught-*/default",
    "Random under its masks": "taught-*/random",
}


def shown(score: float) -> str:
    return f"{score:,.{int(abs(score) < 500 and score % 1 != 0)}f}"


def cell(folder: Path, pattern: str) -> str:
    means = [
        np.mean([float(row["score"]) for row in csv.DictReader(path.read_text().splitlines())])
        for path in sorted(folder.glob(f"runs/{pattern}/episodes.csv"))
    ]
    return f"{shown(float(np.mean(means)))} ({len(means)})" if means else "not run"


def write_table(folder: Path) -> None:
    rows = [
        [game, *(cell(folder / graph, pattern) for pattern in COLUMNS.values()), shown(bbf)]
        for graph, (game, bbf) in GAMES.items()
    ]
    machines = sorted({path.read_text().strip() for path in folder.glob("*/runs/*/hardware.txt")})
    parts = [
        "# Atari from a graph's objects",
        f"From `python benchmarks/experiments.py objects`, on: {'; '.join(machines)}.\n"
        "Mean test scores after 500,000 steps, with the number of training seeds in brackets. "
        "[The method](../../docs/objects.md#results) says how to read them.",
        table(["Game", *COLUMNS, "BBF, from pixels on a GPU"], rows),
    ]
    (folder / "report.md").write_text("\n\n".join(parts) + "\n")
