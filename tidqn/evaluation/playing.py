"""Every run and its controls against every test seed, going on from the games that are already kept."""

import itertools
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tidqn.errors import UserError
from tidqn.evaluation.controls import as_control, control_games, controls_of
from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.games import Outcome
from tidqn.evaluation.journal import Journal, as_line
from tidqn.evaluation.recordings import recording_file, save_recordings
from tidqn.evaluation.results import Conditions, Control, Played, RunRecord, columns_of
from tidqn.evaluation.shares import Share, describe_fault
from tidqn.evaluation.workers import play_all
from tidqn.runs.progress import LINE_SECONDS, Progress


def play_and_record(
    entrants: Sequence[Entrant],
    records: Sequence[RunRecord],
    conditions: Conditions,
    test_seeds: Sequence[int],
    episodes: int,
    folder: Path,
    unfinished: Path,
    workers: int | None,
    display: Progress,
    controls: bool = True,
) -> list[Played]:
    """Play the games that `unfinished` lacks into it, and then store each run's actions in `folder`."""
    games = list(itertools.product(sorted(test_seeds), range(episodes)))
    players: dict[Path, tuple[Share, Entrant]] = {}

    def enlist(one: Entrant, keys: Sequence[tuple[int, int]], is_control: bool) -> Share:
        """Players with one journal play once. The first has the most games, as runs precede controls."""
        journal, given = Journal(unfinished, one, conditions), (one.config.source, one.config.advice)
        share = Share(one.snapshot, one.plays, *given, conditions, keys, journal, is_control)
        return replace(players.setdefault(journal.folder, (share, one))[0], games=keys)

    shares = [enlist(entrant, games, False) for entrant in entrants]
    parts: list[dict[str, Share | Control]] = [{} for _ in entrants]
    for own, entrant in zip(parts, entrants if controls else (), strict=False):
        for name, make in controls_of(entrant).items():
            try:
                own[name] = enlist(make(), control_games(name, games), True)
            except UserError as error:
                own[name] = Control(fault=describe_fault(error))
    display.say(
        f"Playing {len(entrants)} x {len(test_seeds)} x {episodes} games (runs x test seeds x episodes) "
        f"of {conditions}."
    )
    if more := sum(len(share.games) for share, _ in players.values() if share.may_fail):
        display.say(f"Playing {more:,} games of controls.")
    faults = _play_the_rest(dict(players.values()), workers, display)

    def control(part: Share | Control) -> Control:
        if isinstance(part, Control):
            return part
        return Control(fault=faults[part.journal]) if part.journal in faults else as_control(_kept(part))

    played = []
    for record, share, own in zip(records, shares, parts, strict=True):
        outcomes = _kept(share)
        actions = {(game.test_seed, game.episode): game.actions for game in outcomes}
        save_recordings(recording_file(folder, record.digest), actions)
        run = record.model_copy(update={"controls": {name: control(part) for name, part in own.items()}})
        played.append(Played(run, columns_of([g.row | {"fingerprint": g.fingerprint} for g in outcomes])))
    return played


def _kept(share: Share) -> list[Outcome]:
    found = share.journal.read()
    return [found[key] for key in share.games]


def _play_the_rest(
    players: dict[Share, Entrant], workers: int | None, display: Progress
) -> dict[Journal, str]:
    """Returns the faults of controls."""
    tally, left = _Tally(display), {}
    for share, entrant in players.items():
        kept = share.journal.read()
        if kept and entrant.config.is_from_python and not _plays_as_before(share, list(kept.values())):
            shutil.rmtree(share.journal.folder)
            kept = {}
        done = [kept[key] for key in share.games if key in kept]
        tally.expect(share, done)
        if len(done) < len(share.games):
            left[replace(share, games=[key for key in share.games if key not in kept])] = entrant
    if tally.games.total():
        display.say(f"Going on from {tally}.")
    try:
        return play_all(left, workers, tally.add)
    except KeyboardInterrupt:
        display.say(f"Stopping at {tally}. The same command goes on from the games that have ended.")
        raise


def _plays_as_before(share: Share, kept: Sequence[Outcome]) -> bool:
    """No file says what a factory or a class from Python does, so its longest game is played once more."""
    game = max(kept, key=lambda game: game.measures["steps"])
    [again] = replace(share, games=[(game.test_seed, game.episode)]).outcomes(lambda *_: None)
    return as_line(again) == as_line(game)


class _Tally:
    """Games and steps so far, of the runs (False) and of their controls (True)."""

    def __init__(self, display: Progress) -> None:
        self._display, self._said = display, time.monotonic()
        self.games: Counter[bool] = Counter()
        self._steps: Counter[bool] = Counter()
        self._wanted: Counter[bool] = Counter()

    def expect(self, share: Share, done: Sequence[Outcome]) -> None:
        self._wanted[share.may_fail] += len(share.games)
        self.games[share.may_fail] += len(done)
        self._steps[share.may_fail] += int(sum(game.measures["steps"] for game in done))

    def add(self, share: Share, games: int, steps: int) -> None:
        self.games[share.may_fail] += games
        self._steps[share.may_fail] += steps
        if time.monotonic() - self._said >= LINE_SECONDS:
            self._said = time.monotonic()
            self._display.say(str(self))

    def __str__(self) -> str:
        return "; ".join(
            f"{'controls: ' * kind}{self.games[kind]:,}/{wanted:,} games, {self._steps[kind]:,} steps"
            for kind, wanted in self._wanted.items()
        )
