"""Seaquest in a report: the titles of its metrics, and our figures beside those of Rajagopal (2021)."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from tidqn import Metric, Section, Table
from tidqn.plugins.seaquest.geometry import FULL_LOAD

if TYPE_CHECKING:
    from tidqn import Results, Variant

_TRANSITIONS = {f"steps_{k}_to_{k + 1}": f"{k} to {k + 1}" for k in range(FULL_LOAD)}

METRICS = {
    "rescues": Metric("Rescues", better="higher"),
    "max_divers": Metric("Most divers held", better="higher", histogram=True),
    "total_divers": Metric("Divers picked up", better="higher"),
    "deaths": Metric("Deaths"),
    **{name: Metric(title, group="Steps to the next diver") for name, title in _TRANSITIONS.items()},
}

_BUDGET, _GAMES, _CELL_GAMES = "20M + 5M", 10_000, 100
_SPREAD = ("Mean", "Std", "Minimum", "Maximum")
_HOW_THEY_DIFFER = (
    "The published agents learned from pixels, and played greedily with no sticky actions and up to 100 "
    "random start steps. Their divers were counted on the screen, and ours in the emulator's RAM. So the "
    "rows give a sense of scale, not a controlled comparison. The thesis has no raw score and no rescues."
)
_ITALICS = "Rows in italics are published in Rajagopal (2021)."
_RUNNING_SUM = (
    "The thesis never resets its count, so the sum grows over a cell's 100 episodes, and ours compares only "
    "with --episodes 100. The last column always compares: for a published row it is the maximum / 100."
)
_STEPS = tuple(_TRANSITIONS.values())
_TABLES = {
    "clipped_reward": ("Clipped return", "tables 5.1 and 5.4", _SPREAD),
    "max_divers": ("Most divers held", "tables 5.2 and 5.5", _SPREAD),
    "running_divers": ("Running sum of divers picked up", "tables 5.3 and 5.6", (*_SPREAD, "Per episode")),
    "steps": ("Mean steps to the next diver", "table 5.7", _STEPS),
    "transitions": ("Transitions recorded", "tables 5.8 to 5.16", _STEPS),
}


def published() -> dict[str, dict[str, list[Any]]]:
    return yaml.safe_load(Path(__file__).with_name("published.yaml").read_text(encoding="utf-8"))


def running_divers(variant: "Variant") -> list[float | None]:
    """The thesis's "total divers": a sum that runs on over a cell's games, averaged over the cells.

    Gives its mean, standard deviation, minimum and maximum over the games' numbers.
    """
    picked, episodes = variant.column("total_divers"), variant.column("episode")
    _, game = np.unique(episodes, return_inverse=True)
    sums = (np.bincount(game, picked) / np.bincount(game)).cumsum()
    return [sums.mean(), sums.std(ddof=1) if len(sums) > 1 else None, sums.min(), sums.max()]


def _our_cells(variant: "Variant") -> dict[str, Any]:
    return {
        **{name: variant.spread(name) for name in ("clipped_reward", "max_divers")},
        "running_divers": [*running_divers(variant), variant.spread("total_divers").mean],
        "steps": [variant.spread(name).mean for name in _TRANSITIONS],
        "transitions": [variant.count(name) for name in _TRANSITIONS],
    }


def _their_cells(figures: dict[str, list[Any]]) -> dict[str, list[Any]]:
    return figures | {
        "running_divers": [*figures["running_divers"], figures["running_divers"][3] / _CELL_GAMES],
        "steps": [figures[name][0] for name in _TRANSITIONS],
        "transitions": [figures[name][4] for name in _TRANSITIONS],
    }


def beside_the_thesis(results: "Results") -> Section:
    thesis = {
        name: ([name, "published", _BUDGET, _GAMES], _their_cells(own)) for name, own in published().items()
    }
    # Each of our variants, then the thesis's of that name; at the end, the rest of the thesis's.
    order: list[tuple[list[Any], dict[str, Any]]] = []
    for one in results.variants:
        order.append(([one.name, "measured here", one.budget, one.games], _our_cells(one)))
        if (name := one.name.partition(" (")[0].casefold()) in thesis:
            order.append(thesis.pop(name))
    order += thesis.values()
    blocks: list[Any] = [f"Ours are episodes of {results.conditions}. {_HOW_THEY_DIFFER}"]
    for name, (subject, theirs, header) in _TABLES.items():
        rows = [[*lead, *cells[name]] for lead, cells in order]
        columns = ["Variant", "Source", "Training steps", "Episodes", *header]
        italics = {(r, c) for r, row in enumerate(rows) if row[1] == "published" for c in range(len(row))}
        title = f"{subject}, beside thesis {theirs}"
        note = f"{_ITALICS} {_RUNNING_SUM if name == 'running_divers' else ''}"
        blocks.append(Table(f"thesis-{name}", title, columns, rows, note, italics, decimals=3))
    return Section("Beside the published thesis", blocks)
