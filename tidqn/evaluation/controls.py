"""Controls, which tell an author's rules from learning: games of the rules alone and of the network alone."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.games import Outcome
from tidqn.evaluation.results import NETWORK_ALONE, RULES_ALONE, Control
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE
from tidqn.teaching.leaving_out import graph_maskers, without

GAMES = 100
"""The most for each run and control."""


def controls_of(entrant: Entrant) -> dict[str, Callable[[], Entrant]]:
    """What makes the player of each. A run that does not mask by its graph has none."""
    if not graph_maskers(entrant.config):
        return {}
    return {
        RULES_ALONE: partial(replace, entrant, at_random=True),
        NETWORK_ALONE: partial(_network_alone, entrant),
    }


def control_games(games: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The first episodes of every test seed."""
    return sorted(sorted(games, key=lambda game: game[::-1])[:GAMES])


def as_control(outcomes: Iterable[Outcome]) -> Control:
    return Control(games=[{k: v for k, v in game.row.items() if not math.isnan(v)} for game in outcomes])


def _network_alone(entrant: Entrant) -> Entrant:
    config, copy = without(entrant.config, graph_maskers(entrant.config)), Run(entrant.snapshot / "unmasked")
    copy.write_for_play(config, Run(entrant.snapshot).checkpoints.read_newest(PLAYING_STATE))
    return replace(entrant, config=config, snapshot=copy.folder)
