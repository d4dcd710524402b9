"""Seaquest in a report: the titles of its metrics, and our figures beside those of Rajagopal (2021)."""

from collections.abc import Callable, Sequence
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
_RUNNING_SUM = (
    "The thesis never resets its count, so the sum grows over a cell's 100 episodes, and ours compares only "
    "with --episodes 100. The last column always compares: for a published row it is the maximum / 100."
)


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


def beside_the_thesis(results: "Results") -> Section:
    thesis = published()
    # Each of our variants, then the thesis's of that name; at the end, the rest of the thesis's.
    order: list[Variant | str] = []
    for variant in results.variants:
        name = variant.name.partition(" (")[0].casefold()
        order += [variant, name] if name in thesis and name not in order else [variant]
    order += [name for name in thesis if name not in order]

    def table(
        name: str,
        title: str,
        header: Sequence[str],
        ours: Callable[["Variant"], Sequence[Any]],
        theirs: Callable[[dict[str, list[Any]]], Sequence[Any]],
        note: str = "",
    ) -> Table:
        rows: list[list[Any]] = [
            [one, "published", _BUDGET, _GAMES, *theirs(thesis[one])]
            if isinstance(one, str)
            else [one.name, "measured here", one.budget, one.games, *ours(one)]
            for one in order
        ]
        columns = ["Variant", "Source", "Training steps", "Episodes", *header]
        italics = {(r, c) for r, one in enumerate(order) if isinstance(one, str) for c in range(len(columns))}
        note = f"Rows in italics are published in Rajagopal (2021). {note}"
        return Table(f"thesis-{name}", title, columns, rows, note, italics, decimals=3)

    def spread_table(metric: str, title: str) -> Table:
        return table(metric, title, _SPREAD, lambda one: one.spread(metric), lambda figures: figures[metric])

    steps = list(_TRANSITIONS.values())
    return Section(
        "Beside the published thesis",
        [
            f"Ours are episodes of {results.conditions}. {_HOW_THEY_DIFFER}",
            spread_table("clipped_reward", "Clipped return, beside thesis tables 5.1 and 5.4"),
            spread_table("max_divers", "Most divers held, beside thesis tables 5.2 and 5.5"),
            table(
                "running_divers",
                "Running sum of divers picked up, beside thesis tables 5.3 and 5.6",
                [*_SPREAD, "Per episode"],
                lambda one: [*running_divers(one), one.spread("total_divers").mean],
                lambda figures: [*figures["running_divers"], figures["running_divers"][3] / _CELL_GAMES],
                _RUNNING_SUM,
            ),
            table(
                "steps",
                "Mean steps to the next diver, beside thesis table 5.7",
                steps,
                lambda one: [one.spread(name).mean for name in _TRANSITIONS],
                lambda figures: [figures[name][0] for name in _TRANSITIONS],
            ),
            table(
                "transitions",
                "Transitions recorded, beside thesis tables 5.8 to 5.16",
                steps,
                lambda one: [one.count(name) for name in _TRANSITIONS],
                lambda figures: [figures[name][4] for name in _TRANSITIONS],
            ),
        ],
    )
