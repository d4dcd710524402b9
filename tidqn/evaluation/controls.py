"""Controls, which tell an author's rules from learning: games of the rules alone and of the network alone."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.results import NETWORK_ALONE, RULES_ALONE, Conditions, Control
from tidqn.evaluation.workers import GameKeys, play_all, worthwhile_workers
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE
from tidqn.runs.progress import Progress
from tidqn.teaching.leaving_out import graph_maskers, without

GAMES = 5
"""For each run and control."""


def play_controls(
    entrants: Sequence[Entrant],
    games: GameKeys,
    conditions: Conditions,
    workers: int | None,
    display: Progress,
) -> list[dict[str, Control]]:
    """Each entrant's, from the first of `games`. One that does not mask by its graph has none."""
    found: list[dict[str, Control]] = [{} for _ in entrants]
    masked = [index for index, entrant in enumerate(entrants) if graph_maskers(entrant.config)]
    if not masked:
        return found
    few = sorted(games, key=lambda game: game[::-1])[:GAMES]
    display.say(f"Playing {len(masked)} x 2 x {len(few)} games of controls (runs x controls x episodes).")
    for name, part_of in ((RULES_ALONE, partial(replace, at_random=True)), (NETWORK_ALONE, _network_alone)):
        rows, fault = defaultdict(list), ""
        try:
            parts = [part_of(entrants[index]) for index in masked]
            # A batch holds all of one run's games, so a run has no use for a second worker.
            count = min(workers or worthwhile_workers(parts, len(few), conditions.protocol), len(parts))
            for place, outcome in play_all(parts, few, conditions, count):
                known = {key: value for key, value in outcome.row.items() if not math.isnan(value)}
                rows[masked[place]].append(known)
        except Exception as error:  # A rule may forbid the very action that makes an environment raise.
            fault = f"{type(error).__name__}: {error}"
        for index in masked:
            played = sorted(rows[index], key=lambda row: (row["test_seed"], row["episode"]))
            found[index][name] = Control(games=played) if len(played) == len(few) else Control(fault=fault)
    return found


def _network_alone(entrant: Entrant) -> Entrant:
    config, copy = without(entrant.config, graph_maskers(entrant.config)), Run(entrant.snapshot / "unmasked")
    copy.write_for_play(config, Run(entrant.snapshot).checkpoints.read_newest(PLAYING_STATE))
    return replace(entrant, config=config, snapshot=copy.folder)
