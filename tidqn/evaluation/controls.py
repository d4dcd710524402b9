"""Controls, which tell what was given from what was learned: games of the rules, advice or network alone."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from tidqn.evaluation.advice_alone import advice_of
from tidqn.evaluation.entrants import Entrant, write_snapshot
from tidqn.evaluation.games import Outcome
from tidqn.evaluation.results import ADVICE_ALONE, NETWORK_ALONE, RULES_ALONE, Control
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE
from tidqn.teaching.leaving_out import graph_maskers, without

GAMES, ADVICE_GAMES = 100, 1000
"""The most for each run and control. The advice has more, since a verdict rests on them."""


def controls_of(entrant: Entrant) -> dict[str, Callable[[], Entrant]]:
    """What makes the player of each. A run that has no advice and does not mask by its graph has none."""
    controls: dict[str, Callable[[], Entrant]] = {}
    if entrant.plays != "network":
        return controls
    if graph_maskers(entrant.config):
        controls[RULES_ALONE] = partial(replace, entrant, plays="chance")
    if entrant.config.settings.advice:
        controls[ADVICE_ALONE] = partial(advice_of, entrant)
    return controls | {NETWORK_ALONE: partial(_network_alone, entrant)} if controls else controls


def control_games(name: str, games: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The first episodes of every test seed."""
    return sorted(
        sorted(games, key=lambda game: game[::-1])[: ADVICE_GAMES if name == ADVICE_ALONE else GAMES]
    )


def as_control(outcomes: Iterable[Outcome]) -> Control:
    return Control(games=[{k: v for k, v in game.row.items() if not math.isnan(v)} for game in outcomes])


def _network_alone(entrant: Entrant) -> Entrant:
    maskers, state = (
        graph_maskers(entrant.config),
        Run(entrant.snapshot).checkpoints.read_newest(PLAYING_STATE),
    )
    if not (maskers or state.get("follows")):
        return entrant  # It plays alone already, so its games serve twice.
    alone = replace(
        entrant, config=without(entrant.config, [*maskers, "advice"]), snapshot=entrant.snapshot / "alone"
    )
    write_snapshot(alone.snapshot, alone.config, state)
    return alone
