"""Finding the record of each run in a table whose rows a user may have sorted, dropped or renamed."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from tidqn.evaluation.results import Games

Key = tuple[str, int]
"""A variant and a training seed."""


def match_records(
    table: Mapping[Key, Games], recorded: Collection[Key], scores: Mapping[Key, float]
) -> dict[Key, Key]:
    """The recorded run behind each of the table's, where there is one.

    Rows under another name are known by their training seeds and by `scores`, those of the last report.
    """

    def fits(key: Key, record: Key) -> bool:
        return not scores or math.isclose(_score(table[key]), scores.get(record, math.nan), abs_tol=1e-12)

    matched = {key: key for key in table if key in recorded and fits(key, key)}
    free = set(recorded) - set(matched)
    strays = defaultdict(list)
    for name, seed in sorted(table.keys() - matched.keys()):
        strays[name].append(seed)
    for name, seeds in strays.items():
        former = [
            old
            for old in {old for old, _ in free}
            if all((old, seed) in free and fits((name, seed), (old, seed)) for seed in seeds)
        ]
        if len(former) == 1:
            matched |= {(name, seed): (former[0], seed) for seed in seeds}
            free -= set(matched.values())
    return matched | {key: key for key in table if key in free and key not in matched}


def _score(games: Games) -> float:
    """As a report has it: the mean over test seeds of their episodes' mean."""
    _, cell = np.unique(games["test_seed"], return_inverse=True)
    return float((np.bincount(cell, games["score"]) / np.bincount(cell)).mean())
