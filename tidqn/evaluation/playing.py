"""Every run against every test seed, with the actions of each game recorded."""

import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tidqn.evaluation.controls import play_controls
from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.games import Outcome
from tidqn.evaluation.recordings import recording_file, save_recordings
from tidqn.evaluation.results import Conditions, Games, Played, RunRecord, columns_of
from tidqn.evaluation.workers import play_all, worthwhile_workers
from tidqn.runs.progress import LINE_SECONDS, Progress


def play_and_record(
    entrants: Sequence[Entrant],
    records: Sequence[RunRecord],
    conditions: Conditions,
    test_seeds: Sequence[int],
    episodes: int,
    folder: Path,
    workers: int | None,
    display: Progress,
    controls: bool = True,
) -> list[Played]:
    """Play the games, and store each run's actions in `folder` as soon as it has played them all."""
    games = list(itertools.product(sorted(test_seeds), range(episodes)))
    processes = workers or worthwhile_workers(entrants, len(games), conditions.protocol)
    total = len(games) * len(entrants)
    display.say(
        f"Playing {len(entrants)} x {len(test_seeds)} x {episodes} games (runs x test seeds x episodes) "
        f"of {conditions}."
    )
    pending: dict[int, list[Outcome]] = defaultdict(list)
    finished: dict[int, Games] = {}
    said = time.monotonic()
    for count, (index, outcome) in enumerate(play_all(entrants, games, conditions, processes), 1):
        pending[index].append(outcome)
        if len(pending[index]) == len(games):
            outcomes = sorted(pending.pop(index), key=lambda game: (game.test_seed, game.episode))
            actions = {(game.test_seed, game.episode): game.actions for game in outcomes}
            save_recordings(recording_file(folder, records[index].digest), actions)
            finished[index] = columns_of([game.row | {"fingerprint": game.fingerprint} for game in outcomes])
        if time.monotonic() - said >= LINE_SECONDS:
            said = time.monotonic()
            display.say(f"{count:,}/{total:,} games")
    if controls:
        played = play_controls(entrants, games, conditions, workers, display)
        records = [run.model_copy(update={"controls": own}) for run, own in zip(records, played, strict=True)]
    return [Played(run, finished[index]) for index, run in enumerate(records)]
